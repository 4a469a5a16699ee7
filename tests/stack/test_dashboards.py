"""The dashboards against Grafana's schema, and through its libraries on real data. Nothing draws them."""

import json
import math
import time
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

import jsonschema
import pytest

from stack.backends import Backends, free_ports
from stack.paths import tool
from tests.browser.chromium import chromium
from tests.stack.queries import prometheus, until, values
from tests.stack.replay import backfill
from tests.stack.traffic import Phase, key, story
from whystop.deploy.dashboards import fleet, service
from whystop.deploy.site import Site

DASHBOARDS = {"whystop-fleet": fleet.dashboard(Site()), "whystop-service": service.dashboard(Site())}
PANELS = {
    f"{uid}: {panel['title']}": panel
    for uid, dashboard in DASHBOARDS.items()
    for panel in dashboard["panels"]
    if panel["type"] != "row"
}
JOB, MODEL, ORIGIN = "shop/check out", "gpt-4.1 (eu)", "shop.cart.summarise"
PRODUCTION = {"environment": "production"}
INCIDENT_MINUTES = 20


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """Prometheus, twenty minutes into an incident in a service that has something of everything."""
    usual = Phase(
        causes={"max_tokens": 0.02, "stop_sequence": 0.3, "stream_cut": 0.01},
        cancelled={"deadline": 0.02},
        findings={"stop_missed": 0.01},
        lengths={40: 0.5, 200: 0.5},
        model=MODEL,
    )
    worse = usual(
        INCIDENT_MINUTES, causes={**usual.causes, "max_tokens": 0.25}, limit=64, version="2", instance="b"
    )
    series = (
        story(JOB, usual(280), worse, origin=ORIGIN, place=PRODUCTION)
        | story(JOB, usual(300, instance="c"), origin="shop.other", place={"environment": "staging"})
        | story(
            "relay", usual(280), Phase(20, causes={"error": 1}, error="429"), caller="bot", server="llm.test"
        )
        | story("gateway", Phase(300, rpcs_cancelled=0.02))
    )
    wasted = {"gen_ai_request_model": MODEL, "whystop_origin": ORIGIN, "whystop_cause": "max_tokens"}
    wasted = key("whystop_token_wasted_total", job=JOB, instance="a", **wasted, **PRODUCTION)
    series[wasted] = [1000 * minute for minute in range(300)]
    with Backends(tmp_path_factory.mktemp("dashboards"), free_ports()) as backends:
        backfill(backends, series, int(time.time()))
        backends.start("prometheus")
        until(lambda: values(backends, 'ALERTS{alertname="WhystopTruncationSpike", alertstate="firing"}'))
        yield backends


@pytest.fixture(scope="module")
def visit(filled):
    """Takes a link to a dashboard, and returns what Grafana's libraries make of it."""
    with chromium() as browser:
        page = browser.new_page()
        page.goto(f"{filled.url('PROMETHEUS_PORT')}/-/ready")
        page.add_script_tag(path=tool("grafana-libraries"))
        page.add_script_tag(path=Path(__file__).with_name("grafana.js"))

        def follow(url, dashboards=DASHBOARDS):
            link = urlsplit(url)
            arguments = [dashboards[link.path.removeprefix("/d/")], link.query]
            return page.evaluate("given => openDashboard(given)", arguments)

        yield follow


@pytest.fixture(scope="module")
def seen(visit):
    """The fleet, and the service that its first table links to."""
    everything = visit("/d/whystop-fleet")
    cut = next(
        row for row in rows(everything, "Who is failing", "links") if "production" in row["Service"][0]
    )
    return {"whystop-fleet": everything, "whystop-service": visit(cut["Service"][0])}


def rows(shown, title, part="texts"):
    [table] = shown["panels"][title]["frames"]
    names = [column["name"] for column in table]
    return [dict(zip(names, cells, strict=True)) for cells in zip(*(one[part] for one in table), strict=True)]


def lines(shown, title):
    return {line["name"]: line for [line] in shown["panels"][title]["frames"]}


def parameters(url):
    return {name: value for name, [value] in parse_qs(urlsplit(url).query).items()}


def check_schema(**parts):
    schema = json.loads(tool("grafana-schema").read_text())
    checked = schema["definitions"]["Checked"] if "$ref" in schema else schema
    checked["required"] = []
    jsonschema.Draft7Validator(schema).validate(parts)


@pytest.mark.parametrize("uid", DASHBOARDS)
def test_a_dashboard_fits_grafanas_schema(uid):
    dashboard = DASHBOARDS[uid]
    assert dashboard["uid"] == uid  # the alerts link to it
    # The schema leaves an annotation's own settings to its data source, whose library reads them below.
    own = {"titleFormat", "tagKeys", "expr", "step"}
    common = [{name: one[name] for name in one.keys() - own} for one in dashboard["annotations"]["list"]]
    dashboard = {**dashboard, "annotations": {"list": common}}
    check_schema(dashboard=dashboard)
    with pytest.raises(jsonschema.ValidationError):
        check_schema(dashboard={**dashboard, "graphTooltip": "on"})


@pytest.mark.parametrize("name", PANELS)
def test_a_panel_fits_its_schema_and_shows_something(seen, name):
    panel = PANELS[name]
    parts = {"options": panel.get("options"), "custom": panel["fieldConfig"]["defaults"].get("custom")}
    check_schema(**{f"{panel['type']}.{part}": given for part, given in parts.items() if given})
    shown = seen[name.partition(":")[0]]["panels"][panel["title"]]
    assert all(shown["series"]), "a query has no data"
    fields = [field for frame in shown["frames"] for field in frame]
    numbers = [value for field in fields for value in field["values"] if isinstance(value, int | float)]
    assert any(0 < number < math.inf for number in numbers)
    if panel["type"] != "stat":
        assert [field["name"] for field in fields if "_" in field["name"] and panel["type"] == "table"] == []
        assert [field["name"] for field in fields if "Value" in field["name"] or "{" in field["name"]] == []
    assert [link for field in fields for links in field["links"] for link in links if "$" in link] == []


