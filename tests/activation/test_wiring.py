"""Every way of turning whystop on and off."""

import sys
from pathlib import Path

import openai
import pytest
from opentelemetry.instrumentation.utils import suppress_instrumentation

import whystop
from tests.support.captured import Captured
from tests.support.programs import run, run_python
from tests.support.ways_in import BUILD, CALL, IMPORT, PROGRAM
from whystop.runtime import core

WARNING = "whystop: truncated (max_tokens)"


def ask(server):
    with openai.OpenAI(base_url=server.url, api_key="key") as client:
        client.chat.completions.create(model="m", messages=[])


@pytest.mark.parametrize("position", range(3))
def test_auto_in_any_order(cut, receiver, position):
    lines = [IMPORT, BUILD, CALL]
    lines.insert(position, "import whystop.auto; whystop.instrument()")
    run_python("\n".join(lines), **cut, **receiver.variables())
    assert len(receiver.spans()) == 1
    assert receiver.counts() == {"max_tokens": 1}


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_variable_alone_delivers_every_signal(cut, receiver, protocol):
    done = run_python(
        PROGRAM,
        WHYSTOP_ENABLED=1,
        OTEL_SERVICE_NAME="shop",
        OTEL_EXPORTER_OTLP_HEADERS="x-tenant=blue",
        OTEL_EXPORTER_OTLP_COMPRESSION="gzip",
        PYTHONWARNINGS="error::DeprecationWarning:whystop",
        **cut,
        **receiver.variables(protocol),
    )
    (span,), (point,), (log,) = receiver.spans(), receiver.points("whystop.generations"), receiver.logs()
    assert span.attributes["whystop.outcome"] == point.attributes["whystop.outcome"] == "truncated"
    assert span.resource == point.resource == log.resource
    assert span.resource["service.name"] == "shop"
    assert span.resource["service.instance.id"]
    assert point.proto.exemplars[0].trace_id == log.proto.trace_id == span.proto.trace_id
    assert {headers["x-tenant"] for headers in receiver.headers} == {"blue"}
    assert done.stderr == ""


def test_opentelemetry_instrument(cut):
    launcher = Path(sys.executable).with_name("opentelemetry-instrument")
    assert run(launcher, sys.executable, "-c", PROGRAM, **cut).stderr.count(WARNING) == 1


def test_no_client_library_is_imported():
    run_python("""
        import sys, whystop.auto
        assert not {'openai', 'anthropic', 'transformers', 'torch', 'httpx2', 'grpc'} & set(sys.modules)
    """)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("WHYSTOP_ENABLED", "maybe"),
        ("WHYSTOP_IDLE_SECONDS", "nan"),
        ("WHYSTOP_MAX_SERIES", "-1"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:port"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "not a url"),
    ],
)
def test_bad_setting_warns_once_and_the_service_starts(cut, name, value):
    done = run_python(f"import whystop.auto\n{PROGRAM}", **{"WHYSTOP_ENABLED": 1, name: value}, **cut)
    assert done.stderr.count(name) == 1
    assert len(done.stderr.splitlines()) == 2
    assert WARNING in done.stderr


@pytest.mark.parametrize(("name", "value"), [("OTEL_SDK_DISABLED", "True"), ("WHYSTOP_ENABLED", "off")])
def test_switched_off_from_outside(monkeypatch, server, name, value):
    monkeypatch.setenv(name, value)
    captured = Captured().instrument()
    ask(server)
    assert (captured.spans(), core.active) == ([], None)


def test_suppression_key(captured, server):
    with suppress_instrumentation():
        ask(server)
    assert captured.spans() == []


def test_uninstrument_restores_the_originals_and_instrument_works_again(server):
    original = vars(openai._base_client.SyncAPIClient)["request"]
    captured = Captured().instrument()
    whystop.instrument()
    ask(server)
    whystop.uninstrument()
    whystop.uninstrument()
    ask(server)
    assert vars(openai._base_client.SyncAPIClient)["request"] is original
    assert captured.points("whystop.active") == []
    captured.instrument()
    ask(server)
    assert captured.counts() == {"end_of_turn": 2}
    assert [point.value for point in captured.points("whystop.active")] == [1]


def test_a_wrapper_over_ours_survives_uninstrument(server):
    owner = openai._base_client.SyncAPIClient
    captured = Captured().instrument()
    ours, seen = vars(owner)["request"], []
    owner.request = lambda self, *args, **kwargs: seen.append(1) or ours.__get__(self, owner)(*args, **kwargs)
    try:
        whystop.uninstrument()
        ask(server)
        captured.instrument()
        ask(server)
    finally:
        whystop.uninstrument()
        owner.request = ours.__wrapped__
    assert (len(seen), len(captured.spans())) == (2, 1)
