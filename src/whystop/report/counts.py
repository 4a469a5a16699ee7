"""What is counted of a set of calls."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import TypeVar

from whystop.model.vocabulary import OUTCOME_OF, Cause, Finding, Outcome
from whystop.report.rows import (
    OTHER,
    UNCOUNTED,
    Occurrences,
    OutcomeAndCause,
    Place,
    Profile,
    Seller,
    StoredEnding,
)

MOST_VALUES = 50

_CUT_BY_SERVER = frozenset(c.value for c in (Cause.CONTEXT_WINDOW, Cause.SERVER_LIMIT))
_INTERRUPTED = frozenset(c.value for c in (Cause.TIME_LIMIT, Cause.CANCELLED, Cause.STREAM_CUT))
_TOO_SOON = frozenset(f.value for f in (Finding.STOP_PREMATURE, Finding.UNFINISHED, Finding.EMPTY_OUTPUT))
_OUTCOMES = {cause.value: outcome.value for cause, outcome in OUTCOME_OF.items()}
_Value = TypeVar("_Value")


@dataclass(slots=True)
class Counts:
    """The counts of one group, or the sum of several."""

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
    """The lengths of the whole replies that a finding makes suspect."""
    cut: Counter[int] = field(default_factory=Counter)
    interrupted: Counter[int] = field(default_factory=Counter)
    loops: Counter[int] = field(default_factory=Counter)
    cut_by_server: Counter[int] = field(default_factory=Counter)
    """The lengths of the cut replies that a higher limit would not have saved."""
    estimated: int = 0
    unlimited: int = 0
    reserving: int = 0
    """Calls to a provider that reserves quota by the limit."""
    settings: Counter[tuple[str, str]] = field(default_factory=Counter)
    harms: Counter[str] = field(default_factory=Counter)
    attempts: Counter[int] = field(default_factory=Counter)
    """Calls that sent a request again, by their place in the chain."""
    retried_input: Counter[Seller] = field(default_factory=Counter)
    retried_output: Counter[Seller] = field(default_factory=Counter)
    overrun: int = 0
    cut_sites: Counter[Place | None] = field(default_factory=Counter)
    """The lines whose replies the limit cut."""

    @property
    def generations(self) -> int:
        return self.endings.total()

    @property
    def suspect(self) -> int:
        return self.suspect_endings.total()

    @property
    def lengths(self) -> Counter[int]:
        return self.whole + self.cut + self.interrupted + self.loops

    def add(self, profile: Profile, rows: Occurrences) -> None:
        ending, size = profile.ending, rows.size
        self.endings[ending.kind] += size
        if ending.suspect:
            self.suspect_endings[ending.kind] += size
            self.harms[_harm(ending)] += size
        for finding in ending.findings:
            self.findings[admitted(self.findings, finding, OTHER)] += size
        if ending.source is not None:
            self.sources[admitted(self.sources, ending.source, OTHER)] += size
        self._add_stops(profile, size)
        if profile.limit is None:
            self.unlimited += size * (profile.instrumentation is None)  # another one may just not say
        elif profile.limit in self.limits or len(self.limits) < MOST_VALUES:
            self.limits[profile.limit] += size
        self.reserving += size * _reserves_quota(profile)
        for name, value in profile.settings.items():
            self.settings[admitted(self.settings, (name, value), (name, OTHER))] += size
        if profile.attempt > 1:
            self.attempts[profile.attempt] += size * profile.is_first
            self.retried_input[profile.provider, profile.address] += sum(rows.input_tokens) * profile.is_first
            self.retried_output[profile.provider, profile.address] += rows.output_tokens
        self.overrun += profile.overrun * size
        self._add_lengths(profile, rows)

    def _add_stops(self, profile: Profile, size: int) -> None:
        fired, cause = profile.ending.stop, profile.ending.cause
        is_unsure = cause == Cause.END_OR_STOP or (cause == Cause.STOP_SEQUENCE and fired is None)
        for stop in dict.fromkeys(profile.stops):
            stop = admitted(self.stops_sent, stop, OTHER)
            self.stops_sent[stop] += size
            self.stops_unsure[stop] += size * is_unsure
        if fired is not None:
            self.stops_fired[admitted(self.stops_fired, fired, OTHER)] += size

    def _add_lengths(self, profile: Profile, rows: Occurrences) -> None:
        ending, known = profile.ending, Counter(rows.tokens)
        cause, estimated = ending.cause, ending.estimated
        del known[UNCOUNTED]
        if cause == Cause.MAX_TOKENS and profile.limit is not None:
            # The limit is the length of each choice that it cut, whatever was counted.
            known, estimated = Counter({profile.limit: rows.size}), False
        if ending.looped:
            self.loops.update(known)
        elif cause == Cause.MAX_TOKENS:
            self.cut.update(known)
            self.cut_sites[profile.site] += rows.size
        elif cause in _CUT_BY_SERVER:
            self.cut.update(known)
            self.cut_by_server.update(known)
        elif cause in _INTERRUPTED:
            self.interrupted.update(known)
        elif _OUTCOMES.get(cause, ending.outcome) == Outcome.COMPLETE:
            self.whole.update(known)
            if ending.suspect:
                self.doubted.update(known)
        else:
            return
        self.estimated += estimated * known.total()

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


def _reserves_quota(profile: Profile) -> bool:
    return profile.address == "api.openai.com" or profile.provider in ("aws.bedrock", "azure.ai.openai")


def _harm(ending: StoredEnding) -> str:
    """The one way in which a suspect ending can have cost an evaluation its answer."""
    if ending.looped:
        return "looping"
    if Finding.REASONING_EXHAUSTED in ending.findings:
        return "reasoning"
    if ending.outcome == Outcome.TRUNCATED:
        return "cut"
    return (
        "too_soon"
        if ending.outcome == Outcome.COMPLETE and _TOO_SOON.intersection(ending.findings)
        else "other"
    )


def admitted(counter: Counter[_Value], value: _Value, other: _Value) -> _Value:
    return value if value in counter or len(counter) < MOST_VALUES else other
