"""The shipped Collector, between real senders and the real Jaeger and Prometheus."""

import json
from collections import Counter

import pytest

from stack.backends import Backends, free_ports
from tests.formats.test_errors import WORDINGS
from tests.stack.otlp_json import CLIENT, SERVER, export, send, span
from tests.stack.queries import post, prometheus, search, until, values
from tests.stack.traffic import Phase, story
from tests.support.otlp import Receiver
from tests.support.programs import run_python, run_whystop
from tests.support.scripted import ScriptedServer, completion, whole
from whystop.formats.dialects import CLAIMS, ERROR_CODES
from whystop.model.vocabulary import PRECEDENCE

GRPC = {"rpc.system": "grpc", "server.address": "search"}
NEWER = {"rpc.system.name": "grpc", "peer.service": "search"}
RPCS = [
    (CLIENT, {**GRPC, "rpc.grpc.status_code": 4}, "deadline"),
    (CLIENT, {**GRPC, "rpc.grpc.status_code": 1}, "task_cancelled"),
    (CLIENT, {**NEWER, "rpc.response.status_code": "DEADLINE_EXCEEDED"}, "deadline"),
    (CLIENT, {**GRPC, "rpc.connect_rpc.error_code": "canceled"}, "task_cancelled"),
    (SERVER, {**GRPC, "rpc.status_code": "CANCELLED"}, "caller_disconnect"),
    (CLIENT, {**GRPC, "rpc.grpc.status_code": 1, "whystop.cancellation.source": "breaker"}, "breaker"),
    (CLIENT, {**GRPC, "rpc.grpc.status_code": 0}, None),
    (CLIENT, {**GRPC, "rpc.grpc.status_code": 14}, None),
    (CLIENT, GRPC, None),
]

CHAT = {"gen_ai.operation.name": "chat", "gen_ai.system": "openai", "gen_ai.request.model": "m"}
REASONS = "gen_ai.response.finish_reasons"
GENERATIONS = [
    ({**CHAT, REASONS: ["stop"]}, "complete", "end_of_turn"),
    ({**CHAT, REASONS: ["stop"], "gen_ai.request.stop_sequences": ["\n"]}, "complete", "end_or_stop"),
    ({**CHAT, REASONS: ["stop_sequence"]}, "complete", "stop_sequence"),
    ({**CHAT, REASONS: ["tool-calls"]}, "complete", "tool_call"),
    ({**CHAT, REASONS: ["stop", "length"]}, "truncated", "max_tokens"),
    ({**CHAT, REASONS: "MAX_TOKENS"}, "truncated", "max_tokens"),
    ({**CHAT, REASONS: ["length"], "error.type": "LengthFinishReasonError"}, "truncated", "max_tokens"),
    ({"gen_ai.completion.0.finish_reason": "length"}, "truncated", "max_tokens"),
    ({"llm.finish_reason": "length", "llm.model_name": "m"}, "truncated", "max_tokens"),
    ({**CHAT, "anthropic.message.stop_reason": "refusal"}, "filtered", "refusal"),
    ({**CHAT, REASONS: ["model_length"]}, "truncated", "context_window"),
    ({**CHAT, REASONS: ["length", "content_filter"]}, "filtered", "content_filter"),
    ({**CHAT, REASONS: ["pause_turn"]}, "pending", "paused"),
    ({**CHAT, "error.type": "APITimeoutError"}, "cancelled", "cancelled"),
    ({**CHAT, "error.type": "CancelledError", REASONS: ["error"]}, "cancelled", "cancelled"),
    ({**CHAT, "error.type": "500"}, "failed", "error"),
    ({**CHAT, REASONS: ["novel"]}, "unknown", "unknown"),
    (CHAT, "unknown", "unknown"),
    ({"gen_ai.operation.name": "invoke_agent", REASONS: ["length"]}, None, None),
    ({"gen_ai.operation.name": "embeddings"}, None, None),
    ({"http.request.method": "GET"}, None, None),
]
ERRORS = [
    *("TimeoutError", "asyncio.TimeoutError", "openai.APITimeoutError", "ReadTimeout", "CancelledError"),
    *("GeneratorExit", "KeyboardInterrupt", "ValueError", "429", *ERROR_CODES),
]
STOPS = {"gen_ai.request.stop_sequences": ["END"]}
# Attributes, and the message of a failed status.
FOR_BOTH = [
    *(({REASONS: [word]} | stops, None) for word in CLAIMS for stops in ({}, STOPS)),
    *(({REASONS: [word.upper(), "stop"]}, None) for word in CLAIMS),
    *(({"error.type": error} | reason, "") for error in ERRORS for reason in ({}, {REASONS: ["stop"]})),
    *(({"error.type": error, REASONS: ["error"]}, "") for error in ("CancelledError", "ReadTimeout", "429")),
    *(({"error.type": error, REASONS: ["length"]}, "") for error in ("TimeoutError", "ValueError")),
    *(({"error.type": "BadRequestError"}, words) for listed in WORDINGS.values() for words in listed),
]
WORKER = """
    import openai
    client = openai.OpenAI(api_key="none")
    for _ in range(20):
        client.chat.completions.create(model="m", messages=[], max_tokens=3)
"""
WORKERS = 3


