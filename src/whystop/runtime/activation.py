"""Turns whystop on and off. Twice is the same as once, and neither raises."""

import os
import threading
from functools import partial
from typing import TYPE_CHECKING, Any

from whystop import integrations
from whystop.context import installs
from whystop.runtime import background, blind_spots, calls, core, exits, faults, settings
from whystop.runtime.core import Runtime

if TYPE_CHECKING:
    from opentelemetry.logs import LoggerProvider
    from opentelemetry.metrics import MeterProvider
    from opentelemetry.trace import TracerProvider

_PROVIDERS = ("tracer_provider", "meter_provider", "logger_provider")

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
            runtime = activate()
            if runtime is not None:
                runtime.routes.choose(tracer_provider, meter_provider, logger_provider)
                _prepare(runtime)
    except Exception:
        faults.report("activate")


def activate() -> Runtime | None:
    """Install the patches. Exporters load with the first client library, not as the interpreter starts."""
    with _lock:
        if core.active is None:
            chosen = settings.read()
            if chosen.enabled is False or settings.sdk_disabled():
                return None
            runtime = core.active = Runtime(chosen)
            exits.install(runtime)
            patched = (integration.module.partition(".")[0] for integration in integrations.known())
            installs.declare(chosen.application, libraries=patched)
            for integration in integrations.known():
                if integration.is_wanted(chosen):
                    runtime.patcher.apply(integration, partial(_imported, runtime, integration.name))
        return core.active


def _imported(runtime: Runtime, client: str) -> None:
    blind_spots.note_client(client)
    _prepare(runtime)


def _prepare(runtime: Runtime) -> None:
    if not runtime.may_generate:
        runtime.routes.prepare()
        runtime.may_generate = True
        for thread in threading.enumerate():
            exits.before_thread_runs(thread)


def uninstrument() -> None:
    """Take every patch away, and flush and close the pipeline that whystop opened, if any."""
    try:
        with _lock:
            runtime, core.active = core.active, None
            if runtime is not None:
                runtime.patcher.remove()
                exits.remove()
                runtime.routes.close()
    except Exception:
        faults.report("deactivate")


def flush(timeout: float = 3.0) -> bool:
    """Send the endings so far, for a process that may be frozen next. False if `timeout` seconds ran out.

    It flushes whystop's own pipeline and the application's providers. Open streams stay open.
    """
    try:
        runtime = core.active
        return runtime is None or runtime.routes.flush(timeout)
    except Exception:
        faults.report("flush")
        return False


class Instrumentor:
    """The `opentelemetry_instrumentor` entry point, which `opentelemetry-instrument` calls."""

    def instrument(self, **options: Any) -> None:
        instrument(**{name: value for name, value in options.items() if name in _PROVIDERS})

    def uninstrument(self, **options: object) -> None:
        uninstrument()


# Under gevent, a fork hook that starts a thread or waits lets the parent's other greenlets run in the
# child. So these only take notes and drop state, and the child sets itself up at its first generation.
def _before_fork() -> None:
    try:
        if core.active is not None:
            core.active.routes.before_fork()
    except Exception:
        faults.report("fork")


def _after_fork_in_child() -> None:
    background.forget_parent()
    calls.unsettled.clear()
    faults.counts.clear()
    try:
        if core.active is not None:
            core.active.routes.after_fork()
            exits.after_fork()
    except Exception:
        faults.report("fork")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork_in_child)
