"""Turns whystop on and off. Twice is the same as once, and neither raises."""

import threading
from typing import TYPE_CHECKING, Any

from whystop import integrations
from whystop.runtime import faults, lifecycle, observe, settings
from whystop.sinks import Telemetry

if TYPE_CHECKING:
    from opentelemetry.logs import LoggerProvider
    from opentelemetry.metrics import MeterProvider
    from opentelemetry.trace import TracerProvider

_lock = threading.RLock()


def instrument(
    *,
    tracer_provider: "TracerProvider | None" = None,
    meter_provider: "MeterProvider | None" = None,
    logger_provider: "LoggerProvider | None" = None,
) -> None:
    """Observe generations from now on, whether their libraries are imported yet or not.

    A signal with no provider here goes to the global provider, else to the endpoint that
    `OTEL_EXPORTER_OTLP_*` names. `WHYSTOP_ENABLED=0` and `OTEL_SDK_DISABLED=true` overrule this call.
    """
    try:
        with _lock:
            telemetry = activate()
            if telemetry is not None:
                telemetry.routes.choose(tracer_provider, meter_provider, logger_provider)
                _prepare()
    except Exception:
        faults.report("activate")


def activate() -> Telemetry | None:
    """Install the hooks. Exporters load with the first client library, not as the interpreter starts."""
    with _lock:
        if observe.telemetry is None:
            chosen = settings.read()
            if chosen.enabled is False or settings.sdk_disabled():
                return None
            observe.telemetry = Telemetry(chosen)
            lifecycle.install(observe.telemetry)
            integrations.install(chosen, on_library=_prepare)
        return observe.telemetry


def _prepare() -> None:
    """This process may generate. One that only has `WHYSTOP_ENABLED` set keeps its signals as they are."""
    telemetry = observe.telemetry
    if telemetry is not None:
        telemetry.routes.prepare()
        if telemetry.settings.cancellation_hooks:
            lifecycle.cover_sudden_exits()


def uninstrument() -> None:
    """Take every patch away, and flush and close the pipeline that whystop opened, if any."""
    try:
        with _lock:
            telemetry, observe.telemetry = observe.telemetry, None
            if telemetry is not None:
                integrations.remove()
                lifecycle.remove()
                telemetry.close()
    except Exception:
        faults.report("deactivate")


class Instrumentor:
    """The `opentelemetry_instrumentor` entry point, which `opentelemetry-instrument` calls."""

    def instrument(self, **options: Any) -> None:
        instrument(**{name: value for name, value in options.items() if name in _PROVIDERS})

    def uninstrument(self, **options: Any) -> None:
        uninstrument()


_PROVIDERS = ("tracer_provider", "meter_provider", "logger_provider")
