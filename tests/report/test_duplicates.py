import random
from functools import partial

import pytest

from tests.report import spans
from tests.report.peer_spans import CHAT, REASONS, TRUTH, endings
from tests.report.record_peers import PEERS, RECORDING
from tests.report.spans import causes, ending, line, report_of, span
from whystop.report import document
from whystop.report.loading import load


def test_each_call_counts_once_beside_real_peers():
    report = document.build(load([str(RECORDING)]))
    assert endings(report) == {(peer, model): {TRUTH[model]: 1} for peer in PEERS for model in TRUTH}
    assert (report["calls_from_other_instrumentations"], report["duplicate_spans"]) == (0, 42)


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


@pytest.mark.parametrize("attributes", [ending(), CHAT], ids=["whystop's", "another's"])
def test_the_same_span_in_two_files_counts_once(tmp_path, attributes):
    twice, one_id = line(span(attributes)), {"spanId": "01"}
    first = spans.write(tmp_path / "first", twice, line(span(attributes, **one_id)))
    second = spans.write(tmp_path / "second", twice, line(span(attributes, **one_id)))
    report = document.build(load([str(first), str(second)]))
    assert (report["calls"], report["duplicate_spans"]) == (3, 1)
