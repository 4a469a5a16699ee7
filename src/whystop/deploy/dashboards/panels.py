"""The few kinds of panel that both dashboards are made of."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import NamedTuple

Json = dict[str, object]

SOURCE = {"type": "prometheus", "uid": "${datasource}"}
SHARE = "percentunit"
FULL_WIDTH = 24
_HEADINGS = {
    "alertname": "Alert",
    "error_type": "Error",
    "gen_ai_request_model": "Model",
    "job": "Service",
    "server_address": "Server",
    "severity": "Severity",
    "signal": "Kind",
    "span_kind": "Side",
    "whystop_cancellation_source": "Source",
    "whystop_cause": "Cause",
    "whystop_origin": "Origin",
    "whystop_request_stops": "Stops",
    "whystop_rpc_peer": "Peer",
    "whystop_token_limit": "Limit",
    "whystop_workload": "Workload",
}


class Panel(NamedTuple):
    width: int
    height: int
    model: Json


class Column(NamedTuple):
    heading: str
    unit: str
    query: str


def per_minute(by: str, counts: str) -> str:
    """Give the rate of a count that is recorded each minute. Unlike rate(), it has short-lived workers."""
    return f"sum by ({by}) (sum_over_time({counts}[$__interval])) * 60000 / $__interval_ms"


def share(by: str, part: str, whole: str, span: str = "$__interval") -> str:
    total = f"sum by ({by}) (sum_over_time({whole}[{span}]))"
    return f"(sum by ({by}) (sum_over_time({part}[{span}])) or 0 * {total}) / ({total} > 0)"


def row(title: str) -> Panel:
    return Panel(FULL_WIDTH, 1, {"type": "row", "title": title, "collapsed": False, "panels": []})


def graph(
    title: str,
    description: str,
    queries: Mapping[str, str],
    unit: str = "short",
    *,
    stacked: bool = False,
    exemplars: bool = False,
    dashed: str = "",
    links: Sequence[Json] = (),
) -> Panel:
    """Make a graph of a query for each legend. Series whose legend starts with `dashed` are dashed."""
    targets = [
        _target(name, query) | {"range": True, "instant": False, "legendFormat": text, "exemplar": exemplars}
        for name, (text, query) in zip(ascii_uppercase, queries.items(), strict=False)
    ]
    custom = {"stacking": {"mode": "normal"}, "fillOpacity": 60} if stacked else {}
    dashes = {
        "custom.lineStyle": {"fill": "dash", "dash": [10, 10]},
        "color": {"mode": "fixed", "fixedColor": "red"},
    }
    model = {
        "interval": "1m",
        "targets": targets,
        "options": {
            "legend": {"showLegend": True, "displayMode": "list", "placement": "bottom", "calcs": []},
            "tooltip": {"mode": "single", "sort": "asc"},
        },
        "fieldConfig": {
            "defaults": {"unit": unit, "min": 0, "custom": custom, "links": list(links)},
            "overrides": [_override("byRegexp", f"/^{dashed}/", dashes)] if dashed else [],
        },
    }
    return Panel(FULL_WIDTH // 2, 8, _described("timeseries", title, description) | model)


def figure(title: str, description: str, query: str, unit: str = "short", width: int = 5) -> Panel:
    model = {
        "targets": [_target("A", query)],
        "options": {
            "reduceOptions": {"calcs": ["lastNotNull"]},
            "colorMode": "none",
            "graphMode": "none",
            "justifyMode": "auto",
            "orientation": "auto",
            "percentChangeColorMode": "standard",
            "showPercentChange": False,
            "textMode": "auto",
            "wideLayout": True,
        },
        "fieldConfig": {"defaults": {"unit": unit}, "overrides": []},
    }
    return Panel(width, 4, _described("stat", title, description) | model)


def listing(
    title: str, description: str, columns: Sequence[Column], service_url: str = "", width: int = FULL_WIDTH
) -> Panel:
    """Make a table whose rows are joined by their labels. A service's name links to `service_url`."""
    named = dict(zip(ascii_uppercase, columns, strict=False))
    values = {f"Value #{name}" if len(columns) > 1 else "Value": one.heading for name, one in named.items()}
    overrides = [_override("byName", one.heading, {"unit": one.unit}) for one in columns]
    if service_url:
        overrides.append(_override("byName", "Service", {"links": [{"title": "Open", "url": service_url}]}))
    model = {
        "targets": [_target(name, one.query) | {"format": "table"} for name, one in named.items()],
        "transformations": [
            {"id": "merge", "options": {}},
            {
                "id": "organize",
                "options": {
                    "excludeByName": {"Time": True},
                    "indexByName": {"alertname": 0, "job": 1},
                    "renameByName": _HEADINGS | values,
                },
            },
        ],
        "options": {
            "frameIndex": 0,
            "showHeader": True,
            "sortBy": [{"displayName": columns[0].heading, "desc": True}],
        },
        "fieldConfig": {
            "defaults": {"custom": {"align": "auto", "cellOptions": {"type": "auto"}, "inspect": False}},
            "overrides": overrides,
        },
    }
    return Panel(width, 8, _described("table", title, description) | model)


def _described(kind: str, title: str, description: str) -> Json:
    return {"type": kind, "title": title, "description": description, "datasource": SOURCE}


def _target(name: str, query: str) -> Json:
    return {"refId": name, "expr": query, "datasource": SOURCE, "instant": True, "range": False}


def _override(matcher: str, selected: str, properties: Mapping[str, object]) -> Json:
    return {
        "matcher": {"id": matcher, "options": selected},
        "properties": [{"id": name, "value": value} for name, value in properties.items()],
    }
