"""`WHYSTOP_ENABLED=1 vllm serve`, beside a client that has whystop on too. The server starts once."""

import signal
import sys
from itertools import count
from pathlib import Path

import psutil
import pytest
import requests

from tests.support.captured import eventually
from tests.support.otlp import Receiver
from tests.support.programs import free_port, listening
from tests.support.services import started
from tests.support.vllm_on_cpu import SETTINGS, VARIABLES, model_folder

QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
LONG = [{"role": "user", "content": "word " * 90}]
CITY = {"type": "object", "properties": {"city": {"enum": ["Paris"]}}, "required": ["city"]}
TOOLS = {
    "tools": [{"type": "function", "function": {"name": "weather", "parameters": CITY}}],
    "tool_choice": {"type": "function", "function": {"name": "weather"}},
}
CHAT, ENDLESS = "chat/completions", {"messages": QUESTION, "ignore_eos": True, "max_tokens": 80}
_numbers = count(1)


@pytest.fixture(scope="module")
def served():
    port = free_port()
    options = [f"--{name.replace('_', '-')}={value}" for name, value in SETTINGS.items()]
    options += ["--enforce-eager", "--served-model-name=m", "--host=127.0.0.1", f"--port={port}"]
    options += ["--enable-auto-tool-choice", "--tool-call-parser=hermes", "--disable-uvicorn-access-log"]
    with Receiver() as receiver:
        variables = {**VARIABLES, **receiver.variables(), "WHYSTOP_ENABLED": 1, "OTEL_SERVICE_NAME": "vllm"}
        program = Path(sys.executable).with_name("vllm")
        with started(
            program, "serve", model_folder(), *options, **variables, VLLM_LOGGING_STREAM="ext://sys.stderr"
        ) as server:
            eventually(lambda: server.poll() is not None or listening(port), 500)
            assert server.poll() is None, (server.finish(), server.log)
            server.url, server.receiver, server.asked = f"http://127.0.0.1:{port}", receiver, []
            yield server


def ask(served, path, body, read=lambda reply: reply.content, **options):
    """The server's span of the call, which must be the only one in the caller's trace."""
    number = next(_numbers)
    headers = {"traceparent": f"00-{number:032x}-{number:016x}-01", "x-calling-service": f"caller{number}"}
    url = served.url + (path if path.startswith("/") else f"/v1/{path}")
    try:
        with requests.post(
            url, json={"model": "m", **body}, headers=headers, stream=True, **options
        ) as reply:
            read(reply)
    except requests.Timeout:
        assert "timeout" in options
    (span,) = eventually(
        lambda: [s for s in served.receiver.spans() if int(s.proto.trace_id.hex(), 16) == number]
    )
    assert span.attributes["whystop.relayed_for"] == f"caller{number}"
    served.asked.append((f"caller{number}", len(span.attributes.get("whystop.causes", "").split(","))))
    return span.attributes


def verdict(attributes):
    names = ("cause", "causes", "outcome", "suspect", "stop.sequence", "token.limit")
    findings = {name for name in attributes if name.startswith("whystop.finding.")}
    return findings, *(attributes.get(f"whystop.{name}") for name in names)


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        (CHAT, {"messages": QUESTION, "max_tokens": 60}, "end_of_turn"),
        (CHAT, {"messages": QUESTION, "max_tokens": 3, "stream": True}, "max_tokens"),
        (CHAT, {"messages": QUESTION, "max_tokens": 60, "stop": ["."], "stream": True}, "stop_sequence"),
        (CHAT, {"messages": QUESTION, "max_tokens": 60, **TOOLS}, "tool_call"),
        (CHAT, {"messages": QUESTION, "max_tokens": 3, **TOOLS}, "max_tokens"),
        (CHAT, {"messages": LONG * 2}, "prompt_too_long"),
        (CHAT, {"messages": QUESTION, "model": "unknown"}, "error"),
        ("completions", {"prompt": "Once upon a time"}, "max_tokens"),
        (
            "completions",
            {"prompt": ["Red, green", "The capital of"], "max_tokens": 3, "stop": [","]},
            "max_tokens",
        ),
        ("responses", {"input": "What is the capital of France?", "max_output_tokens": 3}, "max_tokens"),
        ("messages", {"messages": QUESTION, "max_tokens": 60, "stream": True}, "end_of_turn"),
    ],
)
def test_it_agrees_with_a_client(served, captured, path, body, cause):
    of_server = ask(served, path, {"temperature": 0, **body})
    assert of_server["whystop.cause"] == cause
    assert verdict(of_server) == verdict(captured.attributes())


def test_the_engine_tells_a_full_context_where_a_client_cannot(served, captured):
    of_server = ask(served, CHAT, {"messages": LONG, "ignore_eos": True, "stream": True})
    assert (of_server["whystop.cause"], captured.attributes()["whystop.cause"]) == (
        "context_window",
        "server_limit",
    )
    assert "whystop.token.estimated" not in of_server


def test_a_caller_that_leaves_is_counted_and_still_frees_the_engine(served):
    def metric(name):
        lines = requests.get(f"{served.url}/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"vllm:{name}{{"))

    for body, how in (
        ({"stream": True}, {"read": lambda reply: next(reply.iter_lines())}),
        ({}, {"timeout": 1}),
    ):
        before = metric("generation_tokens_total")
        assert before
        assert ask(served, CHAT, ENDLESS | body, **how)["whystop.cancellation.source"] == "caller_disconnect"
        eventually(lambda: metric("num_requests_running") == 0)
        assert metric("generation_tokens_total") - before < ENDLESS["max_tokens"]


def test_a_limit_that_the_caller_never_sent_is_implicit(served):
    assert (
        "an implicit limit of 16"
        in ask(served, "completions", {"prompt": "Once upon a time", "temperature": 0})["whystop.summary"]
    )


def test_a_route_that_has_no_format_is_counted_by_the_engine(served):
    of_server = ask(served, "/invocations", {"messages": QUESTION, "max_tokens": 3})
    assert (of_server["whystop.cause"], of_server["gen_ai.provider.name"]) == ("max_tokens", "vllm")


def test_at_sigterm_each_caller_has_been_counted_once_and_the_workers_end(served):
    ask(served, CHAT, {"messages": QUESTION, "max_tokens": 2, "n": 2})
    workers = psutil.Process(served.pid).children(recursive=True)
    assert any("EngineCore" in " ".join(each.cmdline()) for each in workers)
    assert served.finish(signal.SIGTERM) == 0
    eventually(
        lambda: all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in workers)
    )
    assert served.receiver.counts("whystop.relayed_for") == dict(served.asked)
    assert len(served.receiver.spans()) == len(served.asked)
    assert "whystop:" not in served.log
