"""The thresholds and addresses. The rules read them as series, so one file holds them all."""

from dataclasses import dataclass

from whystop.deploy.rules.promql import Group, Rule, group, latest, record
from whystop.deploy.site import Site


@dataclass(frozen=True)
class Tunable:
    default: float
    meaning: str
    per_service: bool = True


TUNABLES = {
    "rise_odds": Tunable(3, "Times the usual odds, for a share to be over the line"),
    "rise_points": Tunable(0.03, "Above the usual share, for the same: 0.03 is 3 points"),
    "rise_z": Tunable(5, "Standard errors above the usual share"),
    "rise_events": Tunable(10, "Events in the window"),
    "burst_events": Tunable(60, "Events over the line that page at once, though nothing changed"),
    "past_trials": Tunable(200, "Generations, or RPCs, in a week that make a past"),
    "new_workload_share": Tunable(0.4, "The line of a workload that has no past"),
    "chronic_share": Tunable(0.05, "Share of cuts or misfired stops that makes a ticket when it lasts"),
    "fleet_services": Tunable(3, "Services that make a fault the model's or the provider's", False),
    "collapse_ratio": Tunable(0.33, "Part of its usual length under which the mean reply has collapsed"),
    "collapse_points": Tunable(0.25, "Part of all replies that must have become short with it"),
    "headroom_share": Tunable(0.1, "Share of replies near the limit that makes a ticket"),
    "rpc_ratio": Tunable(4, "Times the usual share of cancelled RPCs"),
    "rpc_events": Tunable(30, "Cancelled RPCs in the window"),
    "internal_errors": Tunable(5, "Faults of whystop's own in 30 minutes"),
}

_HOW = (
    "Every threshold and address that the rules use.\n"
    "To set a threshold for one service, copy its rule and add the label `job`."
)


def default(name: str) -> str:
    return f'scalar(whystop:tunable{{name="{name}", job=""}})'


def groups(site: Site) -> list[Group]:
    """Raises ValueError for a threshold that does not exist, or that one service cannot have."""
    for name in site.thresholds:
        _find(name)
    values = [
        record("whystop:tunable", _number(site.thresholds.get(name, one.default)), one.meaning, name=name)
        for name, one in TUNABLES.items()
    ]
    exceptions = [
        _exception(job, name, value)
        for job, its in site.service_thresholds.items()
        for name, value in its.items()
    ]
    # A group of Mimir's holds 20 rules.
    batches = [exceptions[start : start + 20] for start in range(0, len(exceptions), 20)]
    return [
        group("tunables", "1m", _HOW, [*values, *_links(site)]),
        *(
            group(f"tunables.services.{number}", "1m", "Thresholds for single services.", batch)
            for number, batch in enumerate(batches, 1)
        ),
    ]


def thresholds() -> Group:
    services = record(
        "whystop:services",
        f"group by (job) (whystop:trials:1m or whystop:processes or {latest('whystop:past:services')})",
    )
    resolved = (
        record(
            "whystop:threshold",
            f'max by (job) (whystop:tunable{{name="{name}", job!=""}}) or whystop:services * {default(name)}',
            name=name,
        )
        for name, one in TUNABLES.items()
        if one.per_service
    )
    why = "Each service's thresholds: its own where tunables.yaml gives one, else the common one."
    return group("thresholds", "1m", why, [services, *resolved])


def _find(name: str) -> Tunable:
    if name not in TUNABLES:
        raise ValueError(f"there is no threshold {name!r}; there are {', '.join(TUNABLES)}")
    return TUNABLES[name]


def _exception(job: str, name: str, value: float) -> Rule:
    if not _find(name).per_service:
        raise ValueError(f"the threshold {name!r} is about several services, so {job!r} cannot have its own")
    return record("whystop:tunable", _number(value), name=name, job=job)


def _number(value: float) -> str:
    return f"{value:.12g}"


def _links(site: Site) -> list[Rule]:
    why = "Where notifications link to, as an on-call engineer's browser sees it. No slash at the end."
    traces = {"url": site.jaeger_url} if site.traces == "jaeger" else {"uid": site.tempo_datasource}
    return [
        record("whystop:link", "1", why, to="grafana", url=site.grafana_url),
        record("whystop:link", "1", to=site.traces, **traces),
        record("whystop:link", "1", to="runbooks", url=site.runbooks_url),
    ]
