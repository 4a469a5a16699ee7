"""How many series a fleet leaves in Prometheus: python -m benchmarks.fleet_series [SERVICES PROCESSES]

One real process is recorded with each temporality. Its export is then sent in the name of every process of
the fleet, to two real Collectors, and the series that they serve are counted.
"""

import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.request import Request

from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

from stack.backends import Backends
from stack.ports import direct, free_ports
from tests.support.programs import run_python
from tests.support.scripted import Script, ScriptedServer, completion, whole

PROGRAM = """
    import openai
    client = openai.OpenAI(api_key="none")
    for _ in range(2):
        client.chat.completions.create(model="m", messages=[], max_tokens=3)
"""
PROTOBUF = "application/x-protobuf"
REPLICAS = 2


def recorded(temporality):
    with (
        ScriptedServer(whole(completion("Hi.", tokens=2))) as model,
        ScriptedServer(Script([], 200, PROTOBUF)) as sink,
    ):
        model.will_send(whole(completion("It was a", "length")))
        run_python(
            PROGRAM,
            WHYSTOP_ENABLED=1,
            OPENAI_BASE_URL=model.url,
            OTEL_EXPORTER_OTLP_METRICS_ENDPOINT=f"{sink.url}/metrics",
            OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE=temporality,
            OTEL_METRIC_EXPORT_INTERVAL=600_000,
        )
    return ExportMetricsServiceRequest.FromString(max((one.body for one in sink.received), key=len))


def series(export, services, processes, affinity):
    """With affinity a process reaches one Collector. Without, it reaches each in time."""
    attributes = {one.key: one.value for one in export.resource_metrics[0].resource.attributes}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        collectors = [
            running.enter_context(Backends(Path(folder, str(n)), free_ports())) for n in range(REPLICAS)
        ]
        for collector in collectors:
            collector.variables["COLLECTOR_MEMORY_MIB"] = "4096"
            collector.start("otelcol")
        for number in range(services * processes):
            attributes["service.name"].string_value = f"service-{number // processes}"
            attributes["service.instance.id"].string_value = f"process-{number}"
            for collector in [collectors[number % REPLICAS]] if affinity else collectors:
                url = f"{collector.url('COLLECTOR_HTTP_PORT')}/v1/metrics"
                direct.open(Request(url, export.SerializeToString(), {"Content-Type": PROTOBUF})).close()
        time.sleep(3)
        return sum(map(served, collectors))


def served(collector):
    with direct.open(f"{collector.url('COLLECTOR_METRICS_PORT')}/metrics") as response:
        return sum(not line.startswith(b"#") for line in response)


if __name__ == "__main__":
    services, processes = map(int, sys.argv[1:] or (200, 20))
    exports = {temporality: recorded(temporality) for temporality in ("cumulative", "delta")}
    before = series(exports["cumulative"], services, processes, affinity=True)
    print(f"{services} services of {processes} processes, {REPLICAS} Collectors")
    print(f"cumulative, with affinity  {before:9,}  {before / services / processes:.0f} for each process")
    for affinity in (True, False):
        after = series(exports["delta"], services, processes, affinity)
        print(
            f"delta, {'with' if affinity else 'no':>4} affinity       {after:9,}  "
            f"{after / before:.1%} of that"
        )
