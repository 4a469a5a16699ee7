"""Finds when a feature went wrong, and which of its settings changed then."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from whystop.report import inference
from whystop.report.rows import OTHER
from whystop.report.timeline import ByBucket, History, Trouble

_FALSE_RISES = 0.01
_BAD_FROM_THE_START = 0.2
_CALLS_A_SIDE = 100
# A value that was in use earlier may have been absent by chance, so its return takes more evidence.
_NEW_VALUE_LEVEL, _RETURN_LEVEL = 1e-3, 1e-5
_NEAR_BUCKETS = 2
MISSABLE = 5
"""A rise's start is uncertain by the time that this many suspect endings would take."""


class SettingChange(NamedTuple):
    bucket: int
    setting: str
    before: str
    after: str


class Rise(NamedTuple):
    trouble: Trouble
    first: int
    last: int
    lasts: bool
    generations: int
    share: float
    usual_share: float | None
    """None where the feature was never better."""
    calm: frozenset[int]
    """The buckets that are in no rise of this ending."""


def total(tables: Iterable[Counter[int]]) -> Counter[int]:
    together: Counter[int] = Counter()
    for buckets in tables:
        together.update(buckets)
    return together


def setting_changes(history: History) -> list[SettingChange]:
    changes = [change for name, values in history.settings.items() for change in _changes(name, values)]
    new_model = {change.bucket for change in changes if change.setting == "model"}
    return sorted(each for each in changes if each.setting != "served_model" or each.bucket not in new_model)


def rises(history: History, searches: int) -> list[Rise]:
    """Find every stretch of time in which a suspect ending stands out.

    `searches` is how many such endings the whole report has, since each is a chance of a false rise.
    """
    sizes = total(history.endings.values())
    buckets = sorted(sizes)
    level = _FALSE_RISES / searches / math.comb(len(buckets) + 1, 2)
    found = []
    for trouble, hits in history.suspect.items():
        stretches = _bad_stretches(buckets, hits, sizes, level)
        if (
            not stretches
            and inference.wilson(hits.total() / sizes.total(), sizes.total()).low > _BAD_FROM_THE_START
        ):
            stretches = [buckets]
        calm = frozenset(buckets).difference(*stretches)
        usual = _sum(hits, calm) / _sum(sizes, calm) if calm else None
        for stretch in stretches:
            count, lasts = _sum(hits, stretch), stretch[-1] == buckets[-1]
            share = count / _sum(sizes, stretch)
            found.append(Rise(trouble, stretch[0], stretch[-1], lasts, count, share, usual, calm))
    return sorted(found, key=lambda rise: (not rise.lasts, -rise.generations, repr(rise.trouble)))


def _sum(counter: Counter[int], buckets: Iterable[int]) -> int:
    return sum(counter[bucket] for bucket in buckets)


def _bad_stretches(
    buckets: list[int], hits: Counter[int], sizes: Counter[int], level: float
) -> list[list[int]]:
    """Finds the worst stretch, removes it, and repeats while one is significant.

    A calm gap splits a stretch.
    """

    def stands_out(stretch: list[int], rest: list[int], counter: Counter[int]) -> bool:
        table = (_sum(counter, rest), _sum(sizes, rest), _sum(counter, stretch), _sum(sizes, stretch))
        return bool(stretch and rest) and inference.rose(*table) < level

    def worst(among: list[int], counter: Counter[int]) -> list[int]:
        stretch = _worst_stretch(among, counter, sizes)
        return (
            stretch if stands_out(stretch, [each for each in among if each not in stretch], counter) else []
        )

    bad: set[int] = set()
    left, misses = buckets, sizes - hits
    while stretch := worst(left, hits):
        left = [bucket for bucket in left if bucket not in stretch]
        usual = _sum(hits, left) / _sum(sizes, left)
        while (gap := worst(stretch, misses)) and _is_calm(gap, stretch, hits, sizes, usual):
            stretch = [bucket for bucket in stretch if bucket not in gap]
        bad.update(stretch)
    return [list(run) for is_bad, run in groupby(buckets, bad.__contains__) if is_bad]


