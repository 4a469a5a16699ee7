"""From five incidents to five pages, and none for one user's retries. drill.py stages them."""

import json
import re
import shlex
import time
from urllib.parse import parse_qsl, urlsplit

import pytest

from stack.backends import direct
from tests.stack.drill import RETRIES, SHARED, STREAMERS
from tests.stack.drill_gateway import BROKEN, CALLERS, NAME, SEEN_TWICE
from tests.stack.queries import get, prometheus, search, until, values
from tests.support.programs import run_whystop

GROUP_WAIT = 30
pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def pages(drill):
    """Every notification, once the slowest symptoms have fired and have had their chance to page."""

    def collapsed():
        alerts = get(f"{drill.backends.url('ALERTMANAGER_PORT')}/api/v2/alerts")
        fired = {(one["labels"].get("job"), one["labels"]["alertname"]) for one in alerts}
        return ("support", "WhystopOutputCollapse") in fired and len(drill.notifications()) >= 5

    until(collapsed, 780)
    time.sleep(GROUP_WAIT + 5)
    return drill.notifications()


def page_for(pages, **labels):
    [page] = [page for page in pages if labels.items() <= page["commonLabels"].items()]
    [alert] = page["alerts"]
    return alert["labels"]["alertname"], alert["annotations"]


def changed(says):
    return re.sub(r" at \d\d:\d\dZ", "", says["settings"])


def follow(drill, url):
    return search(drill.backends, **dict(parse_qsl(urlsplit(url).query)))


def test_one_page_for_each_incident_and_none_for_the_healthy_service(pages):
    assert sorted(
        page["groupLabels"].get("job") or page["groupLabels"].get("server_address", "a model")
        for page in pages
    ) == [
        SHARED,
        "billing",
        BROKEN,
        "shop/checkout",
        "support",
    ]
    assert {page["commonLabels"]["severity"] for page in pages} == {"page"}
    assert "healthy" not in json.dumps(pages)


def test_one_users_retries_are_seen_and_do_not_page(drill, pages):
    cut = 'sum(sum_over_time(whystop:generations:1m{job="wiki", whystop_outcome="truncated"}[1h]))'
    assert values(drill.backends, cut)[()] >= RETRIES
    assert values(drill.backends, 'last_over_time(whystop:bad:count{job="wiki", signal="truncated"}[1h])')
    assert not values(drill.backends, 'last_over_time(ALERTS{job="wiki", severity="page"}[1h])')


def test_the_lowered_limit_is_named_and_its_link_finds_the_spans(drill, pages):
    name, says = page_for(pages, job="shop/checkout")
    assert name == "WhystopTruncationSpike"
    assert re.fullmatch(
        r"shop/checkout: replies are being truncated \(max_tokens\): \d+% on gpt-drill", says["summary"]
    )
    assert re.fullmatch(
        r"Model gpt-drill, workload default, origin .*: \d+% of calls in the last \w+, usually 2%\.",
        says["description"],
    )
    assert changed(says) == "Changed: limit 8 (was 100)"
    found = follow(drill, says["traces_url"])
    assert len(found) > 100
    assert {(span["whystop.cause"], span["whystop.token.limit"]) for span in found} == {("max_tokens", 8)}


def test_the_mistaken_stop_is_named(drill, pages):
    name, says = page_for(pages, job="support")
    assert name == "WhystopStopSequenceAnomaly"
    assert changed(says) == r'Changed: stops ["\n"] (was [])'
    assert "end_or_stop" in {span["whystop.cause"] for span in follow(drill, says["traces_url"])}


def test_a_total_outage_of_one_service_pages_and_its_command_gives_the_status_and_code(drill, pages):
    name, says = page_for(pages, job="billing")
    assert name == "WhystopCallsFailing"
    assert says["summary"] == "billing: calls are failing (404): 100% on gpt-retired"
    assert changed(says) == "Changed: model gpt-retired (was gpt-drill)"
    _, *arguments = shlex.split(
        says["command"].replace("http://localhost:16686", drill.backends.url("JAEGER_PORT"))
    )
    assert "(HTTP 404, model_not_found)" in " ".join(run_whystop(*arguments).stdout.split())


def test_the_failing_server_is_named_with_its_services(drill, pages):
    name, says = page_for(pages, server_address=SHARED)
    assert name == "WhystopProviderFailing"
    assert says["summary"] == f"{SHARED}: calls are failing (503) in several services"
    assert re.findall(r"(\w+): \d+% failed on gpt-drill", says["description"]) == list(STREAMERS)
    assert {"error", "stream_cut"} == {span["whystop.cause"] for span in follow(drill, says["traces_url"])}


def test_one_broken_caller_of_a_gateway_pages_under_its_own_name_and_its_link_finds_its_spans(drill, pages):
    name, says = page_for(pages, job=BROKEN)
    assert name == "WhystopTruncationSpike"
    assert {span["whystop.relayed_for"] for span in follow(drill, says["traces_url"])} == {BROKEN}


def test_a_caller_that_runs_whystop_is_not_counted_by_its_gateway_too(drill, pages):
    counted = values(drill.backends, f'whystop:generations:1m{{whystop_reporter="{NAME}"}}', "job")
    assert {job for (job,) in counted} == set(CALLERS) - {SEEN_TWICE}


def test_a_timeout_is_found_by_its_source(drill, pages):
    tags = json.dumps({"whystop.cancellation.source": "client_timeout"})
    [span] = search(drill.backends, service="healthy", tags=tags)
    assert span["whystop.outcome"] == "cancelled"


def test_an_exemplar_leads_to_its_trace(drill, pages):
    query = 'whystop_generations_total{job="shop/checkout", whystop_outcome="truncated"}'
    [series] = prometheus(drill.backends, "query_exemplars", query=query)
    trace = series["exemplars"][0]["labels"]["trace_id"]
    assert {span["whystop.outcome"] for span in search(drill.backends, traceID=trace)} == {"truncated"}


def test_the_runbook_link_is_served(drill, pages):
    path = urlsplit(page_for(pages, job="support")[1]["runbook_url"]).path
    with direct.open(drill.backends.url("PROMETHEUS_PORT") + path) as response:
        assert b"## Mitigation" in response.read()


def test_every_rule_evaluates_and_the_collector_reports_what_its_alerts_read(drill, pages):
    for group in prometheus(drill.backends, "rules")["groups"]:
        # The drill may be over before a quarter-hourly group has had its first turn.
        allowed = {"ok"} if group["interval"] <= 60 else {"ok", "unknown"}
        assert {rule["health"] for rule in group["rules"]} <= allowed, group["name"]
    assert values(drill.backends, "up", "job") == {
        ("whystop",): 1,
        ("whystop-collector",): 1,
        ("prometheus",): 1,
    }
    failures = 'prometheus_rule_evaluation_failures_total{rule_group=~".*;whystop[.].*"}'
    assert values(drill.backends, f"sum({failures})") == {(): 0}
    assert values(drill.backends, "otelcol_exporter_queue_size / otelcol_exporter_queue_capacity")
