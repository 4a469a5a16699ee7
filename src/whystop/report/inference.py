"""The statistics: intervals for showing, and tests for deciding."""

import math
from collections import Counter
from statistics import NormalDist
from typing import NamedTuple

Z_95 = 1.959964
Z_95_ONE_SIDED = 1.644854
_LEAST_POINTS = 0.01
_LEAST_ODDS_RATIO = 1.25


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Sample(NamedTuple):
    size: int
    mean: float
    variance: float

    @classmethod
    def of(cls, histogram: Counter[int]) -> "Sample":
        """Summarise a histogram that holds at least two values."""
        size = histogram.total()
        mean = sum(value * count for value, count in histogram.items()) / size
        squares = sum((value - mean) ** 2 * count for value, count in histogram.items())
        return cls(size, mean, squares / (size - 1))

    @property
    def estimate(self) -> Estimate:
        margin = Z_95 * math.sqrt(self.variance / self.size)
        return Estimate(self.mean, max(self.mean - margin, 0), self.mean + margin)


def quantile(histogram: Counter[int], share: float) -> int:
    """The least value that this share of the histogram does not exceed."""
    left = share * histogram.total()
    for value in sorted(histogram):
        left -= histogram[value]
        if left < 1e-9:
            return value
    raise ValueError("the histogram is empty")


def wilson(share: float, size: float, z: float = Z_95) -> Estimate:
    pull = z * z / size
    margin = math.sqrt(pull * (share * (1 - share) + pull / 4))
    low, high = ((share + pull / 2 + sign * margin) / (1 + pull) for sign in (-1, 1))
    return Estimate(share, low if share > 0 else 0.0, high if share < 1 else 1.0)


def share_difference(before: Estimate, after: Estimate) -> Estimate:
    """Newcombe's interval, from two Wilson intervals."""
    change = after.value - before.value
    down = math.hypot(after.value - after.low, before.high - before.value)
    up = math.hypot(after.high - after.value, before.value - before.low)
    return Estimate(change, change - down, change + up)


def fisher(hits: int, size: int, other_hits: int, other_size: int) -> float:
    """Fisher's exact test. The p-value is twice the smaller tail."""
    if hits * other_size > other_hits * size:
        hits, size, other_hits, other_size = other_hits, other_size, hits, size
    logarithm = _log_choose(size, hits) + _log_choose(other_size, other_hits)
    term = tail = math.exp(logarithm - _log_choose(size + other_size, hits + other_hits))
    while term > tail * 1e-12:
        term *= hits * (other_size - other_hits) / ((size - hits + 1) * (other_hits + 1))
        hits, other_hits, tail = hits - 1, other_hits + 1, tail + term
    return min(2 * tail, 1.0)


def rose(hits: int, size: int, later_hits: int, later_size: int) -> float:
    """The one-sided p-value of a rise, or 1 where there is none that would matter."""
    if later_hits * size <= hits * later_size or not is_large(hits / size, later_hits / later_size):
        return 1.0
    return fisher(hits, size, later_hits, later_size) / 2


def rose_within(strata: list[tuple[int, int, int, int]]) -> bool:
    """Whether a share rose within the strata, whatever their mix did: Mantel and Haenszel's test, at 5%."""
    excess = variance = 0.0
    for hits, size, later_hits, later_size in strata:
        both, share = size + later_size, (hits + later_hits) / (size + later_size)
        excess += later_hits - share * later_size
        variance += size * later_size * share * (1 - share) / (both - 1)
    return excess > Z_95_ONE_SIDED * math.sqrt(variance) + 1e-9


def is_large(share: float, other_share: float) -> bool:
    """Whether the difference would matter, if it were real."""
    low, high = sorted((share, other_share))
    return high - low >= _LEAST_POINTS and high * (1 - low) >= _LEAST_ODDS_RATIO * low * (1 - high)


def size_needed(share: float, rise: float, level: float, power: float) -> int:
    """Give the size of each side at which a one-sided Fisher's test finds this rise, by Fleiss's formula."""
    share = min(share, 1 - rise)
    higher, middle = share + rise, share + rise / 2
    with_none = NormalDist().inv_cdf(1 - level) * math.sqrt(2 * middle * (1 - middle))
    with_rise = NormalDist().inv_cdf(power) * math.sqrt(share * (1 - share) + abs(higher * (1 - higher)))
    size = ((with_none + with_rise) / rise) ** 2
    return math.ceil(size / 4 * (1 + math.sqrt(1 + 4 / (size * rise))) ** 2)


def mean_difference(before: Sample, after: Sample) -> tuple[Estimate, float]:
    """The change and its p-value.

    Lengths have long tails, which a small sample may miss. So the standard error is the larger of Welch's
    and the pooled one.
    """
    welch = before.variance / before.size + after.variance / after.size
    squares = before.variance * (before.size - 1) + after.variance * (after.size - 1)
    pooled = squares / (before.size + after.size - 2) * (1 / before.size + 1 / after.size)
    change, error = after.mean - before.mean, math.sqrt(max(welch, pooled))
    p_value = math.erfc(abs(change) / error / math.sqrt(2)) if error else float(change == 0)
    return Estimate(change, change - Z_95 * error, change + Z_95 * error), p_value


def median_test(before: Counter[int], after: Counter[int]) -> float:
    """Give the p-value of Mood's median test, which is exact, and so serves a small evaluation too."""
    median = quantile(before + after, 0.5)
    old, new = (sum(count for value, count in side.items() if value > median) for side in (before, after))
    return fisher(old, before.total(), new, after.total())


def holm(p_values: list[float]) -> list[float]:
    """Holm's correction: p-values adjusted to bound the chance of any false positive among them."""
    adjusted, floor = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = floor = min(max(floor, p_values[index] * (len(p_values) - rank)), 1.0)
    return adjusted


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
