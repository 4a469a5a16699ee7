"""Counts calls as they go by. Memory follows the variety of the calls, which is capped, not their number."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, fields

from whystop.model.vocabulary import Cause, Outcome
from whystop.report.calls import UNCOUNTED, CallProfile, Group, Occurrences, OutcomeAndCause
from whystop.report.problems import OTHER_GROUP, Problems

OTHER = OTHER_GROUP.service
MOST_GROUPS = 500
MOST_VALUES = 50

Lengths = Counter[int]
"""Calls, by the tokens of their first choice."""
Feature = tuple[str, str | None]
"""A workload and an origin."""

_AT_LIMIT = frozenset(c.value for c in (Cause.MAX_TOKENS, Cause.CONTEXT_WINDOW, Cause.SERVER_LIMIT))
_INTERRUPTED = frozenset(c.value for c in (Cause.TIME_LIMIT, Cause.CANCELLED, Cause.STREAM_CUT))


@dataclass(slots=True)
class Counts:
    """One group, or the sum of several."""

    endings: Counter[OutcomeAndCause] = field(default_factory=Counter)
    suspect_endings: Counter[OutcomeAndCause] = field(default_factory=Counter)
    findings: Counter[str] = field(default_factory=Counter)
    sources: Counter[str] = field(default_factory=Counter)
    stops_sent: Counter[str] = field(default_factory=Counter)
    stops_fired: Counter[str] = field(default_factory=Counter)
    stops_unsure: Counter[str] = field(default_factory=Counter)
    limits: Counter[int] = field(default_factory=Counter)
    # Replies by their length in tokens.
    whole: Counter[int] = field(default_factory=Counter)
    doubted: Counter[int] = field(default_factory=Counter)
    """Those of the whole ones that a finding makes suspect."""
    cut: Counter[int] = field(default_factory=Counter)
    interrupted: Counter[int] = field(default_factory=Counter)
    loops: Counter[int] = field(default_factory=Counter)
    estimated: int = 0

    @property
    def generations(self) -> int:
        return self.endings.total()

    @property
    def suspect(self) -> int:
        return self.suspect_endings.total()

    @property
    def lengths(self) -> Counter[int]:
        return self.whole + self.cut + self.interrupted + self.loops

    def add(self, profile: CallProfile, lengths: Lengths) -> None:
        calls, cause = lengths.total(), profile.endings[0][1]
        for ending in profile.endings:
            self.endings[ending] += calls
        for ending in profile.suspect_endings:
            self.suspect_endings[ending] += calls
        for finding in profile.findings:
            self.findings[_admitted(self.findings, finding)] += calls
        if profile.source is not None:
            self.sources[_admitted(self.sources, profile.source)] += calls
        for stop in dict.fromkeys(profile.stops):
            stop = _admitted(self.stops_sent, stop)
            self.stops_sent[stop] += calls
            if cause == Cause.END_OR_STOP or (cause == Cause.STOP_SEQUENCE and profile.stop is None):
                self.stops_unsure[stop] += calls
        if profile.stop is not None:
            self.stops_fired[_admitted(self.stops_fired, profile.stop)] += calls
        if profile.limit is not None and (profile.limit in self.limits or len(self.limits) < MOST_VALUES):
            self.limits[profile.limit] += calls
        self._add_lengths(profile, lengths)

    def _add_lengths(self, profile: CallProfile, lengths: Lengths) -> None:
        outcome, cause = profile.endings[0]
        known, estimated = (
            {tokens: n for tokens, n in lengths.items() if tokens != UNCOUNTED},
            profile.estimated,
        )
        if cause == Cause.MAX_TOKENS and profile.limit is not None:
            known, estimated = {profile.limit: lengths.total()}, False  # exact, whatever was counted
        if profile.looped:
            self.loops.update(known)
        elif cause in _AT_LIMIT:
            self.cut.update(known)
        elif cause in _INTERRUPTED:
            self.interrupted.update(known)
        elif outcome == Outcome.COMPLETE:
            self.whole.update(known)
            if profile.suspect:
                self.doubted.update(known)
        else:
            return
        self.estimated += estimated * sum(known.values())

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


class Tally:
    def __init__(self) -> None:
        self.groups: defaultdict[Group, Counts] = defaultdict(Counts)
        self.problems = Problems()

    def add(self, profile: CallProfile, calls: Occurrences, lengths: Lengths) -> Group:
        """Returns the group that they were counted in."""
        group = (
            profile.group if profile.group in self.groups or len(self.groups) < MOST_GROUPS else OTHER_GROUP
        )
        self.groups[group].add(profile, lengths)
        if profile.suspect:
            self.problems.add(group, profile, calls)
        return group

    def total(self) -> Counts:
        return Counts.sum(self.groups.values())

    @property
    def has_origins(self) -> bool:
        return any(group.origin for group in self.groups)

    def by_feature(self, with_origins: bool) -> dict[Feature, Counts]:
        members = defaultdict(list)
        for group, counts in self.groups.items():
            members[group.workload, group.origin if with_origins else None].append(counts)
        return {feature: Counts.sum(several) for feature, several in members.items()}


def _admitted(counter: Counter[str], value: str) -> str:
    return value if value in counter or len(counter) < MOST_VALUES else OTHER
