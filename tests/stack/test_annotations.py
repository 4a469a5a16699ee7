"""What every alert says, as a real Prometheus words it some minutes into the stories' incidents."""

import json
import re
import time
from urllib.parse import parse_qs, urlsplit

import pytest

from stack.backends import Backends, free_ports
from tests.stack.queries import prometheus, until
from tests.stack.replay import backfill, shipped_rules
from tests.stack.stories import CASES, ODD_NAME, PAST

NAMES = {rule["alert"] for rule in shipped_rules() if "alert" in rule}


@pytest.fixture(scope="module")
def alerts(tmp_path_factory):
    """Pending ones too, which have their annotations already."""
    series = {labels: values[: PAST + 35] for case in CASES for labels, values in case.series.items()}
    with Backends(tmp_path_factory.mktemp("annotations"), free_ports()) as backends:
        backfill(backends, series, int(time.time()))
        backends.start("prometheus")

        def all_of_them():
            found = prometheus(backends, "alerts")["alerts"]
            assert {alert["labels"]["alertname"] for alert in found} == NAMES
            return found

        return until(all_of_them)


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
        ("TruncationSpike", "from-zero", "15% now, usually 0%.", ("whystop.outcome", "truncated")),
        ("TruncationChronic", "always-high", "30% now, usually 30%.", ("whystop.outcome", "truncated")),
        ("StreamsCut", "cut-a", "30% now, usually 0%.", ("whystop.cause", "stream_cut")),
        (
            "CancellationSpike",
            "timeouts",
            "20% now, usually 0%.",
            ("whystop.cancellation.source", "client_timeout"),
        ),
        (
            "StopSequenceAnomaly",
            "stop_missed",
            "Findings: stop_missed.",
            ("whystop.finding.stop_missed", "true"),
        ),
        ("StopSequenceShift", "stop-surge", "60% now, usually 10%.", ("whystop.cause", "stop_sequence")),
        ("StopSequenceShift", "stop-changed", "sends a set of stops", ("whystop.outcome", "complete")),
        ("RepetitionLoops", "loops", "20% now, usually 0%.", ("whystop.finding.repetition_loop", "true")),
        ("RepetitionLoops", "loops-broken", "20% now, usually 0%.", ("whystop.cause", "repetition")),
        (
            "OutputCollapse",
            "collapsed",
            "27 tokens a reply now, usually 208.",
            ("whystop.outcome", "complete"),
        ),
        ("HeadroomLow", "creeping", "12% now", ("whystop.finding.low_headroom", "true")),
        ("UnknownCauses", "unknown", "30% now, usually 0%.", ("whystop.outcome", "unknown")),
        ("RpcCancellationSpike", "rpc", "calls to search: 10% now, usually 2%.", ("whystop.suspect", "true")),
    ],
)
def test_an_alert_gives_its_figures_and_searches_for_its_own_traces(alerts, name, job, description, tag):
    says = said(alerts, name, job=job)
    assert says["description"].startswith(f"Service {job}, ")
    assert description in says["description"]
    search = query_of(says["traces_url"])
    assert search["service"] == job
    assert tag in json.loads(search["tags"]).items()


def test_a_change_of_stops_is_spelled_out(alerts):
    assert said(alerts, "StopSequenceShift", job="stop-changed")["settings"] == (
        'Now: limit 512, stops ["DONE"] on stop-changed-model. '
        'Before: limit 512, stops ["END"] on stop-changed-model.'
    )


def test_the_fleet_page_lists_its_services(alerts):
    says = said(alerts, "FleetTruncation", gen_ai_request_model="shared")
    assert says["summary"] == "shared: replies are being truncated in 3 services"
    for name in "abc":
        assert f"Service fleet-{name}, workload default: 25% now, usually 2%." in says["description"]
        assert f"New in fleet-{name}: limit 64, stops []." in says["settings"]
    assert query_of(says["traces_url"])["service"].startswith("fleet-")


def test_names_stay_text_in_queries_and_links(alerts):
    says = said(alerts, "TruncationSpike", job=ODD_NAME)
    assert f"workload {ODD_NAME}: 25% now, usually 2%." in says["description"]
    assert set(query_of(says["dashboard_url"]).values()) == {ODD_NAME}
    assert json.loads(query_of(says["traces_url"])["tags"])["whystop.workload"] == ODD_NAME