def test_the_fleet_view_joins_who_is_failing_how_much_and_since_when(seen):
    every = rows(seen["whystop-fleet"], "Who is failing")
    found = {row["environment"]: row for row in every if (row["Service"], row["Kind"]) == (JOB, "truncated")}
    assert found.keys() == {"production", "staging"}
    assert "ago" in found["production"].pop("Since")
    assert found["production"] == {
        "Service": JOB,
        "environment": "production",
        "Model": MODEL,
        "Workload": "default",
        "Kind": "truncated",
        "Now": "25%",
        "Usually": "2%",
    }
    assert (found["staging"]["Now"], found["staging"]["Since"]) == ("2%", "")


def test_a_servers_link_names_who_fails_at_it_by_kind_and_error(visit):
    shown = visit("/d/whystop-fleet?var-server=llm.test")
    [who], [errors] = (rows(shown, title) for title in ("Who is failing", "Errors"))
    assert (who["Service"], who["Kind"], who["Now"]) == ("bot", "failed", "100%")
    assert (errors["Service"], errors["Server"], errors["Error"]) == ("bot", "llm.test", "429")


def test_a_gateways_caller_has_its_own_dashboard(visit):
    shown = visit("/d/whystop-service?var-job=bot")
    assert "llm.test: failed 429" in lines(shown, "Outcomes by server")
    assert all(shown["panels"]["Tokens generated"]["series"])
    assert parameters(shown["links"]["Suspect traces"])["service"] == "relay"


def test_a_service_link_chooses_that_service_in_that_environment(seen):
    shown = seen["whystop-service"]
    assert shown["options"]["environment"] == ["production", "staging"]
    assert (shown["options"]["origin"], shown["options"]["model"]) == ([ORIGIN], [MODEL])
    assert sorted(row["Limit"] for row in rows(shown, "Limits and stops in use")) == ["512", "64"]


@pytest.mark.parametrize("chosen", [{"var-environment": "staging"}, {"var-origin": "shop.other"}])
def test_a_filter_leaves_the_rest_out(visit, chosen):
    shown = visit(f"/d/whystop-fleet?{urlencode(chosen)}")
    assert {row["environment"] for row in rows(shown, "Who is failing")} == {"staging"}


def test_a_pages_link_opens_its_workload_beside_the_threshold(filled, visit):
    alerts = until(lambda: prometheus(filled, "alerts")["alerts"])
    [page] = [one for one in alerts if one["labels"]["alertname"] == "WhystopTruncationSpike"]
    shown = visit(page["annotations"]["dashboard_url"])
    drawn = lines(shown, "Truncated share")
    now, usually, line = (
        drawn[f"{start}default {ORIGIN} on {MODEL}"] for start in ("", "usually, ", "threshold, ")
    )
    assert len(drawn) == 3
    assert usually["values"][-1] < line["values"][-1] < max(now["values"]) == pytest.approx(0.25)
    assert (line["colour"], now["colour"]) == ("red", None)
    assert lines(shown, "Counts and the least count")["least count"]["values"][-1] == 30


def test_the_deploy_and_the_alert_are_annotations(seen):
    for shown in seen.values():
        [deploy] = shown["annotations"]["Deploys"]
        assert (deploy["title"], deploy["tags"]) == (f"{JOB} 2", ["production"])
        assert time.time() - deploy["time"] / 1000 > 60 * (INCIDENT_MINUTES - 3)
        assert f"WhystopTruncationSpike {JOB}" in [one["title"] for one in shown["annotations"]["Alerts"]]


def test_a_deploy_is_marked_over_a_week(visit):
    [deploy] = visit("/d/whystop-fleet?from=now-7d&to=now")["annotations"]["Deploys"]
    assert deploy["title"] == f"{JOB} 2"


def test_a_click_searches_jaeger_in_the_time_range(seen):
    shown = seen["whystop-service"]
    clicks = {
        '{"whystop.cause":"max_tokens"}': lines(shown, "Causes")["max_tokens"]["links"][0][0],
        '{"whystop.finding.stop_missed":"true"}': lines(shown, "Findings")["stop_missed"]["links"][0][0],
        '{"whystop.outcome":"truncated"}': shown["links"]["Truncated traces"],
    }
    for tags, url in clicks.items():
        asked = parameters(url)
        assert url.startswith("http://localhost:16686/search?")
        assert (asked["service"], asked["tags"]) == ("check out", tags)
        assert int(asked["end"]) - int(asked["start"]) == pytest.approx(6 * 3600e6, rel=0.01)


def test_with_tempo_a_click_explores_its_data_source(visit):
    dashboards = {"whystop-service": service.dashboard(Site(traces="tempo", tempo_datasource="t1"))}
    shown = visit(f"/d/whystop-service?{urlencode({'var-job': JOB})}", dashboards)
    [pane] = json.loads(parameters(lines(shown, "Causes")["max_tokens"]["links"][0][0])["panes"]).values()
    assert pane["datasource"] == "t1"
    assert (
        pane["queries"][0]["query"]
        == '{resource.service.name = "check out" && span.whystop.cause = "max_tokens"}'
    )
    assert int(pane["range"]["from"]) < int(pane["range"]["to"])
