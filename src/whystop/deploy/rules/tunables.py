"""The thresholds. The rules read them as series, so one file holds them all."""

from dataclasses import dataclass

from whystop.deploy.rules.promql import Group, Rule, either, group, record
from whystop.deploy.site import Site


@dataclass(frozen=True)
class Tunable:
    default: float
    range: tuple[float, float]
    meaning: str
    per_service: bool = True


_SHARE, _COUNT = (0.0001, 1), (1, 1e9)
TUNABLES = {
    "page_share": Tunable(0.15, _SHARE, "The lowest threshold: 0.15 is 15% of calls"),
    "page_ratio": Tunable(3, (1, 1000), "The threshold, as a multiple of the usual share"),
    "new_workload_share": Tunable(0.45, _SHARE, "The threshold of a service that has no baseline"),
    "least_count": Tunable(
        60, (1, 1000), "Bad endings needed for a page, counting 3 to 12 for each bad minute"
    ),
    "past_trials": Tunable(200, _COUNT, "Calls in a week that make a baseline"),
    "chronic_share": Tunable(0.05, _SHARE, "The lowest share that makes a ticket"),
    "headroom_share": Tunable(0.1, _SHARE, "Share of replies near the limit that makes a ticket"),
    "shift_points": Tunable(0.25, _SHARE, "Least change in the share that ends at a stop"),
    "collapse_ratio": Tunable(0.33, _SHARE, "Part of its usual length under which the mean reply is short"),
    "fleet_services": Tunable(3, (2, 1e9), "Services that make a fault the model's or the provider's", False),
    "internal_errors": Tunable(5, _COUNT, "Faults of whystop's own in 30 minutes"),
}

REMOVED = {
    "rise_odds": "page_ratio",
    "rise_points": "page_share",
    "rise_z": "least_count",
    "rise_events": "least_count",
    "burst_events": "least_count",
    "collapse_points": "collapse_ratio",
    "rpc_ratio": "page_ratio",
    "rpc_events": "least_count",
}
"""Names that an older settings file may hold, each with the tunable that is nearest to it."""

_HOW = (
    "Every threshold that the rules use.\n"
    "To set a threshold for one service, copy its rule and add the label `job`."
)


def default(name: str) -> str:
    """Select a threshold's common value. `min` makes a second series of the same name harmless."""
    return f'min by (name) (whystop:tunable{{name="{name}", job=""}})'


def groups(site: Site) -> list[Group]:
    values = [
        record("whystop:tunable", _number(site.thresholds.get(name, one.default)), one.meaning, name=name)
        for name, one in TUNABLES.items()
    ]
    exceptions = [
        record("whystop:tunable", _number(value), name=name, job=job)
        for job, its in site.service_thresholds.items()
        for name, value in its.items()
    ]
    exceptions += [record("whystop:paging", "1", **labels) for labels in site.pages]
    exceptions += [record("whystop:paging", "0", **labels) for labels in site.tickets]
    # A group of Mimir's holds 20 rules.
    batches = [exceptions[start : start + 20] for start in range(0, len(exceptions), 20)]
    return [
        group("tunables", "1m", _HOW, values),
        *(
            group(f"tunables.services.{number}", "1m", "What single services and teams have set.", batch)
            for number, batch in enumerate(batches, 1)
        ),
    ]


def by_service() -> list[Rule]:
    services = "group by (job) (last_over_time(whystop:calls:1m[6h]) or whystop:processes)"
    common = (
        f"whystop:services * on () group_left (name) {default(name)}"
        for name, one in TUNABLES.items()
        if one.per_service
    )
    return [
        record("whystop:services", services),
        record(
            "whystop:tuned",
            either(('min by (job, name) (whystop:tunable{job!=""})', *common)),
            "A service's own value where tunables.yaml gives one, else the common one.",
        ),
    ]


def _number(value: float) -> str:
    return f"{value:.12g}"
