from tests.report.spans import ending, report_of
from whystop.report import tally


def test_variety_is_capped_and_nothing_is_lost(tmp_path):
    count = tally.MOST_GROUPS + 100
    report = report_of(tmp_path, *(ending("max_tokens", model=f"m{index}") for index in range(count)))
    assert len(report["groups"]) == tally.MOST_GROUPS + 1
    assert report["generations"] == sum(problem["count"] for problem in report["problems"]) == count
    assert "(other)" in report["notes"][0]
