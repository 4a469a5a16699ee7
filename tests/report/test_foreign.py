"""Other instrumentations' spans, and calls that two spans describe.

The recording holds six real instrumentations beside whystop, as a real Collector wrote them: see
record_peers.py.
"""

import gzip
import json
import random
from functools import partial

import anthropic
import pytest
from google.protobuf import json_format
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

from tests.report import spans
from tests.report.record_peers import PEERS, RECORDING
from tests.report.spans import causes, ending, line, report_of, span
from tests.support.captured import Captured
from tests.support.scripted import whole
from whystop.report import document
from whystop.report.loading import load

TRUTH = {
    "ends": "end_of_turn",
    "cut": "max_tokens",
    "tool": "tool_call",
    "filtered": "content_filter",
    "refused": "error",
    "slow": "cancelled",
    "cut-stream": "max_tokens",
}
CHAT = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m"}
REASONS = "gen_ai.response.finish_reasons"


def endings(report):
    return {(group["service"], group["model"]): causes(group) for group in report["groups"]}


def test_each_call_counts_once_beside_real_peers():
    report = document.build(load([str(RECORDING)]))
    assert endings(report) == {(peer, model): {TRUTH[model]: 1} for peer in PEERS for model in TRUTH}
    assert (report["calls_from_other_instrumentations"], report["duplicate_spans"]) == (0, 42)


def test_real_peers_alone(tmp_path):
    requests = [json.loads(text) for text in gzip.decompress(RECORDING.read_bytes()).splitlines()]
    for resource in (resource for request in requests for resource in request["resourceSpans"]):
        resource["scopeSpans"] = [s for s in resource["scopeSpans"] if s["scope"]["name"] != "whystop"]
    report = report_of(tmp_path, *(json.dumps(request) + "\n" for request in requests))
    expected = {(peer, model): {TRUTH[model]: 1} for peer in PEERS for model in TRUTH}
    assert endings(report) == expected
    assert report["calls_from_other_instrumentations"] == 42
    assert report["cancellation_sources"] == [{"source": "client_timeout", "count": 6, "share": 1 / 7}]
    assert "PRIVATE" in json.dumps(requests)
    assert "PRIVATE" not in json.dumps(report)
    assert "Overloaded" not in json.dumps(report)


@pytest.mark.parametrize("beside_whystop", [False, True])
def test_the_anthropic_sdks_own_span(tmp_path, server, monkeypatch, beside_whystop):
    captured = Captured().instrument() if beside_whystop else Captured()
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", captured.tracer_provider)
    usage = {"input_tokens": 1, "output_tokens": 5}
    server.will_send(whole({"id": "msg_1", "content": [], "stop_reason": "refusal", "usage": usage}))
    with anthropic.Anthropic(base_url=server.url, api_key="key") as client:
        client.messages.create(model="m", max_tokens=5, messages=[])
    request = json_format.MessageToDict(encode_spans(captured.exporter.get_finished_spans()))
    report = report_of(tmp_path, json.dumps(request))
    assert (causes(report), report["duplicate_spans"]) == ({"refusal": 1}, beside_whystop)


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({REASONS: ["length"]}, {"max_tokens": 1}),
        (
            {REASONS: ["length"], "gen_ai.request.max_tokens": 9, "gen_ai.usage.output_tokens": 4},
            {"server_limit": 1},
        ),
        ({REASONS: ["stop"], "gen_ai.request.stop_sequences": ["END"]}, {"end_or_stop": 1}),
        ({REASONS: ["end_turn"], "gen_ai.request.stop_sequences": ["END"]}, {"end_or_stop": 1}),
        (
            {REASONS: ["stop", "stop"], "gen_ai.request.max_tokens": 9, "gen_ai.usage.output_tokens": 9},
            {"end_of_turn": 2},
        ),
        ({REASONS: ["SAFETY"], "gen_ai.operation.name": "generate_content"}, {"content_filter": 1}),
        ({REASONS: ["tool-calls"], "gen_ai.operation.name": None}, {"tool_call": 1}),
        ({"gen_ai.completion.0.finish_reason": "length"}, {"max_tokens": 1}),
        ({"gen_ai.output.messages": '[{"finish_reason": "refusal"}]'}, {"refusal": 1}),
        ({"gen_ai.output.messages": '[{"parts": "cut by a length lim'}, {"unknown": 1}),
        ({"error.type": "context_length_exceeded"}, {"prompt_too_long": 1}),
        ({"error.type": "asyncio.exceptions.CancelledError"}, {"cancelled": 1}),
        ({REASONS: ["stop", "tool_calls"]}, {"tool_call": 1}),
        ({REASONS: ["tool_calls", "length"], "openai.api.type": "responses"}, {"max_tokens": 1}),
        (
            {REASONS: ["stop", "tool_calls"], "gen_ai.request.choice.count": 2},
            {"end_of_turn": 1, "tool_call": 1},
        ),
        ({}, {"unknown": 1}),
        ({"gen_ai.operation.name": None}, {}),
        ({REASONS: ["stop"], "gen_ai.operation.name": "invoke_agent"}, {}),
    ],
)
def test_other_spellings(tmp_path, attributes, expected):
    report = report_of(tmp_path, {**CHAT, **attributes})
    assert causes(report) == expected
    assert "None" not in str([problem["summary"] for problem in report["problems"]])


