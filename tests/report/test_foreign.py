"""Other instrumentations' spans, and calls that two spans describe.

The recording holds six real instrumentations beside whystop, as a real Collector wrote them: see
record_peers.py.
"""

import gzip
import json

import anthropic
import pytest
from google.protobuf import json_format
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

from tests.report.peer_spans import CHAT, REASONS, TRUTH, endings
from tests.report.record_peers import PEERS, RECORDING
from tests.report.spans import causes, ending, line, report_of, span
from tests.support.captured import Captured
from tests.support.scripted import whole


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


def test_a_span_that_the_collector_gave_a_cause_is_still_another_instrumentations(tmp_path):
    derived = {**CHAT, REASONS: ["length"], "whystop.cause": "max_tokens", "whystop.derived": True}
    outer, alone = span(derived), span(derived)
    inner = span(ending("max_tokens"), traceId=outer["traceId"], parentSpanId=outer["spanId"])
    report = report_of(tmp_path, line(outer, alone, scope="peer"), line(inner))
    assert (report["calls"], report["calls_from_other_instrumentations"]) == (2, 1)
