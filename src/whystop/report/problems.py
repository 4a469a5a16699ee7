"""Kinds of suspect ending, and what each cost. A kind is known by its facts, never by its words."""

import heapq
from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import structs

from whystop.model.vocabulary import SUSPECT_FINDINGS
from whystop.report.counts import MOST_VALUES
from whystop.report.parts import Variant
from whystop.report.rows import OTHER, Group, Occurrences, Place, Profile, Seller

OTHER_GROUP = Group(OTHER, OTHER, OTHER)
SUSPECT_FINDING_NAMES = frozenset(finding.value for finding in SUSPECT_FINDINGS)

_MOST_KINDS = 5000
_TRACES_KEPT = 3


class ProblemKind(NamedTuple):
    group: Group
    outcome: str
    cause: str
    site: Place | None = None
    source: str | None = None
    error_type: str | None = None
    status: int | None = None
    findings: tuple[str, ...] = ()
    stop: str | None = None


@dataclass(slots=True)
class ProblemCounts:
    ends_ns: defaultdict[Variant, "array[int]"] = field(
        default_factory=lambda: defaultdict(lambda: array("q"))
    )
    """When each of its generations ended, which also tells whether a kept call is one of them."""
    summaries: Counter[str] = field(default_factory=Counter)
    wasted: Counter[Seller] = field(default_factory=Counter)
    """Output tokens."""
    wasted_input: Counter[Seller] = field(default_factory=Counter)
    estimated: bool = False
    samples: list[str] = field(default_factory=list)
    latest: list[tuple[int, str]] = field(default_factory=list)
    """The millisecond and trace id of the newest calls, whose traces are the last to expire."""
    silences: Counter[int] = field(default_factory=Counter)
    ages: Counter[int] = field(default_factory=Counter)

    @property
    def count(self) -> int:
        return sum(map(len, self.ends_ns.values()))

    def cluster(self) -> dict[str, object] | None:
        """A duration at which most of the cuts came, which is then the setting of some timeout."""
        for of, durations in (("silence", self.silences), ("age", self.ages)):
            for seconds, _ in sorted(durations.items(), key=lambda item: (-item[1], item[0]))[:3]:
                near = sum(n for each, n in durations.items() if abs(each - seconds) <= max(1, seconds / 50))
                if seconds >= 2 and near >= max(3, durations.total() / 2):
                    return {"of": of, "seconds": seconds, "count": near}
        return None

    def add(self, variant: Variant, profile: Profile, rows: Occurrences) -> None:
        ending, seller = profile.ending, (profile.provider, profile.address)
        self.ends_ns[variant].extend(rows.ends_ns)
        if ending.summary and (ending.summary in self.summaries or len(self.summaries) < MOST_VALUES):
            self.summaries[ending.summary] += rows.size
        self.wasted[seller] += (wasted := sum(rows.wasted))
        self.wasted_input[seller] += sum(rows.input_tokens) * ending.wastes_input
        self.estimated |= ending.estimated and wasted > 0 and set(rows.wasted) != {profile.limit}
        if profile.sample is not None:
            self.samples += [profile.sample] * rows.size
        if ending.timing is not None:
            self.silences[ending.timing[0]] += rows.size
            self.ages[ending.timing[1]] += rows.size
        traced = zip([end_ns // 10**6 for end_ns in rows.ends_ns], rows.trace_ids, strict=True)
        newest = {trace_id: moment for moment, trace_id in sorted([*self.latest, *traced]) if trace_id}
        self.latest = heapq.nlargest(_TRACES_KEPT, zip(newest.values(), newest, strict=True))


class Problems:
    def __init__(self) -> None:
        self.kinds: dict[ProblemKind, ProblemCounts] = {}

    def add(self, group: Group, variant: Variant, profile: Profile, rows: Occurrences) -> ProblemKind:
        ending = profile.ending
        kind = ProblemKind(
            group,
            *ending.kind,
            profile.site,
            ending.source,
            ending.error_type,
            ending.status,
            tuple(name for name in ending.findings if name in SUSPECT_FINDING_NAMES),
            ending.stop,
        )
        if kind not in self.kinds and len(self.kinds) >= _MOST_KINDS:
            kind = ProblemKind(OTHER_GROUP, *ending.kind)
            profile = structs.replace(profile, ending=structs.replace(ending, summary=None))
        (self.kinds.get(kind) or self.kinds.setdefault(kind, ProblemCounts())).add(variant, profile, rows)
        return kind
