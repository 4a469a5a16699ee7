"""Where each signal goes. Global providers can be set only once, so each test has a process of its own."""

import signal

import pytest
import trustme

from tests.export.programs import SDK, START, run
from tests.support.otlp import Receiver
from tests.support.programs import free_port
from tests.support.services import started_source

WATCH_SOCKETS = """
    import sys
    opened = []
    sys.addaudithook(lambda event, args: event == "socket.connect" and opened.append(args))
"""


def test_global_providers_set_after_the_import(receiver):
    program = """
        trace.set_tracer_provider(tracers)
        metrics.set_meter_provider(meters)
        assert values("whystop.active") == [1]
        generate()
        assert len(spans.get_finished_spans()) == 1
        assert values("whystop.generations") == [1]
    """
    run(START, SDK, program, **receiver.variables())
    assert receiver.spans() == receiver.points("whystop.generations") == []
    assert receiver.logs()[0].resource["service.name"] == "own"


def test_global_providers_set_after_the_first_generations(receiver):
    program = """
        generate()
        running = begin()
        trace.set_tracer_provider(tracers)
        metrics.set_meter_provider(meters)
        generate()
        running.settle()
        assert len(spans.get_finished_spans()) == 1
        assert values("whystop.generations") == [2]
    """
    assert run(START, SDK, program, **receiver.variables()) == ""
    assert len(receiver.spans()) == 2
    assert receiver.counts() == {"max_tokens": 1}


def test_a_tracer_provider_and_no_meter_provider(receiver):
    program = """
        trace.set_tracer_provider(tracers)
        generate()
        assert len(spans.get_finished_spans()) == 1
    """
    run(START, SDK, program, OTEL_SERVICE_NAME="from-the-environment", **receiver.variables())
    (point,) = receiver.points("whystop.generations")
    assert (point.resource["service.name"], point.resource["team"]) == ("own", "search")
    assert point.resource["service.instance.id"]
    assert receiver.spans() == []


def test_a_provider_that_is_passed_in_wins():
    program = """
        passed = InMemoryMetricReader()
        metrics.set_meter_provider(meters)
        whystop.instrument(meter_provider=MeterProvider([passed]))
        generate()
        assert values("whystop.generations", passed) == values("whystop.active", passed) == [1]
        assert values("whystop.generations") == values("whystop.active") == []
    """
    run(START, SDK, program)


def test_active_survives_turning_off_and_on_after_the_global_provider_came():
    program = """
        metrics.set_meter_provider(meters)
        for options in ({}, {"meter_provider": meters}):
            whystop.uninstrument()
            assert values("whystop.active") == []
            whystop.instrument(**options)
            assert values("whystop.active") == [1]
    """
    assert run(START, SDK, program) == ""


def test_no_global_provider_is_set(receiver):
    program = """
        from whystop.export import log_api
        generate()
        assert "Proxy" in type(trace.get_tracer_provider()).__name__
        assert "Proxy" in type(metrics.get_meter_provider()).__name__
        assert log_api.global_provider() is None
    """
    run(START, program, OTEL_RESOURCE_ATTRIBUTES="service.instance.id=pod-1", **receiver.variables())
    assert receiver.spans()[0].resource["service.instance.id"] == "pod-1"


def test_nothing_configured_opens_no_connection_and_loads_no_exporter():
    program = """
        generate()
        whystop.uninstrument()
        assert not opened
        assert not [name for name in sys.modules if name.startswith(("grpc", "opentelemetry.exp"))]
    """
    assert "whystop: truncated (max_tokens)" in run(WATCH_SOCKETS, START, program)


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_tls(tmp_path, protocol):
    certificate, served, key = (tmp_path / name for name in ("authority.pem", "served.pem", "key.pem"))
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(certificate)
    issued.cert_chain_pems[0].write_to_path(served)
    issued.private_key_pem.write_to_path(key)
    with Receiver((served, key)) as receiver:
        variables = {"OTEL_EXPORTER_OTLP_CERTIFICATE": certificate, **receiver.variables(protocol)}
        # The HTTP exporter's library lets these two overrule that certificate.
        assert run(START, "generate()", REQUESTS_CA_BUNDLE="", CURL_CA_BUNDLE="", **variables) == ""
        assert receiver.counts() == {"max_tokens": 1}
        assert len(receiver.spans()) == len(receiver.logs()) == 1


def test_an_exporter_that_cannot_be_built_warns_once(receiver):
    variables = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": "https://127.0.0.1:1",
        "OTEL_EXPORTER_OTLP_CERTIFICATE": "absent.pem",
    }
    said = run(START, "generate(); generate(); assert not whystop.flush()", **variables)
    assert said.count("whystop: ") == 1


@pytest.mark.parametrize("protocol", ["grpc", "HTTP/Protobuf"])
def test_flush_before_a_freeze(receiver, protocol):
    program = """
        import os, signal
        generate()
        assert whystop.flush(timeout=60)
        os.kill(os.getpid(), signal.SIGKILL)
    """
    variables = {**receiver.variables(protocol.lower()), "OTEL_EXPORTER_OTLP_PROTOCOL": protocol}
    with started_source(START, program, **variables) as process:
        assert process.finish() == -signal.SIGKILL, process.log
    assert (receiver.counts(), len(receiver.spans()), len(receiver.logs())) == ({"max_tokens": 1}, 1, 1)


def test_flush_says_when_its_time_ran_out(receiver):
    receiver.trouble = "hanging"
    program = "generate(); print(whystop.flush(timeout=0.1)); input()"
    with started_source(START, program, **receiver.variables()) as process:
        process.expect("False")


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_an_endpoint_that_refuses_connections_is_not_waited_for(protocol):
    program = "generate(); assert not whystop.flush(timeout=600)"
    variables = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{free_port()}",
        "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
        "OTEL_EXPORTER_OTLP_TIMEOUT": 600,
    }
    assert run(START, program, **variables).count("it refuses connections") == 1
