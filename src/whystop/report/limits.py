"""The token limit that would keep truncation under 1%.

A cut reply shows only that the model had more to say, so it enters a Kaplan-Meier estimate as censored.
No curve is fitted: past what was observed, the answer is a floor, which lies above every cut.
"""

from collections import Counter
from typing import NamedTuple

from whystop.report.inference import Z_95_ONE_SIDED, quantile, wilson

TARGET = 0.01


class Advice(NamedTuple):
    limit: int
    at_least: bool
    reason: str | None
    """Why it is only a floor: `cut_replies` or `few_replies`."""


def advise(whole: Counter[int], cut: Counter[int], interrupted: Counter[int]) -> Advice | None:
    observed = whole + cut + interrupted
    at_risk, longer = observed.total(), 1.0
    if not at_risk:
        return None
    for length in sorted(observed):
        # Peto's effective size: how many uncensored replies would say as much about this length.
        size = at_risk / longer
        longer *= 1 - whole[length] / at_risk
        if wilson(longer, size, Z_95_ONE_SIDED).high < TARGET:
            # Some servers leave the end token out of the count, but not out of the limit.
            return Advice(length + 1, False, None)
        at_risk -= observed[length]
    # Every reply is at least as long as it was seen to be, and one that was cut is longer.
    floor, beyond_the_cuts = quantile(observed, 1 - TARGET), max(cut, default=-1) + 1
    if longer >= TARGET:
        floor = max(floor, beyond_the_cuts)
        return Advice(floor, True, "cut_replies") if floor else None
    floor += floor in cut
    return Advice(floor, True, "few_replies") if floor >= max(beyond_the_cuts, 1) else None
