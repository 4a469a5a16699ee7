"""Shifts in complete replies: the share that ends at a stop, and their mean length.

Neither is a count of bad endings, and either may move both ways, so each is compared with its own median.
"""

import math
from collections.abc import Iterator

from whystop.deploy.rules.detection import GRACE
from whystop.deploy.rules.labels import ORIGIN, WORKLOAD
from whystop.deploy.rules.promql import Rule, either, labelled, latest, record, service, tunable
from whystop.deploy.site import Site

WAITS = {"stopped": 4, "not_stopped": 4, "short": 5}
"""The waits, in minutes. Any kind of bad ending says more than a shift, and so comes first."""
_WINDOWS = ("10m", "2h")
_LEAST_REPLIES = 100
_ODDS_RATIO = 5
_LENGTH, _USUAL_LENGTH = 'whystop:level{of="tokens"}', latest('whystop:past:level{of="tokens"}')
SHORTER = f"{_LENGTH} / {_USUAL_LENGTH} < {tunable('collapse_ratio')}"


def rules(site: Site) -> Iterator[Rule]:
    def total(*counts: str) -> str:
        return f"sum by ({service(site, WORKLOAD, ORIGIN)}) ({' or '.join(counts)})"

    def replies(matcher: str, window: str) -> str:
        return f"sum_over_time(whystop:generations:1m{{{matcher}}}[{window}])"

    def stopped(window: str) -> str:
        # Those for which it is known whether a stop fired. A tool call is neither.
        known = replies('whystop_cause=~"stop_sequence|end_of_turn"', window)
        fired = total(replies('whystop_cause="stop_sequence"', window), f"0 * {known}")
        return f"{fired}\n  / ({total(known)} >= {_LEAST_REPLIES})"

    def length(window: str) -> str:
        tokens = total(f"sum_over_time(whystop:tokens:1m[{window}])")
        ended = total(replies('whystop_outcome=~"complete|truncated"', window))
        return f"{tokens}\n  / ({ended} >= {_LEAST_REPLIES})"

    levels = {"stops": stopped, "tokens": length}
    expr = either(labelled(either(map(level, _WINDOWS)), "of", name) for name, level in levels.items())
    yield record("whystop:level", expr, f"In the shorter window that has {_LEAST_REPLIES} replies.")
    yield _incidents(site)


def _incidents(site: Site) -> Rule:
    now, usual = 'whystop:level{of="stops"}', latest('whystop:past:level{of="stops"}')
    changed = 'last_over_time(whystop:setting:new{setting=~"stops|model|served model"}[1h])'

    def shifted(ease: int) -> str:
        """Select the shares that have shifted. An `ease` of 2 halves the distance, for an open incident."""
        conditions = {
            "stopped": f"{ease} * ({now} - {usual}) >= {tunable('shift_points')}",
            "not_stopped": f"{ease} * ({usual} - {now}) >= {tunable('shift_points')}",
            "short": f"{SHORTER} * {ease}",
        }
        waits = (
            labelled(f"0 * ({its}) + {60 * WAITS[name]}", "signal", name) for name, its in conditions.items()
        )
        return either(waits, 12)

    return record(
        "whystop:incident:since",
        f"""
        last_over_time(whystop:incident:since{{per="feature"}}[{GRACE}]) and ignoring (per, of) (
            {shifted(2)}
        ) or ignoring (per) time() + max without (of) (
          (
            {shifted(1)}
          ) and ignoring (signal) (
            abs(ln((1 / {usual} - 1) / (1 / {now} - 1))) > {math.log(_ODDS_RATIO):.2f}
            or {_LENGTH} and on ({service(site)}) {changed}
          )
        )
        """,
        f"Stops must shift {_ODDS_RATIO} times in odds. Shorter replies must follow a new stop or model.",
        per="feature",
    )
