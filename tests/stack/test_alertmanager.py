"""The shipped routes, inhibitions and receivers, in the real Alertmanager."""

import json
import shutil

import pytest
import yaml

from stack.paths import CONFIG
from tests.stack.queries import get, post, until
from tests.support.scripted import ScriptedServer, whole

ANNOTATIONS = {
    "summary": "shop <!channel>: replies are being truncated",
    "description": "25% now, usually 2%.",
    "settings": 'Now: limit 64, stops ["<|end|>", "&"].',
    "command": "whystop report --service='shop'",
    "dashboard_url": "http://localhost:3000/d/whystop-service?var-job=shop&var-model=m",
    "traces_url": "http://localhost:16686/search?service=shop",
    "runbook_url": "http://localhost:9090/user/WhystopTruncationSpike.md",
}


def alert(name, job="shop", severity="page", model="m", workload="default", **more):
    labels = {
        "job": job,
        "gen_ai_request_model": model,
        "whystop_workload": workload,
        "signal": "any",
        **more,
    }
    labels = {"alertname": f"Whystop{name}", "severity": severity, **labels}
    return {"labels": {name: value for name, value in labels.items() if value}, "annotations": ANNOTATIONS}


def test_the_alert_that_says_most_inhibits_the_other_symptoms(backends):
    def follows(what, name, **labels):
        return alert(name, whystop_follows=what, **labels)

    shared = {"job": None, "model": None, "workload": None, "signal": None, "server_address": "llm"}
    heard = [
        alert("ProviderFailing", **shared),
        alert("ProviderFailing", **shared, team="search"),
        follows("shared", "CallsFailing", job="a", environment="staging"),
        alert("TruncationSpike"),
        alert("TruncationChronic", severity="ticket"),
        alert("CallsFailing", job="routes", whystop_origin="GET /silenced"),
        follows("route", "StreamsCut", job="routes", whystop_origin="GET /other"),
        alert("CancellationSpike", job="demoted", severity="ticket"),
        follows("route", "CallsFailing", job="demoted"),
        alert("StopSequenceShift", job="alone", severity="ticket", model=None, signal=None),
        alert("CollectorDown", job="whystop", model=None, workload=None),
    ]
    inhibited = [
        *(follows("shared", "CallsFailing", job=job) for job in "abc"),
        follows("route", "OutputCollapse", job="a"),
        follows("shared", "StreamsCut", job="d", team="search"),
        follows("route", "RepetitionLoops"),
        follows("workload", "TruncationSpike", whystop_origin="GET /1"),
        follows("route", "StreamsCut", job="routes", whystop_origin="GET /silenced"),
        alert("HeadroomLow", severity="ticket"),
        alert("StopSequenceShift", severity="ticket", model=None, signal=None),
        alert("TelemetryStopped", severity="ticket", model=None, workload=None),
    ]
    backends.start("alertmanager")
    url = f"{backends.url('ALERTMANAGER_PORT')}/api/v2/alerts"
    post(url, heard + inhibited)

    def settled():
        active = [one["labels"] for one in get(url, inhibited="false")]
        assert sorted(map(sorted, map(dict.items, active))) == sorted(
            sorted(one["labels"].items()) for one in heard
        )
        return True

    until(settled, 30)
    assert len(get(url)) == len(heard + inhibited)


@pytest.fixture
def deliver(backends, tmp_path):
    """Chooses a receiver as a user does, and returns what it sends. Only its address and the wait differ."""

    def to(receiver, secret, *sent, **annotations):
        with ScriptedServer(whole({"ok": True})) as server:
            config = yaml.safe_load((CONFIG / "alertmanager.yaml").read_text())
            config["global"] = {"pagerduty_url": server.url}
            config["route"]["routes"][0].update(receiver=receiver, group_wait="1s")
            backends.alertmanager_config = tmp_path / "alertmanager.yaml"
            backends.alertmanager_config.write_text(yaml.safe_dump(config))
            shutil.copy(CONFIG / "notifications.tmpl", tmp_path)
            (tmp_path / "secrets").mkdir()
            (tmp_path / "secrets" / secret).write_text(f"{server.url}\n")
            backends.start("alertmanager")
            sent = sent or [alert("TruncationSpike") | {"annotations": ANNOTATIONS | annotations}]
            post(f"{backends.url('ALERTMANAGER_PORT')}/api/v2/alerts", sent)
            return json.loads(until(lambda: server.received, 30)[0].body)

    return to


def test_slack_gets_the_links_and_users_text_stays_text(deliver):
    [message] = deliver("slack", "slack_url")["attachments"]
    assert message["title"] == "shop &lt;!channel&gt;: replies are being truncated"
    assert message["text"].strip().splitlines() == [
        "25% now, usually 2%.",
        'Now: limit 64, stops ["&lt;|end|&gt;", "&amp;"].',
        "whystop report --service='shop'",
        "<{dashboard_url}|Dashboard> · <{traces_url}|Traces> · <{runbook_url}|Runbook>".format(**ANNOTATIONS),
    ]


def test_a_shared_fault_is_one_message_that_says_it_once(deliver):
    each = (alert("ProviderFailing", job=None, server_address="llm", team=team) for team in "abc")
    [message] = deliver("slack", "slack_url", *each)["attachments"]
    assert message["text"].count(ANNOTATIONS["description"]) == 1


def test_pagerduty_gets_the_summary_details_and_links(deliver):
    event = deliver("pagerduty", "pagerduty_key")
    assert event["payload"]["summary"] == ANNOTATIONS["summary"]
    assert ANNOTATIONS["settings"] in event["payload"]["custom_details"]["firing"]
    links = [ANNOTATIONS[f"{name}_url"] for name in ("dashboard", "traces", "runbook")]
    assert [link["href"] for link in event["links"]] == links


def test_pagerdutys_details_stay_text_where_they_would_parse_as_yaml(deliver):
    lines = {"summary": "shop: cut", "description": "Service shop: 25% # of all", "settings": "Now: [64]"}
    details = deliver("pagerduty", "pagerduty_key", **lines)["payload"]["custom_details"]["firing"]
    assert details.strip().splitlines() == ["1 firing", "", *lines.values(), ANNOTATIONS["command"]]
