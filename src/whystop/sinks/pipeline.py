"""Private OTLP providers, for signals that the application does not export itself. None is made global."""

import os
import threading
import time
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

from whystop.sinks.endpoints import GRPC, Endpoint
from whystop.sinks.log_api import PRIVATE_PREFIX

_METRIC_INTERVAL_MILLIS = 15_000
_FORK_WAIT_SECONDS = 1.0
_MODULES = {
    "traces": ("trace", "trace_exporter"),
    "metrics": ("metrics", "metric_exporter"),
    "logs": (f"{PRIVATE_PREFIX}logs", f"{PRIVATE_PREFIX}log_exporter"),
}
EXPORTERS = {"traces": "OTLPSpanExporter", "metrics": "OTLPMetricExporter", "logs": "OTLPLogExporter"}

_disowned: list["Pipeline"] = []
"""Never freed: that would close connections that the parent is using."""
_fork_lock = threading.RLock()
_exports: dict[threading.Event, float] = {}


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
        if endpoint.protocol == GRPC:
            exporter.export = _between_forks(exporter.export)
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


def _between_forks(export: Callable[..., Any]) -> Callable[..., Any]:
    """A fork in the middle of a gRPC call leaves gRPC broken in the child, for the application too."""

    def export_between_forks(*args: Any, **kwargs: Any) -> Any:
        done = threading.Event()
        with _fork_lock:
            _exports[done] = time.monotonic()
        try:
            return export(*args, **kwargs)
        finally:
            del _exports[done]
            done.set()

    return export_between_forks


def _wait_for_exports() -> None:
    _fork_lock.acquire()
    # Counted from the export's start, so that a Collector that hangs does not hold up fork after fork.
    for done, began in _exports.copy().items():
        done.wait(began + _FORK_WAIT_SECONDS - time.monotonic())


def _resume_in_child() -> None:
    global _fork_lock
    _fork_lock = threading.RLock()
    _exports.clear()


def _send_nothing(*args: object, **kwargs: object) -> None:
    pass


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_wait_for_exports,
        after_in_parent=lambda: _fork_lock.release(),
        after_in_child=_resume_in_child,
    )
