"""Private OTLP providers, for signals that the application does not export itself. None is made global."""

import os
import uuid
from functools import cache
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


def load(signal: str, endpoint: Endpoint) -> tuple[ModuleType, ModuleType, ModuleType]:
    """Import the signal's SDK, its processors and its exporter."""
    sdk, exporter = _MODULES[signal]
    transport = "grpc" if endpoint.protocol == GRPC else "http"
    return (
        import_module(f"opentelemetry.sdk.{sdk}"),
        import_module(f"opentelemetry.sdk.{sdk}.export"),
        import_module(f"opentelemetry.exporter.otlp.proto.{transport}.{exporter}"),
    )


def build(signal: str, endpoint: Endpoint, resource: Any) -> Any:
    sdk, export, otlp = load(signal, endpoint)
    # Their own exit handlers would wait 30 s for a Collector that is down.
    if signal == "metrics":
        interval = None if os.environ.get("OTEL_METRIC_EXPORT_INTERVAL") else _METRIC_INTERVAL_MILLIS
        reader = export.PeriodicExportingMetricReader(otlp.OTLPMetricExporter(), interval)
        return sdk.MeterProvider([reader], resource, shutdown_on_exit=False)
    if signal == "traces":
        provider = sdk.TracerProvider(resource=resource, shutdown_on_exit=False)
        provider.add_span_processor(export.BatchSpanProcessor(otlp.OTLPSpanExporter()))
    else:
        provider = sdk.LoggerProvider(resource=resource, shutdown_on_exit=False)
        provider.add_log_record_processor(export.BatchLogRecordProcessor(otlp.OTLPLogExporter()))
    return provider


def resource_of(provider: Any) -> Any:
    """The resource of one of the SDK's providers, or None."""
    return getattr(getattr(provider, "_sdk_config", provider), "resource", None)


def process_resource(of_application: Any) -> Any:
    """The application's resource, else the environment's, with an instance id that no other process has."""
    from opentelemetry.sdk.resources import Resource

    resource = Resource.create() if of_application is None else of_application
    if os.getpid() == _FIRST_PID and resource.attributes.get("service.instance.id"):
        return resource
    return resource.merge(Resource({"service.instance.id": _instance_id(os.getpid())}))


_FIRST_PID = os.getpid()


@cache
def _instance_id(pid: int) -> str:
    return str(uuid.uuid4())
