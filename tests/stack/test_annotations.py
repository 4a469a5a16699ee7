"""What every alert says, as a real Prometheus words it some minutes into the stories' incidents."""

import json
import re
import time
from datetime import datetime
from urllib.parse import parse_qs, urlsplit

import pytest

from stack.backends import Backends, free_ports
from tests.stack.queries import prometheus, until
from tests.stack.replay import backfill, groups_of, use_rules
from tests.stack.stories import CASES, ODD_NAME, PAST
from whystop.deploy.site import Site

NAMES = {rule["alert"] for group in groups_of() for rule in group["rules"] if "alert" in rule}
INTO = 35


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
            found = prometheus(backends, "alerts")["alerts"]
            assert {alert["labels"]["alertname"] for alert in found} == names
            return found

        return until(all_of_them)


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
    ("name", "job", "description", "tag"),
    [
        (
            "TruncationSpike",
            "from-zero",
            "75 of 500 generations (15%) were truncated in the last 5 minutes, usually 0%. Since about ",
            ("whystop.outcome", "truncated"),
        ),
        (
            "TruncationSpike",
            "small-origin",
            "default, origin agent Triage: ",
            ("whystop.origin", "agent Triage"),
        ),
        (
            "TruncationSpike",
            "named",
            "Mostly by max_tokens. Mostly from task digest.",
            ("whystop.workload", "summaries"),
        ),
        (
            "TruncationChronic",
            "always-high",
            "3600 of 12000 generations (30%) were truncated in the last 2 hours, usually 30%.",
            ("whystop.outcome", "truncated"),
        ),
        ("TruncationSpike", "broken-at-birth", "with no past to compare.", ("whystop.outcome", "truncated")),
        ("StreamsCut", "cut-a", "(30%) had their stream cut", ("whystop.cause", "stream_cut")),
        (
            "CancellationSpike",
            "timeouts",
            "(20%) were cancelled by client_timeout",
            ("whystop.cancellation.source", "client_timeout"),
        ),
        (
            "StopSequenceAnomaly",
            "stop_missed",
            "Findings: stop_missed.",
            ("whystop.finding.stop_missed", "true"),
        ),
        (
            "StopSequenceChronic",
            "steady-findings",
            "(20%) had the finding stop_missed",
            ("whystop.finding.stop_missed", "true"),
        ),
        ("StopSequenceShift", "stop-surge", "(60%) ended at a stop", ("whystop.cause", "stop_sequence")),
        ("StopSequenceShift", "stop-changed", "sends a set of stops", ("whystop.outcome", "complete")),
        ("RepetitionLoops", "loops", "(20%) ended in a loop", ("whystop.finding.repetition_loop", "true")),
        ("RepetitionLoops", "loops-broken", "(20%) ended in a loop", ("whystop.cause", "repetition")),
        (
            "OutputCollapse",
            "collapsed",
            "usually 0%. They average 27 tokens, usually 208.",
            ("whystop.outcome", "complete"),
        ),
        ("HeadroomLow", "creeping", "(10%) ended near the limit", ("whystop.finding.low_headroom", "true")),
        ("UnknownCauses", "unknown", "(30%) ended for an unknown reason", ("whystop.outcome", "unknown")),
        (
            "RpcCancellationSpike",
            "rpc",
            "calls to search: 900 of 3000 RPCs (30%) were cancelled in the last 5 minutes, usually 2%.",
            ("whystop.suspect", "true"),
        ),
    ],
)
def test_an_alert_gives_its_figures_and_searches_for_its_own_traces(alerts, name, job, description, tag):
    says = said(alerts, name, job=job)
    assert says["description"].startswith(f"Service {job}, ")
    assert description in says["description"]
    search = query_of(says["traces_url"])
    assert search["service"] == job
    assert tag in json.loads(search["tags"]).items()