@pytest.mark.parametrize("seed", range(4))
def test_nested_spans_count_once_in_any_order(tmp_path, seed):
    other, span = {**CHAT, REASONS: ["stop"]}, partial(spans.span, traceId="ab" * 16)
    lines = [
        line(span(other, spanId="01"), scope="framework"),
        line(span(other, spanId="02", parentSpanId="01"), scope="peer"),
        line(span(ending("max_tokens"), spanId="03", parentSpanId="02")),
        line(span(other, spanId="04", parentSpanId="03"), scope="sdk"),
        line(span(other, spanId="05"), scope="framework"),
        line(span({**CHAT, REASONS: ["tool_calls"]}, spanId="06", parentSpanId="05"), scope="peer"),
    ]
    random.Random(seed).shuffle(lines)
    assert causes(report_of(tmp_path, *lines)) == {"max_tokens": 1, "tool_call": 1}


def test_a_response_id_joins_only_different_instrumentations_at_one_time(tmp_path):
    other = {**CHAT, REASONS: ["stop"], "gen_ai.response.id": "repeated"}
    report = report_of(
        tmp_path,
        line(span(other, 0.99), span(other, 60), span(other, 60.1), scope="peer"),
        line(span(other, 60), span(other, 60.1), scope="second peer"),
        line(span(ending("max_tokens", gen_ai__response__id="repeated"), 1.01)),
    )
    assert causes(report) == {"end_of_turn": 2, "max_tokens": 1}


def test_more_spans_than_wait_in_memory(tmp_path):
    many = [span({**CHAT, REASONS: ["stop"]}) for _ in range(30_000)]
    lines = [line(*many[start : start + 500], scope="peer") for start in range(0, 30_000, 500)]
    assert causes(report_of(tmp_path, *lines)) == {"end_of_turn": 30_000}


def test_a_span_that_the_collector_gave_a_cause_is_still_another_instrumentations(tmp_path):
    derived = {**CHAT, REASONS: ["length"], "whystop.cause": "max_tokens", "whystop.derived": True}
    outer, alone = span(derived), span(derived)
    inner = span(ending("max_tokens"), traceId=outer["traceId"], parentSpanId=outer["spanId"])
    report = report_of(tmp_path, line(outer, alone, scope="peer"), line(inner))
    assert (report["calls"], report["calls_from_other_instrumentations"]) == (2, 1)


@pytest.mark.parametrize("attributes", [ending(), CHAT], ids=["whystop's", "another's"])
def test_the_same_span_in_two_files_counts_once(tmp_path, attributes):
    twice, one_id = line(span(attributes)), {"spanId": "01"}
    first = spans.write(tmp_path / "first", twice, line(span(attributes, **one_id)))
    second = spans.write(tmp_path / "second", twice, line(span(attributes, **one_id)))
    report = document.build(load([str(first), str(second)]))
    assert (report["calls"], report["duplicate_spans"]) == (3, 1)
