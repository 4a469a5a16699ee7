"""What is usual: the last week, in half-hours, without those that had an incident.

So an incident cannot raise its own baseline, nor excuse the next one. After two days it is taken to be an
intended change, and is learned. The last hour is left out, so that a fault is found before it is learned.
"""

from collections.abc import Iterator

from whystop.deploy.rules.labels import ORIGIN, WORKLOAD
from whystop.deploy.rules.promql import Rule, record, service
from whystop.deploy.rules.signals import ANY_KIND
from whystop.deploy.site import Site

_WEEK = "[7d:30m] offset 1h"
_LEAST_HALF_HOURS = 3
_RECENT_INCIDENT = "last_over_time(whystop:incident:since[30m]) > time() - 2 * 86400"


def rules(site: Site) -> Iterator[Rule]:
    def half_hours(counts: str, more: str = "") -> str:
        counted = f'sum_over_time({counts}{{per!="version"{more}}}[30m])'
        return f"({counted} unless ignoring (signal) {_RECENT_INCIDENT}){_WEEK}"

    calls, bad = half_hours("whystop:calls:1m"), half_hours("whystop:bad:1m", ', signal!="harmed"')
    yield record(
        "whystop:past:calls",
        f"""
        sum_over_time({calls})
          >= on (job) group_left () last_over_time(whystop:tuned{{name="past_trials"}}[7d])
        and count_over_time({calls}) >= {_LEAST_HALF_HOURS}
        """,
        "A feature has a baseline if it has this series.",
    )
    yield record(
        "whystop:past:share",
        f"""
        sum_over_time({bad})
        / ignoring (signal) group_left () whystop:past:calls > 0.01
        """,
        "A share of under 1% is taken as none, which saves most of the series.",
    )
    # The sum of harm is counted in bad minutes alone, so its baseline is that of its parts.
    kinds = f"sum without (signal) (whystop:past:share{{{ANY_KIND}}})"
    yield record("whystop:past:share", f"clamp_max({kinds}, 1)", signal="harmed")
    yield record(
        "whystop:past:service_share",
        f"""
        sum by ({service(site, "per", "signal")}) (
          whystop:past:share * ignoring (signal) group_left () whystop:past:calls
        ) / ignoring (signal) group_left () sum by ({service(site, "per")}) (whystop:past:calls)
        """,
    )
    levels = f"(whystop:level unless on ({service(site, WORKLOAD, ORIGIN)}) {_RECENT_INCIDENT}){_WEEK}"
    yield record(
        "whystop:past:level",
        f"""
        quantile_over_time(0.5, {levels})
        and count_over_time({levels}) >= {_LEAST_HALF_HOURS}
        """,
    )
