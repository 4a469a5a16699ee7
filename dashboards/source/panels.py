"""The few kinds of panel and variable that both dashboards are made of."""

import json
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = kinds.DataSourceRef(type_val="prometheus", uid="${datasource}")
SHARE = "percentunit"
_HEADINGS = {
    "alertname": "Alert",
    "gen_ai_request_model": "Model",
    "job": "Service",
    "server_address": "Server",
    "service_version": "Version",
    "severity": "Severity",
    "span_kind": "Side",
    "whystop_cancellation_source": "Source",
    "whystop_cause": "Mostly by",
    "whystop_request_stops": "Stops",
    "whystop_rpc_peer": "Peer",
    "whystop_token_limit": "Limit",
    "whystop_workload": "Workload",
}


def per_minute(by: str, counts: str) -> str:
    """From a count that is recorded each minute. Unlike rate(), it has short-lived workers in it."""
    return f"sum by ({by}) (sum_over_time({counts}[$__interval])) * 60000 / $__interval_ms"


def share(by: str, part: str, whole: str, span: str = "$__interval") -> str:
    total = f"sum by ({by}) (sum_over_time({whole}[{span}]))"
    return f"(sum by ({by}) (sum_over_time({part}[{span}])) or 0 * {total}) / ({total} > 0)"


def board(uid: str, title: str, description: str) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("whystop").type(models.DashboardLinkType.DASHBOARDS).tags(["whystop"])
    return (
        dashboard.Dashboard(title)
        .uid(uid)
        .description(description)
        .tags(["whystop"])
        .time("now-6h", "now")
        .refresh("1m")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .link(others.keep_time(True))
        .with_variable(dashboard.DatasourceVariable("datasource").label("Prometheus").type("prometheus"))
    )


def variable(name: str, title: str, series: str, label: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(name)
        .label(title)
        .datasource(SOURCE)
        .query(f"label_values({series}, {label})")
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(models.VariableSort.ALPHABETICAL_ASC)
    )


def link(title: str, url: str) -> dashboard.DashboardLink:
    return dashboard.DashboardLink(title).type(models.DashboardLinkType.LINK).url(url).target_blank(True)


def graph(
    title: str,
    description: str,
    queries: Mapping[str, str],
    unit: str = "short",
    stacked: bool = False,
    exemplars: bool = False,
) -> timeseries.Panel:
    """`queries` maps each legend to its query."""
    legend = common.VizLegendOptions().show_legend(True).display_mode(kinds.LegendDisplayMode.LIST)
    panel = _described(timeseries.Panel(), title, description).unit(unit).min(0).interval("1m").span(12)
    panel.legend(legend.placement(kinds.LegendPlacement.BOTTOM))
    for name, (text, expr) in zip(ascii_uppercase, queries.items(), strict=False):
        panel.with_target(_query(name, expr).range().legend_format(text).exemplar(exemplars))
    if stacked:
        panel.stacking(common.StackingConfig().mode(kinds.StackingMode.NORMAL)).fill_opacity(60)
    return panel


def figure(title: str, description: str, expr: str, unit: str = "short") -> stat.Panel:
    return (
        _described(stat.Panel(), title, description)
        .with_target(_query("A", expr).instant())
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .color_mode(kinds.BigValueColorMode.NONE)
        .unit(unit)
        .span(6)
        .height(4)
    )


def listing(title: str, description: str, columns: Sequence[tuple[str, str, str]]) -> table.Panel:
    """Each column is a heading, a unit and a query. Rows with the same labels are joined."""
    panel = _described(table.Panel(), title, description).span(24)
    panel.cell_options(kinds.TableAutoCellOptions())
    headings = dict(_HEADINGS)
    for name, (heading, unit, expr) in zip(ascii_uppercase, columns, strict=False):
        panel.with_target(_query(name, expr).instant().format(PromQueryFormat.TABLE))
        panel.override_by_name(heading, [models.DynamicConfigValue("unit", unit)])
        headings[f"Value #{name}" if len(columns) > 1 else "Value"] = heading
    organize = {"excludeByName": {"Time": True}, "renameByName": headings}
    return (
        panel.with_transformation(models.DataTransformerConfig("merge", options={}))
        .with_transformation(models.DataTransformerConfig("organize", options=organize))
        .sort_by([common.TableSortByFieldState().display_name(columns[0][0]).desc(True)])
    )


def to_json(built: dashboard.Dashboard) -> str:
    model = json.loads(JSONEncoder().encode(built.build()))
    # The SDK adds defaults that Grafana's schema refuses: an old table footer, and interval settings.
    for number, panel in enumerate(model["panels"], 1):
        panel["id"] = number
        panel.get("options", {}).pop("footer", None)
    for one in model["templating"]["list"]:
        for setting in ("auto", "auto_count", "auto_min"):
            del one[setting]
    for one in model["links"]:
        del one["placement"]  # or the links hide in a menu
    return json.dumps(model, indent=2, sort_keys=True) + "\n"


def _described(panel: Any, title: str, description: str) -> Any:
    return panel.title(title).description(description).datasource(SOURCE).height(8)


def _query(name: str, expr: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id(name).expr(expr).datasource(SOURCE)
