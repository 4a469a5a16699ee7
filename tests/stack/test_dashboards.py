"""The dashboards against Grafana's schema, and their queries against Prometheus. Nothing renders them."""

import json
import math
import re
import time
from string import Template

import jsonschema
import pytest

from stack.backends import Backends, free_ports
from stack.paths import ROOT, tool
from tests.stack.queries import prometheus, until, values
from tests.stack.replay import backfill
from tests.stack.traffic import Phase, story

DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in (ROOT / "dashboards").glob("*.json")}
PANELS = {
    f"{name}: {panel['title']}": panel
    for name, dashboard in sorted(DASHBOARDS.items())
    for panel in dashboard["panels"]
    if panel["type"] != "row"
}
VARIABLES = {
    "job": "shop/checkout",
    "model": ".*",
    "workload": ".*",
    "__interval": "1m",
    "__interval_ms": 60_000,
    "__rate_interval": "4m",
    "__range": "6h",
}


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """Prometheus, twenty minutes into an incident in a service that has something of everything."""
    usual = Phase(
        causes={"max_tokens": 0.02, "stop_sequence": 0.3, "stream_cut": 0.01},
        cancelled={"deadline": 0.02},
        findings={"stop_missed": 0.01},
        lengths={40: 0.5, 200: 0.5},
    )
    worse = usual(20, causes={**usual.causes, "max_tokens": 0.25}, limit=64, version="2", instance="b")
    series = story("shop/checkout", usual(100), worse) | story("gateway", Phase(120, rpcs_cancelled=0.02))
    with Backends(tmp_path_factory.mktemp("dashboards"), free_ports()) as backends:
        backfill(backends, series, int(time.time()))
        backends.start("prometheus")
        until(lambda: values(backends, 'ALERTS{alertname="WhystopTruncationSpike", alertstate="firing"}'))
        yield backends


def results(backends, target):
    query, now = Template(target["expr"]).substitute(VARIABLES), time.time()
    if target["instant"]:
        return [
            (one["metric"], [one["value"]]) for one in prometheus(backends, "query", query=query)["result"]
        ]
    found = prometheus(backends, "query_range", query=query, start=now - 6 * 3600, end=now, step=60)
    return [(one["metric"], one["values"]) for one in found["result"]]


def check_schema(**parts):
    schema = json.loads(tool("grafana-schema").read_text())
    checked = schema["definitions"]["Checked"] if "$ref" in schema else schema
    checked["required"] = []
    jsonschema.Draft7Validator(schema).validate(parts)


@pytest.mark.parametrize("name", ["whystop-fleet", "whystop-service"])
def test_a_dashboard_fits_grafanas_schema(name):
    assert DASHBOARDS[name]["uid"] == name  # the alerts link to it
    check_schema(dashboard=DASHBOARDS[name])
    with pytest.raises(jsonschema.ValidationError):
        check_schema(dashboard={**DASHBOARDS[name], "graphTooltip": "on"})


@pytest.mark.parametrize("name", PANELS)
def test_a_panel_fits_its_schema_and_every_query_has_data(filled, name):
    panel = PANELS[name]
    parts = {"options": panel.get("options"), "custom": panel["fieldConfig"]["defaults"].get("custom")}
    check_schema(**{f"{panel['type']}.{part}": given for part, given in parts.items() if given})
    for target in panel["targets"]:
        found = results(filled, target)
        assert any(0 < float(value) < math.inf for _, points in found for _, value in points), target["expr"]
        for label in re.findall(r"{{(\w+)}}", target.get("legendFormat", "")):
            assert all(label in labels for labels, _ in found)


def test_every_variable_has_values(filled):
    for dashboard in DASHBOARDS.values():
        for variable in dashboard["templating"]["list"]:
            if variable["type"] == "query":
                series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
                match = {"match[]": Template(series).substitute(VARIABLES)}
                assert prometheus(filled, f"label/{label}/values", **match), variable["name"]


def test_the_fleet_view_says_who_is_cut_how_much_and_by_what(filled):
    now, usually, _, cause = (results(filled, one) for one in PANELS["whystop-fleet: Who is cut"]["targets"])
    assert float(now[0][1][0][1]) == pytest.approx(0.25)
    assert float(usually[0][1][0][1]) == pytest.approx(0.02)
    assert [(labels["job"], labels["whystop_cause"]) for labels, _ in cause] == [
        ("shop/checkout", "max_tokens")
    ]