def _is_calm(
    gap: list[int], stretch: list[int], hits: Counter[int], sizes: Counter[int], usual: float
) -> bool:
    """Whether it is back near the usual share, and not merely less bad."""
    excess = _sum(hits, stretch) / _sum(sizes, stretch) - usual
    return _sum(hits, gap) / _sum(sizes, gap) - usual < excess / 4


def at_start(rise: Rise, changes: list[SettingChange], history: History) -> list[SettingChange]:
    sizes = total(history.endings.values())

    def is_near(bucket: int) -> bool:
        low, high = sorted((bucket, rise.first))
        between = sum(size for each, size in sizes.items() if low < each < high)
        return high - low <= _NEAR_BUCKETS or between * (rise.share - (rise.usual_share or 0)) < MISSABLE

    return [change for change in changes if is_near(change.bucket)]


def _worst_stretch(buckets: list[int], hits: Counter[int], sizes: Counter[int]) -> list[int]:
    """The run of buckets with the most hits above a threshold, which is then refined from that run."""
    all_hits, all_calls = _sum(hits, buckets), _sum(sizes, buckets)
    threshold, best = all_hits / all_calls, []
    for _ in range(3):
        most = excess = 0.0
        start = 0
        for index, bucket in enumerate(buckets):
            if excess <= 0:
                start, excess = index, 0.0
            excess += hits[bucket] - threshold * sizes[bucket]
            if excess > most:
                most, best = excess, buckets[start : index + 1]
        inside, size = (sum(counter[bucket] for bucket in best) for counter in (hits, sizes))
        high = (inside + 0.5) / (size + 1)
        low = (all_hits - inside + 0.5) / (all_calls - size + 1)
        if high <= low:
            break
        # The share at which a bucket is as likely to be inside as outside.
        per_miss = math.log((1 - low) / (1 - high))
        threshold = per_miss / (math.log(high / low) + per_miss)
    # A few calm calls at the end do not show that it is over.
    after = [bucket for bucket in buckets if best and bucket > best[-1]]
    inside, size, later, later_size = (
        sum(counter[bucket] for bucket in stretch) for stretch in (best, after) for counter in (hits, sizes)
    )
    return best + after if after and inference.fisher(inside, size, later, later_size) > 0.001 else best


def _changes(setting: str, values: ByBucket[str]) -> Iterator[SettingChange]:
    """Find each value of a setting that no call had just before, and that many have just after."""
    sizes = total(values.values())
    buckets = sorted(sizes)
    for value, calls in values.items():
        for index in range(1, len(buckets)):
            if value == OTHER or not calls[buckets[index]] or calls[buckets[index - 1]]:
                continue
            before, after = _enough(buckets[index - 1 :: -1], sizes), _enough(buckets[index:], sizes)
            earlier, size, later, later_size = (
                sum(counter[bucket] for bucket in side)
                for side in (before, after)
                for counter in (calls, sizes)
            )
            level = _NEW_VALUE_LEVEL if buckets[index] == min(calls) else _RETURN_LEVEL
            if not earlier and inference.fisher(0, size, later, later_size) / 2 < level:
                yield SettingChange(buckets[index], setting, _displaced(values, before, after), value)


def _enough(buckets: list[int], sizes: Counter[int]) -> list[int]:
    calls = 0
    for index, bucket in enumerate(buckets, 1):
        calls += sizes[bucket]
        if calls >= _CALLS_A_SIDE and index > 1:
            return buckets[:index]
    return buckets


def _displaced(values: ByBucket[str], before: list[int], after: list[int]) -> str:
    """The value whose share fell most."""
    old, new = (
        Counter({value: sum(calls[bucket] for bucket in side) for value, calls in values.items()})
        for side in (before, after)
    )
    return min(values, key=lambda value: (new[value] / new.total() - old[value] / old.total(), value))
