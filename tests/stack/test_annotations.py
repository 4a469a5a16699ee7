"""What every alert says, as a real Prometheus words it some minutes into the stories' incidents."""

import json
import os
import re
import shlex
import sys
import time
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from stack.backends import Backends, free_ports
from tests.stack.otlp_json import export, span
from tests.stack.queries import prometheus, until
from tests.stack.replay import backfill, groups_of, use_rules
from tests.stack.stories import CASES, ODD_NAME, PAST
from tests.support.programs import run
from tests.support.scripted import ScriptedServer, whole
from whystop.deploy.dashboards import fleet, service
from whystop.deploy.site import Site

NAMES = {rule["alert"] for group in groups_of() for rule in group["rules"] if "alert" in rule}
INTO = 38
AT = r" at (\d\d):(\d\d)Z"


def worded(directory, cases, site, names):
    """Pending ones too, which have their annotations already.

    The past is backfilled, so only the alerts are left for the server to evaluate, which it does at once.
    """
    series = {labels: values[: PAST + INTO] for case in cases for labels, values in case.series.items()}
    groups = groups_of(site)
    alerting = [
        {**group, "interval": "2s", "rules": [rule for rule in group["rules"] if "alert" in rule]}
        for group in groups
    ]
    with Backends(directory, free_ports()) as backends:
        backfill(backends, series, int(time.time()), groups)
        use_rules(backends, alerting)
        backends.start("prometheus")

        def all_of_them():
            loaded = prometheus(backends, "rules")["groups"]
            assert {rule["health"] for group in loaded for rule in group["rules"]} == {"ok"}
            found = prometheus(backends, "alerts")["alerts"]
            assert {alert["labels"]["alertname"] for alert in found} == names
            return found

        return until(all_of_them, 280)


@pytest.fixture(scope="module")
def alerts(tmp_path_factory):
    return worded(tmp_path_factory.mktemp("annotations"), CASES, Site(), NAMES)


def said(alerts, name, **labels):
    wanted = {"alertname": f"Whystop{name}", **labels}
    [alert] = [alert for alert in alerts if wanted.items() <= alert["labels"].items()]
    return alert["annotations"]


def query_of(url):
    return {name: value for name, [value] in parse_qs(urlsplit(url).query).items()}


def test_every_template_expands_cleanly(alerts):
    for alert in alerts:
        for name, text in alert["annotations"].items():
            assert not re.search(r"error expanding|<no value>|%!|NaN|  |\n|^ | $| [,.]", text), (name, text)
            assert not name.endswith("_url") or re.fullmatch(r"http://localhost:\d+/[\w/.?&=%+~-]+", text)


@pytest.mark.parametrize(
    ("name", "job", "summary", "description", "outcome"),
    [
        (
            "TruncationSpike",
            "from-zero",
            "(max_tokens): 30% on from-zero-model",
            "m, usually under 1%.",
            "truncated",
        ),
        ("TruncationSpike", "from-zero", "(max_tokens)", ": 30% of calls in the last ", "truncated"),
        ("TruncationSpike", "small-origin", "(max_tokens)", "default, origin agent Triage: 25%", "truncated"),
        ("TruncationSpike", "canary", "(max_tokens)", "version 2: 100% of calls", "truncated"),
        ("TruncationSpike", "newborn", "(max_tokens)", "with no baseline.", "truncated"),
        (
            "CallsFailing",
            "outage",
            "calls are failing (500): 100% on outage-model",
            "100% of calls",
            "failed",
        ),
        ("CallsFailing", "rate-limited", "calls are failing (429): 40% on", "40% of calls", "failed"),
        (
            "CallsFailing",
            "three-kinds-100",
            "(500): 20%",
            "With it: 20% stream_cut, 20% timed_out.",
            "failed",
        ),
        ("BadEndingsRising", "adds-up", "in several ways: 48% on", "12% timed_out, 12% unusable.", None),
        ("CallsRejected", "refusal", "(refusal)", "50% of calls", None),
        ("OutputUnusable", "broken_json", "(broken_json)", "50% of calls", None),
        ("StreamsCut", "cut-a", "streams are being cut: 30%", "30% of calls", "failed"),
        ("CancellationSpike", "timeouts", "timing out (client_timeout)", "20% of calls", "cancelled"),
        ("StopSequenceAnomaly", "stop_missed", "misfiring (stop_missed)", "20% of calls", None),
        (
            "StopSequenceShift",
            "stop-surge",
            "end at a stop",
            "60% of replies end at a stop, usually 10%.",
            "complete",
        ),
        ("RepetitionLoops", "loops", "(repetition_loop)", "20% of calls", None),
        (
            "OutputCollapse",
            "new-model",
            "after a change",
            "27 tokens in the mean reply, usually 208.",
            "complete",
        ),
    ],
)
def test_a_page_gives_its_figures_and_searches_for_its_own_traces(
    alerts, name, job, summary, description, outcome
):
    says = said(alerts, name, job=job, severity="page")
    assert says["summary"].startswith(f"{job}: ")
    assert summary in says["summary"]
    assert description in says["description"]
    search = query_of(says["traces_url"])
    assert search["service"] == job
    tag = ("whystop.outcome", outcome) if outcome else ("whystop.suspect", "true")
    assert tag in json.loads(search["tags"]).items()


