"""The token limit that would keep truncation under 1%, and the one to set.

A cut reply shows only that the model had more to say, so it enters a Kaplan-Meier estimate as censored. The
limit needed is the first length at which the share of longer replies is under 1%, with 95% confidence.
Where the replies end before that, it is a floor, and only `suggested` goes past what was observed.
"""

import math
from collections import Counter
from statistics import NormalDist
from typing import NamedTuple

from whystop.report.inference import Z_95_ONE_SIDED, quantile, wilson

TARGET = 0.01
_HEADROOM = 1.5
# Fitted on real lengths: see benchmarks/limits.py. Their tails are much lighter than their middles
# predict, so the spread that was seen gets little weight.
_MARGIN, _USUAL_SPREAD, _WEIGHT_OF_SEEN, _MOST_SPREAD = 1.8, 0.3, 0.25, 1.5
_LEAST_WHOLE_SHARE = 0.1


class Advice(NamedTuple):
    limit: int
    at_least: bool
    reason: str | None
    """Why it is only a floor: `cut_replies` or `few_replies`."""
    suggested: int
    is_guess: bool = False
    """True where no reply ended by itself, so that nothing shows how long they would be."""


def advise(whole: Counter[int], cut: Counter[int], interrupted: Counter[int]) -> Advice | None:
    """Advise a limit from replies' lengths. A mere floor is given only where the limit `cut` some."""
    observed = whole + cut + interrupted
    at_risk, longer, ended_by = observed.total(), 1.0, {}
    for length in sorted(observed):
        # Peto's effective size: how many uncensored replies would say as much about this length.
        size = at_risk / longer
        longer *= 1 - whole[length] / at_risk
        if wilson(longer, size, Z_95_ONE_SIDED).high < TARGET:
            # Some servers leave the end token out of the count, but not out of the limit.
            return Advice(length + 1, False, None, _rounded_up(_HEADROOM * (length + 1)))
        at_risk -= observed[length]
        ended_by[length] = 1 - longer
    if not cut:
        return None
    # Every reply is at least as long as it was seen to be, and one that was cut is longer.
    floor = max(quantile(observed, 1 - TARGET), max(cut) + 1)
    if longer >= TARGET:
        return Advice(
            floor, True, "cut_replies", _rounded_up(max(_past_the_cuts(ended_by), floor)), not whole
        )
    return Advice(floor, True, "few_replies", _rounded_up(_HEADROOM * floor))


def _past_the_cuts(ended_by: dict[int, float]) -> float:
    """Continues the lengths as a log-normal tail, to where 99% have ended."""
    z, longest = NormalDist().inv_cdf, max(ended_by)
    ended, spread = ended_by[longest], _USUAL_SPREAD
    if ended >= _LEAST_WHOLE_SHARE:
        shorter = next(length for length, share in ended_by.items() if share >= 0.75 * ended)
        seen = math.log((longest + 1) / (shorter + 1)) / (z(ended) - z(0.75 * ended))
        spread += _WEIGHT_OF_SEEN * (min(seen, _MOST_SPREAD) - spread)
    return longest * _MARGIN * math.exp(spread * (z(1 - TARGET) - z(max(ended, _LEAST_WHOLE_SHARE / 2))))


def _rounded_up(tokens: float) -> int:
    """Round up to two digits, since it is an estimate."""
    unit: int = 10 ** max(len(str(int(tokens))) - 2, 0)
    return math.ceil(tokens / unit) * unit
