"""Which limits, stops, models and versions are new to a workload."""

from collections.abc import Iterator

from whystop.deploy.rules.counting import under_caller
from whystop.deploy.rules.labels import MODEL, VERSION, WORKLOAD
from whystop.deploy.rules.promql import Rule, either, labelled, record, service
from whystop.deploy.site import Site

_DURATIONS = "gen_ai_client_operation_duration"
_SETTINGS = {
    "limit": ("whystop:settings:seen", "whystop_token_limit"),
    "stops": ("whystop:settings:seen", "whystop_request_stops"),
    "model": ("whystop:calls:1m", MODEL),
    "version": ("whystop:calls:1m", VERSION),
    # What the server says that it ran, which changes when an alias moves. Mimir leaves the unit out.
    "served model": (f"{_DURATIONS}_seconds_count or {_DURATIONS}_count", "gen_ai_response_model"),
}


def rules(site: Site) -> Iterator[Rule]:
    def values(setting: str) -> str:
        series, label = _SETTINGS[setting]
        series = series if series.startswith("whystop:") else under_caller(series, site)
        return labelled(
            f'label_replace({series}, "value", "$1", "{label}", "other|(.*)")', "setting", setting
        )

    workload = service(site, WORKLOAD, "setting")
    yield record(
        "whystop:setting:seen",
        f"""
        group by ({workload}, value) (
          {either(map(values, _SETTINGS), 10)}
        )
        """,
    )
    now, before = 'whystop:setting:seen{value!=""}', "last_over_time(whystop:setting:seen[6h] offset 30s)"
    yield record(
        "whystop:setting:new",
        f"time() * {now} unless {before}\nand ignoring (value) {before}",
        "For one minute: a value that an active workload has not used in six hours.",
    )
