from tests.report.calls import calls
from tests.report.spans import line, span


def test_versions_are_compared_within_each_service(says):
    def release(service, version, second, cut):
        spans = (span(each, second) for each in calls(cut, 200 - cut))
        return line(*spans, service__name=service, service__version=version)

    fleet = [release("a", "1", 0, 2), release("a", "2", 9, 2), release("b", "7", 1, 60)]
    options = ("--by", "service.version", "--fail-on", "regression")
    says([*fleet, release("b", "8", 9, 60)], *options)
    assert "is 8 in b, against 7" in says([*fleet, release("b", "8", 9, 150)], *options, status=1)
