"""Says which problem a rise belongs to, when it began, and which setting its bad endings alone had.

The bad endings are compared with the good ones of the same minutes. Where every call of those minutes had the
same value, the first bad endings are compared with the last calls before them. A value that had already run
cleanly by then explains nothing, however recent its release.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from whystop.report import inference
from whystop.report.problems import ProblemKind
from whystop.report.timeline import History, Setup
from whystop.report.turns import MISSABLE, Rise

_LEAST_SHARE, _LEAST_DIFFERENCE, _LEVEL = 0.7, 0.1, 1e-3
_AT_THE_ONSET = 20
"""At least this many calls on each side of a rise's start are compared."""
_CANARY_SHARE = 0.5
_RANGE = " or less"


class Canary(NamedTuple):
    share: float
    """Its share of all calls while the rise lasted."""
    start_ns: int
    end_ns: int | None
    """When it was rolled back, or None while it runs."""


class Blamed(NamedTuple):
    setting: str
    value: str
    share: float
    """The share of the bad endings that had it."""
    good_share: float
    against: str = "same_minutes"
    """Which good calls it was compared with: `same_minutes` or `just_before`."""
    canary: Canary | None = None

    def fits(self, setup: Setup) -> bool:
        return self.is_value(dict(setup.settings).get(self.setting, ""))

    def is_value(self, value: str) -> bool:
        highest = self.value.removesuffix(_RANGE)
        return value == self.value or (
            highest != self.value and value.isdecimal() and int(value) <= int(highest)
        )


class Blame(NamedTuple):
    problem: ProblemKind
    start_ns: int
    settings: list[Blamed]
    same: list[str]
    """The settings that were checked, and had one and the same value in the bad calls and the good."""


def of_rise(rise: Rise, history: History, width_ns: int) -> Blame:
    opens_ns, closes_ns = rise.first * width_ns, (rise.last + 1) * width_ns
    problem = _problem_of(rise, history, width_ns)

    def is_bad(setup: Setup) -> bool:
        return (
            setup.trouble == rise.trouble and setup.problem is not None and setup.problem.site == problem.site
        )

    start_ns = _onset(rise, history, opens_ns - width_ns, min(opens_ns + 2 * width_ns, closes_ns)) or opens_ns
    bad_times = history.times_of(is_bad, start_ns, closes_ns) or [start_ns]
    during = history.between(start_ns, bad_times[-1] + 1)
    bad = Counter({setup: count for setup, count in during.items() if is_bad(setup)})
    good = Counter({setup: count for setup, count in during.items() if setup.problem is None})
    blamed = [each._replace(canary=_canary(each, history, during)) for each in _telling(bad, good)]
    excess = rise.share - (rise.usual_share or 0)
    before = _last_calls(history, start_ns, max(_AT_THE_ONSET, math.ceil(MISSABLE / max(excess, 1e-3))))
    if not blamed:
        first = history.between(start_ns, bad_times[:_AT_THE_ONSET][-1] + 1)
        blamed = [
            each._replace(against="just_before")
            for each in _telling(Counter({setup: n for setup, n in first.items() if is_bad(setup)}), before)
            if each.good_share * before.total() * excess < MISSABLE
        ]
    # Bad endings of the usual kind may come just before, and those lack the blamed settings.
    marked = history.times_of(
        lambda s: is_bad(s) and all(each.fits(s) for each in blamed), start_ns, closes_ns
    )
    return Blame(problem, (marked or bad_times)[0], blamed, _same(bad, good + before))


