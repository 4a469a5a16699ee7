"""Counts calls as they go by. Memory follows the variety of the calls, which is capped, not their number."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import NamedTuple

from whystop.model.vocabulary import SUSPECT_FINDINGS, Cause, Finding, Outcome
from whystop.report.calls import ORDINARY, Call

OTHER = "(other)"
MOST_GROUPS = 500
_MOST_VALUES = 50
_MOST_PROBLEMS = 5000
_TRACES_KEPT = 3

SUSPECT_FINDING_NAMES = frozenset(finding.value for finding in SUSPECT_FINDINGS)
_LOOP_CAUSE, _LOOP_FINDING = Cause.REPETITION.value, Finding.REPETITION_LOOP.value
_COMPLETE = Outcome.COMPLETE.value
_MAY_HAVE_STOPPED = Cause.END_OR_STOP.value
_STOPPED = Cause.STOP_SEQUENCE.value
_MAX_TOKENS = Cause.MAX_TOKENS.value
_AT_LIMIT = frozenset(c.value for c in (Cause.MAX_TOKENS, Cause.CONTEXT_WINDOW, Cause.SERVER_LIMIT))
_INTERRUPTED = frozenset(c.value for c in (Cause.TIME_LIMIT, Cause.CANCELLED, Cause.STREAM_CUT))


@dataclass(slots=True)
class Counts:
    """One service, model and workload, or the sum of several."""

    endings: Counter[tuple[str, str]] = field(default_factory=Counter)
    findings: Counter[str] = field(default_factory=Counter)
    sources: Counter[str] = field(default_factory=Counter)
    stops_sent: Counter[str] = field(default_factory=Counter)
    stops_fired: Counter[str] = field(default_factory=Counter)
    stops_unsure: Counter[str] = field(default_factory=Counter)
    limits: Counter[int] = field(default_factory=Counter)
    # Replies by their length in tokens.
    whole: Counter[int] = field(default_factory=Counter)
    cut: Counter[int] = field(default_factory=Counter)
    interrupted: Counter[int] = field(default_factory=Counter)
    loops: Counter[int] = field(default_factory=Counter)
    suspect: int = 0
    estimated: int = 0

    @property
    def generations(self) -> int:
        return self.endings.total()

    @property
    def lengths(self) -> Counter[int]:
        return self.whole + self.cut + self.interrupted + self.loops

    def add(self, call: Call) -> None:
        suspect = 0
        for ending in call.endings:
            self.endings[ending] += 1
            suspect += ending[0] not in ORDINARY
        self.suspect += suspect or call.suspect
        outcome, cause = call.endings[0]
        for finding in call.findings:
            self.findings[finding] += 1
        if call.source is not None:
            self.sources[_admitted(self.sources, call.source)] += 1
        for stop in dict.fromkeys(call.stops):
            stop = _admitted(self.stops_sent, stop)
            self.stops_sent[stop] += 1
            if cause == _MAY_HAVE_STOPPED or (cause == _STOPPED and call.stop is None):
                self.stops_unsure[stop] += 1
        if call.stop is not None:
            self.stops_fired[_admitted(self.stops_fired, call.stop)] += 1
        if call.limit is not None and (call.limit in self.limits or len(self.limits) < _MOST_VALUES):
            self.limits[call.limit] += 1
        self._add_length(call, outcome, cause)

    def _add_length(self, call: Call, outcome: str, cause: str) -> None:
        tokens, estimated = call.tokens, call.estimated
        if cause == _MAX_TOKENS and call.limit is not None:
            tokens, estimated = call.limit, False  # known exactly, whatever was counted
        if tokens is None:
            return
        if cause == _LOOP_CAUSE or _LOOP_FINDING in call.findings:
            self.loops[tokens] += 1
        elif cause in _AT_LIMIT:
            self.cut[tokens] += 1
        elif cause in _INTERRUPTED:
            self.interrupted[tokens] += 1
        elif outcome == _COMPLETE:
            self.whole[tokens] += 1
        else:
            return
        self.estimated += estimated

    @classmethod
    def sum(cls, several: Iterable["Counts"]) -> "Counts":
        total = cls()
        for counts in several:
            for name in (each.name for each in fields(cls)):
                so_far, more = getattr(total, name), getattr(counts, name)
                if isinstance(so_far, Counter):
                    so_far.update(more)
                else:
                    setattr(total, name, so_far + more)
        return total


class Kind(NamedTuple):
    """A kind of suspect ending, at one call site."""

    group: tuple[str, str, str]
    site: tuple[str, int | None, str | None] | None
    outcome: str
    cause: str
    source: str | None
    findings: tuple[str, ...]


@dataclass(slots=True)
class Problem:
    summary: str | None
    count: int = 0
    trace_ids: list[str] = field(default_factory=list)


class Tally:
    def __init__(self) -> None:
        self.groups: dict[tuple[str, str, str], Counts] = {}
        self.problems: dict[Kind, Problem] = {}

    def add(self, call: Call) -> None:
        group = call.group
        counts = self.groups.get(group)
        if counts is None:
            group = group if len(self.groups) < MOST_GROUPS else (OTHER, OTHER, OTHER)
            counts = self.groups.setdefault(group, Counts())
        counts.add(call)
        if call.suspect:
            self._add_problem(call, group)

    def total(self) -> Counts:
        return Counts.sum(self.groups.values())

    def by_workload(self) -> dict[str, Counts]:
        members = defaultdict(list)
        for (_, _, workload), counts in self.groups.items():
            members[workload].append(counts)
        return {workload: Counts.sum(several) for workload, several in members.items()}

    def _add_problem(self, call: Call, group: tuple[str, str, str]) -> None:
        outcome, cause = call.endings[0]
        findings = tuple(finding for finding in call.findings if finding in SUSPECT_FINDING_NAMES)
        kind = Kind(group, call.site, outcome, cause, call.source, findings)
        if kind not in self.problems and len(self.problems) >= _MOST_PROBLEMS:
            kind = Kind((OTHER, OTHER, OTHER), None, outcome, cause, None, ())
        problem = self.problems.get(kind) or self.problems.setdefault(kind, Problem(call.summary))
        problem.count += 1 if outcome in ORDINARY else call.endings.count((outcome, cause))
        if len(problem.trace_ids) < _TRACES_KEPT and call.trace_id not in ("", *problem.trace_ids):
            problem.trace_ids.append(call.trace_id)


def _admitted(counter: Counter[str], value: str) -> str:
    return value if value in counter or len(counter) < _MOST_VALUES else OTHER