@pytest.mark.parametrize(
    ("name", "job", "description"),
    [
        ("TruncationChronic", "always-high", "30% of calls in the last"),
        ("BadEndingsChronic", "newborn-errors", "35% of calls in the last"),
        ("HeadroomLow", "creeping", "12% of calls"),
        ("BadEndingsRising", "small-rise", "10% of calls in the last"),
        ("RpcCancellationSpike", "rpc", "Peer search: 30% of calls in the last"),
        ("OutputCollapse", "just-shorter", "usually 208."),
    ],
)
def test_a_ticket_gives_its_figures(alerts, name, job, description):
    assert description in said(alerts, name, job=job)["description"]


@pytest.mark.parametrize(
    ("name", "job", "settings"),
    [
        ("StopSequenceShift", "stop-changed", 'Changed: stops ["DONE"] (was ["END"])'),
        ("TruncationSpike", "mended", "Changed: limit 64 (was 512)"),
        ("TruncationSpike", "renamed", "Changed: version 2 (was 1)"),
        ("OutputCollapse", "moved-alias", "Changed: served model m-02 (was m-01)"),
        ("TruncationSpike", "from-zero", ""),
    ],
)
def test_what_changed_is_spelled_out_and_nothing_is_said_otherwise(alerts, name, job, settings):
    assert re.sub(AT, "", said(alerts, name, job=job).get("settings", "")) == settings


