"""Each service's features over time. A generation keeps its exact time, and also counts in a bucket."""

from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple, TypeVar

from whystop.report.counts import MOST_VALUES
from whystop.report.problems import ProblemKind
from whystop.report.rows import OTHER, Group, Occurrences, OutcomeAndCause, Profile

_SECOND = 10**9
_MINUTE, _HOUR, _DAY = 60 * _SECOND, 3600 * _SECOND, 86_400 * _SECOND
_WIDTHS = (
    *(_SECOND // part for part in (100, 20, 10, 2)),
    *(n * unit for unit in (_SECOND, _MINUTE) for n in (1, 5, 10, 30)),
    *(n * _HOUR for n in (1, 3, 6, 12)),
    *(2**n * _DAY for n in range(12)),
)
_MOST_BUCKETS = 120
_MOST_SETUPS = 1000

_Key = TypeVar("_Key")
ByBucket = defaultdict[_Key, Counter[int]]
"""A bucket's number is its start divided by its width."""
Trouble = tuple[str, str, str | None]
"""A suspect ending's outcome, cause and error type. Each has rises of its own."""


class Strand(NamedTuple):
    """A group without its model, which may be what changed."""

    service: str
    workload: str
    origin: str | None


class Setup(NamedTuple):
    """The settings of a call, and how it ended."""

    settings: tuple[tuple[str, str], ...]
    ending: OutcomeAndCause
    problem: ProblemKind | None

    @property
    def trouble(self) -> Trouble | None:
        return self.problem and (*self.ending, self.problem.error_type)


@dataclass(slots=True)
class History:
    times: dict[Setup, "array[int]"] = field(default_factory=dict)
    endings: ByBucket[OutcomeAndCause] = field(default_factory=lambda: defaultdict(Counter))
    suspect: ByBucket[Trouble] = field(default_factory=lambda: defaultdict(Counter))
    settings: dict[str, ByBucket[str]] = field(default_factory=dict)
    """The generations that had each value of each setting."""

    @property
    def generations(self) -> int:
        return sum(buckets.total() for buckets in self.endings.values())

    @property
    def suspect_count(self) -> int:
        return sum(buckets.total() for buckets in self.suspect.values())

    def fill_buckets(self, width_ns: int) -> None:
        for setup, unordered in self.times.items():
            times = self.times[setup] = array("q", sorted(unordered))
            buckets = Counter([time // width_ns for time in times])
            self.endings[setup.ending].update(buckets)
            if (trouble := setup.trouble) is not None:
                self.suspect[trouble].update(buckets)
            for name, value in setup.settings:
                values = self.settings.setdefault(name, defaultdict(Counter))
                values[value if value in values or len(values) < MOST_VALUES else OTHER].update(buckets)

    def between(self, start_ns: int, end_ns: int) -> Counter[Setup]:
        """The generations from the start up to, and without, the end."""
        return +Counter({setup: len(_within(times, start_ns, end_ns)) for setup, times in self.times.items()})

    def times_of(
        self, is_wanted: Callable[[Setup], bool], start_ns: int = 0, end_ns: int = 2**63
    ) -> list[int]:
        wanted = (times for setup, times in self.times.items() if is_wanted(setup))
        return sorted(chain.from_iterable(_within(times, start_ns, end_ns) for times in wanted))


class Timeline:
    def __init__(self) -> None:
        self.first_ns = self.last_ns = 0
        self.strands: defaultdict[Strand, History] = defaultdict(History)
        self._limits: defaultdict[Strand, set[str]] = defaultdict(set)

    @property
    def width_ns(self) -> int:
        return next(width for width in _WIDTHS if (self.last_ns - self.first_ns) // width < _MOST_BUCKETS)

    def add(self, group: Group, problem: ProblemKind | None, profile: Profile, rows: Occurrences) -> None:
        if not (times := list(filter(None, rows.ends_ns))):
            return
        first_ns = min(times)
        self.first_ns, self.last_ns = min(first_ns, self.first_ns or first_ns), max(max(times), self.last_ns)
        strand, settings = Strand(group.service, group.workload, group.origin), profile.settings
        if profile.limit and len(self._limits[strand]) < MOST_VALUES:
            self._limits[strand].add(settings["limit"])
        if profile.limit and settings["limit"] not in self._limits[strand]:
            settings["limit"] = str(round(profile.limit, 2 - len(settings["limit"])))  # to two digits
        known = self.strands[strand].times
        setup = Setup(tuple(settings.items()), profile.ending.kind, problem)
        if setup not in known and len(known) >= _MOST_SETUPS:
            setup = setup._replace(settings=())
        known.setdefault(setup, array("q")).extend(times)

    def fill_buckets(self) -> None:
        """Fill the buckets, once every row is in."""
        for history in self.strands.values():
            history.fill_buckets(self.width_ns)


def _within(times: "array[int]", start_ns: int, end_ns: int) -> Sequence[int]:
    return memoryview(times)[bisect_left(times, start_ns) : bisect_left(times, end_ns)]