def calls_for_both():
    """Each has its number as its model."""
    return [
        span(
            "chat",
            CHAT | plain | {"gen_ai.request.model": str(number)},
            error=message is not None,
            message=message,
        )
        for number, (plain, message) in enumerate(FOR_BOTH)
    ]


def number_of(one):
    return int(one["name"].rpartition(" | ")[2])


@pytest.fixture(scope="module")
def fed(tmp_path_factory):
    """A stack that has been sent everything at once, so that the tests share one wait for the rules."""
    with Backends(tmp_path_factory.mktemp("collector"), free_ports()) as backends:
        backends.start("jaeger", "otelcol", "prometheus")
        send(backends, "gateway", [span(str(n), plain, kind) for n, (kind, plain, _) in enumerate(RPCS)])
        for pod in "ab":
            calls = [
                span(str(n), plain, error="error.type" in plain) for n, (plain, *_) in enumerate(GENERATIONS)
            ]
            send(backends, "node", calls, **{"service.instance.id": pod, "service.version": "7"})
        send(backends, "both", calls_for_both())
        with ScriptedServer(whole(completion(reason="length"))) as server:
            for _ in range(WORKERS):
                run_python(
                    WORKER,
                    WHYSTOP_ENABLED=1,
                    OPENAI_BASE_URL=server.url,
                    OTEL_SERVICE_NAME="worker",
                    OTEL_RESOURCE_ATTRIBUTES="service.version=2",
                    OTEL_EXPORTER_OTLP_ENDPOINT=backends.url("COLLECTOR_HTTP_PORT"),
                )
        yield backends


def comes_to(expected, backends, query, *labels):
    def check():
        assert values(backends, query, *labels) == expected
        return True

    until(check, 180)


def stored(backends, service, count):
    return until(lambda: len(found := search(backends, service=service)) >= count and found)


def test_cancelled_rpcs_are_marked_and_counted_by_edge(fed):
    marked = {number_of(one): one for one in stored(fed, "gateway", len(RPCS))}
    for number, (*_, source) in enumerate(RPCS):
        assert marked[number].get("whystop.cancellation.source") == source
        assert marked[number].get("whystop.suspect", False) == (source is not None)
    edges = {
        ("SPAN_KIND_CLIENT", "search", "deadline"): 2,
        ("SPAN_KIND_CLIENT", "search", "task_cancelled"): 2,
        ("SPAN_KIND_CLIENT", "search", "breaker"): 1,
        ("SPAN_KIND_SERVER", "unknown", "caller_disconnect"): 1,
    }
    edge = "span_kind", "whystop_rpc_peer"
    comes_to(
        edges, fed, 'whystop_rpc_cancellations_total{job="gateway"}', *edge, "whystop_cancellation_source"
    )
    calls = {("SPAN_KIND_CLIENT", "search"): 8, ("SPAN_KIND_SERVER", "unknown"): 1}
    comes_to(calls, fed, 'whystop_rpc_calls_total{job="gateway"}', *edge)


def test_other_instrumentations_spans_get_an_outcome_and_are_counted(fed):
    marked = {number_of(one): one for one in stored(fed, "node", 2 * len(GENERATIONS))}
    for number, (_, outcome, cause) in enumerate(GENERATIONS):
        assert (marked[number].get("whystop.outcome"), marked[number].get("whystop.cause")) == (
            outcome,
            cause,
        )
        assert marked[number].get("whystop.suspect", False) == (outcome not in ("complete", "pending", None))
    counts = Counter(("node", "7", cause) for *_, cause in GENERATIONS * 2 if cause)
    by = "job", "service_version", "whystop_cause"
    comes_to(counts, fed, f"sum by ({', '.join(by)}) (whystop_derived_generations_total{{job='node'}})", *by)