@pytest.mark.parametrize(
    ("name", "job", "settings"),
    [
        ("StopSequenceShift", "stop-changed", 'Changed: stops ["DONE"] (was ["END"]).'),
        ("TruncationSpike", "mended", "Changed: limit 64 (was 512)."),
        ("TruncationSpike", "bad-deploy", "Changed: version 2 (was 1)."),
        (
            "TruncationSpike",
            "from-zero",
            "No limit, stop, model or version is known to be new. In use: limit 512, stops [].",
        ),
    ],
)
def test_what_changed_is_spelled_out(alerts, name, job, settings):
    assert said(alerts, name, job=job)["settings"] == settings


def test_links_span_the_incident(alerts):
    [alert] = [
        one for one in alerts if one["labels"].get("job") == "mended" and one["labels"]["severity"] == "page"
    ]
    now = datetime.fromisoformat(alert["activeAt"][:19] + "+00:00").timestamp()
    dashboard, traces = (query_of(alert["annotations"][link]) for link in ("dashboard_url", "traces_url"))
    assert (traces["start"], traces["end"]) == (dashboard["from"] + "000", dashboard["to"] + "000")
    # From half an hour before it began, to an hour from now.
    assert int(dashboard["from"]) / 1000 == pytest.approx(now - 60 * (INTO + 30), abs=300)
    assert int(dashboard["to"]) / 1000 == pytest.approx(now + 3600, abs=300)


def test_kept_labels_are_named_and_linked(alerts):
    says = said(alerts, "TruncationSpike", job="twin")
    assert says["description"].startswith("Service twin, environment live, model twin-model")
    assert "usually 2%" in says["description"]
    assert query_of(says["dashboard_url"])["var-environment"] == "live"


def test_the_fleet_page_lists_its_services(alerts):
    says = said(alerts, "FleetTruncation", gen_ai_request_model="shared")
    assert says["summary"] == "shared: replies are being truncated in 3 services"
    for name in "abc":
        assert f"Service fleet-{name}, workload default: 125 of 500 generations (25%)" in says["description"]
        assert f"Changed in fleet-{name}: limit 64 (was 512)." in says["settings"]
    assert query_of(says["traces_url"])["service"].startswith("fleet-")


def test_names_stay_text_in_queries_and_links(alerts):
    says = said(alerts, "TruncationSpike", job=ODD_NAME)
    assert f"workload {ODD_NAME}: 125 of 500" in says["description"]
    assert "Mostly by max_tokens." in says["description"]
    dashboard = query_of(says["dashboard_url"])
    assert {dashboard[f"var-{name}"] for name in ("job", "model", "workload")} == {ODD_NAME}
    assert json.loads(query_of(says["traces_url"])["tags"])["whystop.workload"] == ODD_NAME


def test_a_site_with_tempo_links_to_grafana(tmp_path):
    site = Site(grafana_url="http://grafana.test", traces="tempo", tempo_datasource="t 1", labels=())
    cases = [case for case in CASES if case.about.get("job") in (ODD_NAME, "loops")]
    names = {"WhystopTruncationSpike", "WhystopTruncationChronic", "WhystopRepetitionLoops"}
    alerts = worded(tmp_path, cases, site, names)

    def search(name):
        url = said(alerts, name)["traces_url"]
        assert url.startswith("http://grafana.test/explore?")
        [pane] = json.loads(query_of(url)["panes"]).values()
        assert int(pane["range"]["from"]) < 1000 * (time.time() - 60 * INTO) < int(pane["range"]["to"])
        [query] = pane["queries"]
        assert query["datasource"] == {"type": "tempo", "uid": "t 1"}
        return query["query"]

    odd = json.dumps(ODD_NAME, ensure_ascii=False)
    assert search("TruncationSpike") == (
        f'{{resource.service.name={odd} && span.whystop.outcome="truncated"'
        f" && span.gen_ai.request.model={odd} && span.whystop.workload={odd}}}"
    )
    assert " && span.whystop.finding.repetition_loop=true && " in search("RepetitionLoops")
