"""Which limits, stops, models and versions are new to a workload."""

from whystop.deploy.rules.promql import MODEL, WORKLOAD, Group, group, latest, listed, record
from whystop.deploy.site import Site

_SETTINGS = {
    "limit": ("whystop:settings:seen", "whystop_token_limit"),
    "stops": ("whystop:settings:seen", "whystop_request_stops"),
    "model": ("whystop:generations:1m", MODEL),
    "version": ("whystop:generations:1m", "service_version"),
}


def workload_labels(site: Site) -> tuple[str, ...]:
    return ("job", *site.labels, WORKLOAD)


def groups(site: Site) -> list[Group]:
    workload = listed(*workload_labels(site))
    seen = (
        record(
            "whystop:setting:seen",
            f"""
            time() * group by ({workload}, value) (
              label_replace({series}{{{label}!~"|other"}}, "value", "$1", "{label}", "(.*)")
            )
            """,
            setting=setting,
        )
        for setting, (series, label) in _SETTINGS.items()
    )
    remembered = latest("whystop:setting:first_seen")
    new = record(
        "whystop:setting:new",
        f"""
        ({remembered} or min_over_time(whystop:setting:seen[1h]))
        > time() - 4 * 3600
        > on ({workload}) group_left () min by ({workload}) ({remembered}) + 3600
        """,
        "When each was first seen, if that is in the last four hours, and not in the workload's first.",
    )
    memory = [
        record("whystop:setting:seen:15m", "min_over_time(whystop:setting:seen[15m])"),
        record("whystop:setting:first_seen", "min_over_time(whystop:setting:seen:15m[8d])"),
    ]
    return [
        group("changes", "1m", "The limits, stops, models and versions in use.", [*seen, new]),
        group("changes.memory", "15m", "Eight days, so that a weekly job's settings are not new.", memory),
    ]