def _problem_of(rise: Rise, history: History, width_ns: int) -> ProblemKind:
    """The one that added the most to what it usually has."""
    inside = history.between(rise.first * width_ns, (rise.last + 1) * width_ns)
    calm = sum(
        count for buckets in history.endings.values() for at, count in buckets.items() if at in rise.calm
    )
    excess: defaultdict[ProblemKind, float] = defaultdict(float)
    for setup, times in history.times.items():
        if setup.problem is not None and setup.trouble == rise.trouble:
            usual = sum(time // width_ns in rise.calm for time in times)
            excess[setup.problem] += inside[setup] / inside.total() - usual / max(calm, 1)
    return max(sorted(excess, key=repr), key=excess.__getitem__)


def _onset(rise: Rise, history: History, start_ns: int, end_ns: int) -> int | None:
    """The bad ending from which on the calls are most like the rise, and least like the usual."""
    bad = history.times_of(lambda setup: setup.trouble == rise.trouble, start_ns, end_ns)
    if rise.usual_share is None or not bad:
        return next(iter(bad), None)
    others = history.times_of(lambda setup: setup.trouble != rise.trouble, start_ns, end_ns)
    usual, risen = (min(max(share, 1e-4), 1 - 1e-4) for share in (rise.usual_share, rise.share))
    per_hit, per_miss = math.log(risen / usual), math.log((1 - risen) / (1 - usual))
    likelihood, likelihoods = 0.0, {}
    for time, is_bad in sorted(
        [*((each, True) for each in bad), *((each, False) for each in others)], reverse=True
    ):
        likelihood += per_hit if is_bad else per_miss
        if is_bad:
            likelihoods[time] = likelihood
    return max(likelihoods, key=likelihoods.__getitem__)


def _last_calls(history: History, end_ns: int, count: int) -> Counter[Setup]:
    """The last good calls before a moment."""
    times = history.times_of(lambda setup: setup.problem is None, 0, end_ns)[-count:]
    found = history.between(times[0], end_ns) if times else Counter()
    return Counter({setup: size for setup, size in found.items() if setup.problem is None})


def _canary(blamed: Blamed, history: History, during: Counter[Setup]) -> Canary | None:
    """A value that only a few of the calls had, and that was not there from the beginning."""
    share = sum(count for setup, count in during.items() if blamed.fits(setup)) / during.total()
    times = history.times_of(blamed.fits)
    if not times or share >= _CANARY_SHARE or history.between(0, times[0]).total() * share < MISSABLE:
        return None
    is_over = history.between(times[-1] + 1, 2**63).total() * share >= MISSABLE
    return Canary(share, times[0], times[-1] if is_over else None)


def _values(calls: Counter[Setup], name: str) -> Counter[str]:
    """Count the calls by their value of a setting. Those that do not tell it count under ""."""
    values: Counter[str] = Counter()
    for setup, count in calls.items():
        values[dict(setup.settings).get(name, "")] += count
    return values


def _names(calls: Counter[Setup]) -> list[str]:
    return list(dict.fromkeys(name for setup in sorted(calls, key=repr) for name, _ in setup.settings))


def _same(bad: Counter[Setup], good: Counter[Setup]) -> list[str]:
    return [name for name in _names(bad) if good and len(_values(bad + good, name)) == 1]


def _telling(bad: Counter[Setup], good: Counter[Setup]) -> list[Blamed]:
    found = (_best_value(name, _values(bad, name), _values(good, name)) for name in _names(bad))
    blamed = {each.setting: each for each in found if each is not None}
    return [each for name, each in blamed.items() if name != "served_model" or "model" not in blamed]


def _best_value(name: str, bad: Counter[str], good: Counter[str]) -> Blamed | None:
    """The value, or range of limits, that best tells the bad from the good."""
    size, good_size = bad.total(), good.total() - good[""]
    candidates = [(value, bad[value], good[value]) for value in sorted(bad) if value]
    if not (good_size and candidates):
        return None
    candidates += _ranges(bad, good) if name == "limit" else []
    value, hits, good_hits = max(candidates, key=lambda each: each[1] / size - each[2] / good_size)
    differs = hits / size >= max(_LEAST_SHARE, good_hits / good_size + _LEAST_DIFFERENCE)
    if differs and inference.rose(good_hits, good_size, hits, size) < _LEVEL:
        return Blamed(name, value, hits / size, good_hits / good_size)
    return None


def _ranges(bad: Counter[str], good: Counter[str]) -> Iterator[tuple[str, int, int]]:
    """Compare ranges of a limit that is worked out for each call."""
    hits = good_hits = 0
    for limit in sorted(filter(str.isdecimal, bad | good), key=int):
        hits, good_hits = hits + bad[limit], good_hits + good[limit]
        yield limit + _RANGE, hits, good_hits
