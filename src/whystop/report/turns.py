"""Finds when a feature went wrong, and which of its settings changed then."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from whystop.report import inference
from whystop.report.calls import OutcomeAndCause
from whystop.report.tally import OTHER
from whystop.report.timeline import ByBucket, History

_FALSE_RISES = 0.01
_CALLS_A_SIDE = 100
# A value that was in use earlier may have been absent by chance, so its return takes more evidence.
_NEW_VALUE_LEVEL, _RETURN_LEVEL = 1e-3, 1e-5
_NEAR_BUCKETS = 2
_MISSABLE = 5
"""A rise may seem to start late by as long as this many more suspect endings would take."""


class SettingChange(NamedTuple):
    bucket: int
    setting: str
    before: str
    after: str


class Rise(NamedTuple):
    ending: OutcomeAndCause
    first: int
    last: int | None
    """Its last bucket, or None where it lasts to the end."""
    generations: int
    share: float
    usual_share: float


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
    """For each suspect ending, the stretch of time that stands out most, if any does.

    `searches` is how many such endings the whole report has, since each is a chance of a false rise.
    """
    sizes = total(history.endings.values())
    buckets = sorted(sizes)
    level = _FALSE_RISES / searches / math.comb(len(buckets) + 1, 2)
    found = []
    for ending, hits in history.suspect.items():
        stretch = _worst_stretch(buckets, hits, sizes)
        inside, size = (sum(counter[bucket] for bucket in stretch) for counter in (hits, sizes))
        outside, other_size = hits.total() - inside, sizes.total() - size
        if not (size and other_size) or inference.fisher(inside, size, outside, other_size) / 2 >= level:
            continue
        share, usual = inside / size, outside / other_size
        if share > usual and inference.is_large(usual, share):
            last = None if stretch[-1] == buckets[-1] else stretch[-1]
            found.append(Rise(ending, stretch[0], last, inside, share, usual))
    return sorted(found, key=lambda rise: (-rise.generations, rise.ending))


def at_start(rise: Rise, changes: list[SettingChange], history: History) -> list[SettingChange]:
    sizes = total(history.endings.values())

    def is_near(bucket: int) -> bool:
        low, high = sorted((bucket, rise.first))
        between = sum(size for each, size in sizes.items() if low < each < high)
        return high - low <= _NEAR_BUCKETS or between * (rise.share - rise.usual_share) < _MISSABLE

    return [change for change in changes if is_near(change.bucket)]


def _worst_stretch(buckets: list[int], hits: Counter[int], sizes: Counter[int]) -> list[int]:
    """The run of buckets with the most hits above a threshold, which is then refined from that run."""
    threshold, best = hits.total() / sizes.total(), []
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
        low = (hits.total() - inside + 0.5) / (sizes.total() - size + 1)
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
    """A change is a value that no call had just before, and that many have just after."""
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