def test_the_collector_and_python_give_the_same_cause(fed, tmp_path):
    (tmp_path / "spans.jsonl").write_text(json.dumps(export("both", calls_for_both())) + "\n")
    groups = json.loads(run_whystop("report", "--json", tmp_path / "spans.jsonl").stdout)["groups"]

    def causes(group):
        """The report has a row for each choice, except one that is still queued."""
        choices = FOR_BOTH[int(group["model"])][0].get("gen_ai.response.finish_reasons", ())
        is_queued = any(reason in ("IN_PROGRESS", "QUEUED") for reason in choices)
        return [one["cause"] for one in group["causes"]] + ["queued"] * is_queued

    in_python = {
        group["model"]: (
            min(causes(group), key=PRECEDENCE.get),
            *(one["source"] for one in group["cancellation_sources"]),
        )
        for group in groups
    }
    in_collector = {
        one["gen_ai.request.model"]: tuple(
            filter(None, (one["whystop.cause"], one.get("whystop.cancellation.source")))
        )
        for one in stored(fed, "both", len(FOR_BOTH))
    }
    in_python = dict.fromkeys(in_collector, ("queued",)) | in_python  # the only ones that it leaves out
    unlike = [
        (FOR_BOTH[int(n)], its, in_collector[n]) for n, its in in_python.items() if its != in_collector[n]
    ]
    assert not unlike, "\n".join(map(str, unlike))


def test_a_suspect_calls_name_starts_with_its_ending_once(fed):
    def ended(outcome, cause):
        return {"whystop.outcome": outcome, "whystop.cause": cause, "whystop.suspect": True}

    calls = {
        "chat m": ended("complete", "end_of_turn") | {"whystop.suspect": False},
        "truncated:max_tokens | chat m": ended("truncated", "max_tokens"),
        "cancelled:deadline | chat m": ended("cancelled", "cancelled")
        | {"whystop.cancellation.source": "deadline"},
        "suspect:stop_missed | chat m": ended("complete", "end_of_turn")
        | {"whystop.finding.stop_missed": True},
    }
    send(fed, "named", [span(name, plain) for titled, plain in calls.items() for name in ("chat m", titled)])
    assert Counter(one["name"] for one in stored(fed, "named", 2 * len(calls))) == dict.fromkeys(calls, 2)


def test_workers_that_end_before_their_first_scrape_are_counted_in_full(fed):
    counted = 'sum_over_time(whystop:generations:1m{job="worker"}[1h])'
    comes_to({("truncated", "2"): 20 * WORKERS}, fed, counted, "whystop_outcome", "service_version")
    assert not any(values(fed, 'increase(whystop_generations_total{job="worker"}[1h])', "instance").values())


def test_the_made_up_series_of_the_rule_tests_have_the_real_names_and_labels(fed):
    real = until(lambda: prometheus(fed, "series", **{"match[]": '{job="worker"}'}))
    for labels in map(dict, story("any", Phase(1, lengths={5: 1}))):
        alike = [
            one for one in real if (one["__name__"], one.get("le")) == (labels["__name__"], labels.get("le"))
        ]
        assert alike, labels
        assert labels.keys() <= alike[0].keys()


def test_logs_go_to_a_file(fed):
    until(lambda: "max_tokens" in (fed.directory / "otelcol" / "logs.jsonl").read_text())


def test_logs_go_to_an_endpoint_of_ones_choice(tmp_path):
    with Receiver() as receiver, Backends(tmp_path, free_ports(), ["logs-otlp"]) as backends:
        backends.variables["LOGS_ENDPOINT"] = receiver.variables()["OTEL_EXPORTER_OTLP_ENDPOINT"]
        backends.start("otelcol")
        record = {"body": {"stringValue": "cut short"}}
        post(
            f"{backends.url('COLLECTOR_HTTP_PORT')}/v1/logs",
            {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]},
        )
        until(lambda: "cut short" in str(receiver.requests["logs"]))


def test_spans_survive_jaeger_being_down_and_the_collector_being_killed(backends):
    backends.start("otelcol")
    send(backends, "patient", [span("before") for _ in range(50)])
    backends.stop("otelcol")
    backends.start("otelcol")
    send(backends, "patient", [span("between") for _ in range(50)])
    backends.running["otelcol"].kill()
    backends.stop("otelcol")
    backends.start("otelcol", "jaeger")
    assert Counter(one["name"] for one in stored(backends, "patient", 100)) == {"before": 50, "between": 50}
