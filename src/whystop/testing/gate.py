"""`--whystop-fail-on`: judges each test by its own generations, with the rules of `whystop report`."""

from collections import Counter
from collections.abc import Generator, Iterable, Sequence

import pytest

from whystop import activation
from whystop.activation import listening
from whystop.cli.terminal import visible
from whystop.model import Ending, features
from whystop.model.errors import UserError
from whystop.model.fields import items
from whystop.model.vocabulary import name_ending
from whystop.process import faults
from whystop.report import checks

_MARKER = "whystop_expect"
_MOST_SHOWN = 10
_COUNT = "whystop_generations"
"""An attribute of pytest's reports, which is all that an xdist worker sends back."""


class EndingGate:
    def __init__(self, options: Iterable[str]) -> None:
        try:
            self._rules = checks.parse(options, comparing=False)
        except UserError as error:
            raise pytest.UsageError(str(error).replace("--fail-on", "--whystop-fail-on", 1)) from None
        if not activation.activate():  # a check must not pass because nothing could be seen
            raise pytest.UsageError(
                "--whystop-fail-on: WHYSTOP_ENABLED or OTEL_SDK_DISABLED turns whystop off"
            )
        self._unjudged: list[Ending] = []
        self._judged_here = 0
        self._judged_in_all = 0
        self._faults = faults.counts.total()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, object, object]:
        # Every thread's, not a `capture`: a test client or a live server answers on threads of its own.
        self._unjudged.clear()
        remove = listening.on_ending(self._unjudged.append)
        try:
            return (yield)
        finally:
            remove()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, object, object]:
        """Judge a test's generations, with those of its fixtures."""
        return (yield from self._judging(item, "call"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, object, object]:
        return (yield from self._judging(item, "teardown"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        setattr(report, _COUNT, self._judged_here)
        self._judged_here = 0
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._judged_in_all += getattr(report, _COUNT, 0)

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        count = self._judged_in_all
        terminalreporter.write_line(
            f"whystop: {count:,} generation{'s' * (count != 1)} judged"
            if count
            else "whystop: no generations were observed, so --whystop-fail-on judged nothing",
            yellow=not count,
        )

    def _judging(self, item: pytest.Item, phase: str) -> Generator[None, object, object]:
        try:
            result = yield
        except BaseException:  # the test's own failure stands, and an ending may be why
            if complaint := self._complaint(item):
                item.add_report_section(phase, "whystop", complaint)
            raise
        if complaint := self._complaint(item):
            pytest.fail(complaint, pytrace=False)
        return result

    def _complaint(self, item: pytest.Item) -> str:
        listening.catch_up()
        endings = self._unjudged[:]
        del self._unjudged[: len(endings)]
        self._judged_here += len(endings)
        before, self._faults = self._faults, faults.counts.total()
        if self._faults > before:
            return "whystop had an internal error during this test, and may have missed an ending"
        for marker in item.iter_markers(_MARKER):
            try:
                given = (*marker.args, *marker.kwargs.values())
                names = (str(name) for each in given for name in items(each) or [each])
                expected = checks.parse(names, comparing=False)
            except UserError as error:
                return str(error).replace("--fail-on", _MARKER, 1) if endings else ""
            endings = [each for each in endings if expected and not any(_meets(r, each) for r in expected)]
        failed = [rule for rule in self._rules if endings and checks.check(rule, _counts(endings))["failed"]]
        return "\n".join(line for rule in failed for line in _explain(rule, endings))


def _meets(rule: checks.Rule, ending: Ending) -> bool:
    return bool(checks.check(rule, _counts([ending]))["count"])


def _counts(endings: Sequence[Ending]) -> dict[str, object]:
    """The part of a JSON report that the rules read."""
    return {
        "generations": len(endings),
        "suspect": sum(each.suspect for each in endings),
        "causes": [{"outcome": each.outcome, "cause": each.cause, "count": 1} for each in endings],
        "findings": [{"finding": finding, "count": 1} for each in endings for finding in each.findings],
    }


def _explain(rule: checks.Rule, endings: Sequence[Ending]) -> Iterable[str]:
    met = Counter(_describe(each) for each in endings if _meets(rule, each))
    yield f"whystop: {rule.name} in {met.total()} of this test's {len(endings)} generation(s)"
    for (what, where), count in met.most_common(_MOST_SHOWN):
        yield f"  {visible(what)}" + f" ({count} times)" * (count > 1)
        yield f"    {visible(where)}"


def _describe(ending: Ending) -> tuple[str, str]:
    what = name_ending(ending.outcome, ending.cause) + (f": {ending.summary}" if ending.summary else "")
    feature = features.feature(ending.workload, ending.origin)
    return what, ", ".join(
        filter(None, (ending.call_site and f"at {ending.call_site}", feature, ending.model))
    )
