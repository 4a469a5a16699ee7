"""A Collector that is down, hangs or refuses: few threads, a truthful `flush`, and one warning."""

import pytest

from tests.export.programs import SDK, START, run
from tests.export.protocols import PROTOCOLS
from tests.support.captured import eventually
from tests.support.programs import free_port
from tests.support.services import started_source

LAMBDA = """
    import threading
    for _ in range(100):
        generate()
        assert not whystop.flush(timeout=0.02)
    assert threading.active_count() <= 6, threading.enumerate()
"""
OWN_EXPORTER = """
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
    tracers = TracerProvider(shutdown_on_exit=False)
    tracers.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(tracers)
"""


@PROTOCOLS
@pytest.mark.parametrize("trouble", ["absent", "hanging"])
def test_the_lambda_pattern_keeps_its_threads_few(receiver, protocol, trouble):
    receiver.trouble, variables = trouble, receiver.variables(protocol)
    if trouble == "absent":
        variables["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{free_port()}"
    assert len(run(START, LAMBDA, **variables).splitlines()) <= 3


def test_so_does_it_with_the_applications_own_exporter():
    ends = "import os; os._exit(0)"
    program = LAMBDA.replace("<= 6", "<= 7")
    run(
        START, SDK, OWN_EXPORTER, program, ends, OTEL_EXPORTER_OTLP_ENDPOINT=f"http://127.0.0.1:{free_port()}"
    )


@PROTOCOLS
@pytest.mark.parametrize("temporality", ["cumulative", "delta"])
def test_what_an_outage_held_back_arrives_after_it(receiver, protocol, temporality):
    receiver.trouble = "refusing"
    program = """
        for _ in range(3):
            generate()
            assert not whystop.flush(timeout=60)
        print("ready")
        input()
    """
    variables = {"OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE": temporality}
    with started_source(START, program, **variables, **receiver.variables(protocol)) as process:
        process.expect("ready")
        receiver.trouble = None
        eventually(lambda: len(receiver.spans()) == 3 and receiver.counts())
        print(file=process.stdin, flush=True)
        assert process.finish() == 0
    counts = [
        point.as_int
        for request in receiver.requests["metrics"]
        for scope in request.resource_metrics[0].scope_metrics
        for metric in scope.metrics
        if metric.name == "whystop.generations"
        for point in metric.sum.data_points
    ]
    assert (sum(counts) if temporality == "delta" else counts[-1]) == 3