def test_of_many_deploys_only_those_next_to_the_onset_are_given_with_their_times(alerts):
    changed = said(alerts, "CallsFailing", job="deploys-often")["settings"]
    assert re.sub(AT, "", changed) == "Changed: version 11; version 12"
    before, last = (60 * int(hour) + int(minute) for hour, minute in re.findall(AT, changed))
    assert (last - before) % 1440 == 10
    assert (time.time() // 60 - last) % 1440 == pytest.approx(INTO, abs=10)


def test_links_span_the_incident(alerts):
    says = said(alerts, "TruncationSpike", job="mended")
    dashboard, traces = (query_of(says[link]) for link in ("dashboard_url", "traces_url"))
    assert (traces["start"], dashboard["to"]) == (dashboard["from"] + "000", "now")
    assert int(dashboard["from"]) / 1000 == pytest.approx(time.time() - 60 * (INTO + 60), abs=900)
    assert int(traces["end"]) / 1e6 == pytest.approx(time.time() + 3600, abs=900)
    assert dashboard["var-datasource"] == "prometheus"


def test_the_environment_is_named_and_kept_in_both_links(alerts):
    says = said(alerts, "TruncationSpike", job="twin", environment="live")
    assert says["summary"].startswith("twin (live): ")
    assert "usually 2%" in says["description"]
    assert query_of(says["dashboard_url"])["var-environment"] == "live"
    assert json.loads(query_of(says["traces_url"])["tags"])["deployment.environment.name"] == "live"


def test_a_shared_page_gives_the_error_and_each_services_share_and_model(alerts):
    says = said(alerts, "FleetTruncation", gen_ai_request_model="shared")
    assert says["summary"] == "shared: replies are being truncated (max_tokens) in several services"
    assert says["description"] == "; ".join(f"fleet-{name}: 25% truncated on shared" for name in "abc")
    assert query_of(says["traces_url"])["service"].startswith("fleet-")
    says = said(alerts, "ProviderFailing", server_address="*.east.cloud.test")
    assert says["summary"] == "*.east.cloud.test: calls are failing (503) in several services"
    assert says["description"].startswith("region-a: 100% failed on region-a-model; region-b: ")
    assert "var-server" not in query_of(says["dashboard_url"])
    says = said(alerts, "ProviderFailing", gen_ai_request_model="breaks-json")
    assert says["summary"] == "breaks-json: replies cannot be used (broken_json) in several services"
    says = said(alerts, "ProviderFailing", gen_ai_request_model="updated")
    assert says["summary"] == "updated: replies are far shorter after a change in several services"
    assert says["description"].startswith("updated-0: short on updated; updated-1: ")


def test_every_links_variables_exist(alerts):
    boards = {
        one["uid"]: one["templating"]["list"] for one in (fleet.dashboard(Site()), service.dashboard(Site()))
    }
    used = set()
    for alert in alerts:
        url = alert["annotations"]["dashboard_url"]
        names = {name.removeprefix("var-") for name in query_of(url) if name.startswith("var-")}
        assert names <= {one["name"] for one in boards[urlsplit(url).path.removeprefix("/d/")]}, url
        used |= names
    assert used >= {"job", "environment", "model", "workload", "origin", "server"}


def test_a_callers_page_searches_its_gateways_spans(alerts):
    says = said(alerts, "TruncationSpike", job="caller-0")
    search = query_of(says["traces_url"])
    assert (search["service"], json.loads(search["tags"])["whystop.relayed_for"]) == ("gateway", "caller-0")


def test_names_stay_text_in_queries_links_and_the_command(alerts):
    says = said(alerts, "TruncationSpike", job=ODD_NAME)
    assert f"workload {ODD_NAME}: 25%" in says["description"]
    assert says["summary"].endswith(f"(max_tokens): 25% on {ODD_NAME}")
    dashboard = query_of(says["dashboard_url"])
    assert {dashboard[f"var-{name}"] for name in ("job", "model", "workload")} == {ODD_NAME}
    assert json.loads(query_of(says["traces_url"])["tags"])["whystop.workload"] == ODD_NAME
    assert shlex.split(says["command"])[4] == f"--service={ODD_NAME}"


@pytest.fixture
def grafana():
    """Answers as Tempo's API is documented to, behind Grafana's proxy for data sources."""

    def answer(request):
        if "/search?" in request.path:
            return whole({"traces": [{"traceID": "a1"}, {"traceID": "b2"}]})
        cut = {"gen_ai.operation.name": "chat", "gen_ai.response.finish_reasons": ["length"]}
        return whole({"trace": export("shop", [span("chat", cut)])})

    with ScriptedServer(answer) as server:
        yield server


def test_a_site_with_tempo_links_to_grafana_and_its_command_fetches_through_it(tmp_path, grafana):
    address = f"http://127.0.0.1:{grafana.server_port}"
    site = Site(grafana_url=address, traces="tempo", tempo_datasource="t1", labels=())
    cases = [case for case in CASES if case.about.get("job") in (ODD_NAME, "loops")]
    names = {
        f"Whystop{name}"
        for name in ("TruncationSpike", "TruncationChronic", "RepetitionLoops", "BadEndingsChronic")
    }
    alerts = worded(tmp_path, cases, site, names)

    def search(name):
        url = said(alerts, name)["traces_url"]
        assert url.startswith(f"{address}/explore?")
        [pane] = json.loads(query_of(url)["panes"]).values()
        assert int(pane["range"]["from"]) < 1000 * (time.time() - 60 * INTO)
        [query] = pane["queries"]
        assert query["datasource"] == {"type": "tempo", "uid": "t1"}
        return query["query"]

    odd = json.dumps(ODD_NAME, ensure_ascii=False)
    assert search("TruncationSpike") == (
        f'{{resource.service.name={odd} && span.whystop.outcome="truncated"'
        f" && span.gen_ai.request.model={odd} && span.whystop.workload={odd}}}"
    )
    assert " && span.whystop.suspect=true && " in search("RepetitionLoops")

    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    command = said(alerts, "TruncationSpike")["command"] + " --json"
    report = json.loads(run("sh", "-c", command, PATH=path, GRAFANA_TOKEN="dummy").stdout)
    assert [(one["cause"], one["count"]) for group in report["groups"] for one in group["causes"]] == [
        ("max_tokens", 2)
    ]
    asked, *fetched = grafana.received
    assert query_of(asked.path)["q"].startswith(f"{{resource.service.name={odd} && ")
    assert [one.path for one in fetched] == [
        f"/api/datasources/proxy/uid/t1/api/v2/traces/{one}" for one in ("a1", "b2")
    ]
