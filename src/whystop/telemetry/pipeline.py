"""Private OTLP providers, for signals that the application does not export itself. None is made global."""

import os
import threading
from importlib import import_module
from types import ModuleType
from typing import Any

from whystop.telemetry.endpoints import GRPC, Endpoint
from whystop.telemetry.log_api import PRIVATE_PREFIX

_METRIC_INTERVAL_MILLIS = 15_000
_MODULES = {
    "traces": ("trace", "trace_exporter"),
    "metrics": ("metrics", "metric_exporter"),
    "logs": (f"{PRIVATE_PREFIX}logs", f"{PRIVATE_PREFIX}log_exporter"),
}
EXPORTERS = {"traces": "OTLPSpanExporter", "metrics": "OTLPMetricExporter", "logs": "OTLPLogExporter"}

_disowned: list["Pipeline"] = []
"""Never freed: that would close connections that the parent is using."""


def load(signal: str, endpoint: Endpoint) -> tuple[ModuleType, ModuleType, ModuleType]:
    """Import the signal's SDK, its processors and its exporter."""
    sdk, exporter = _MODULES[signal]
    transport = "grpc" if endpoint.protocol == GRPC else "http"
    return (
        import_module(f"opentelemetry.sdk.{sdk}"),
        import_module(f"opentelemetry.sdk.{sdk}.export"),
        import_module(f"opentelemetry.exporter.otlp.proto.{transport}.{exporter}"),
    )


def rehearse(signal: str, endpoint: Endpoint) -> None:
    """Import all that building the pipeline needs, with no thread and no connection."""
    otlp = load(signal, endpoint)[2]
    if endpoint.protocol == GRPC:
        import_module("grpc._channel")  # making a channel would start gRPC's threads
    else:
        getattr(otlp, EXPORTERS[signal])()


class Pipeline:
    def __init__(self, signal: str, endpoint: Endpoint, resource: Any) -> None:
        sdk, export, otlp = load(signal, endpoint)
        self._lock = threading.Lock()
        self._closed = False
        self._exporter = exporter = getattr(otlp, EXPORTERS[signal])()
        # Their own exit handlers would wait 30 s for a Collector that is down.
        if signal == "metrics":
            interval = None if os.environ.get("OTEL_METRIC_EXPORT_INTERVAL") else _METRIC_INTERVAL_MILLIS
            reader = export.PeriodicExportingMetricReader(exporter, interval)
            self.provider = sdk.MeterProvider([reader], resource, shutdown_on_exit=False)
        elif signal == "traces":
            self.provider = sdk.TracerProvider(resource=resource, shutdown_on_exit=False)
            self.provider.add_span_processor(export.BatchSpanProcessor(exporter))
        else:
            self.provider = sdk.LoggerProvider(resource=resource, shutdown_on_exit=False)
            self.provider.add_log_record_processor(export.BatchLogRecordProcessor(exporter))

    def flush(self) -> None:
        with self._lock:
            if not self._closed:
                self.provider.force_flush()

    def close(self) -> None:
        """Send what is left and stop. A second caller waits for the first."""
        with self._lock:
            if not self._closed:
                self._closed = True
                self.provider.shutdown()

    def disown(self) -> None:
        """After a fork. The SDK restarts its threads, which would send the parent's counts on its socket."""
        self._exporter.export = _send_nothing
        _disowned.append(self)


def _send_nothing(*args: object, **kwargs: object) -> None:
    pass
