"""Turns whystop on and off. Nothing here raises.

All four ways in pass through `_start`. Whatever goes wrong there, be it an OpenTelemetry that is too old or a
module of the program's that hides one of Python's, gives one warning and leaves whystop off. So this module
itself imports nothing that could fail.
"""

import os
import sys

from whystop.activation.shadows import StandardLibraryOnly

TYPE_CHECKING = False
if TYPE_CHECKING:
    from opentelemetry.logs import LoggerProvider
    from opentelemetry.metrics import MeterProvider
    from opentelemetry.trace import TracerProvider

_PROVIDERS = ("tracer_provider", "meter_provider", "logger_provider")
_OLDEST_OPENTELEMETRY = (1, 30)

failure: str | None = None
"""Why whystop could not start. It is not tried again."""
_has_loaded = False
_was_turned_off = False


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
    _start((tracer_provider, meter_provider, logger_provider))


def activate() -> bool:
    """Install the patches, and tell whether whystop is on. Exporters load with the first client library."""
    return _start(None)


def activate_if_enabled() -> bool:
    """Turn whystop on if it is enabled. `startup` calls this at the first import of a patched library."""
    return not _was_turned_off and _start(None, needs_switch=True)


def uninstrument() -> None:
    """Take every patch away, and flush and close the pipeline that whystop opened, if any."""
    global _was_turned_off
    _was_turned_off = True
    if _has_loaded:
        from whystop.activation import wiring

        wiring.deactivate()


def flush(timeout: float = 3.0) -> bool:
    """Send the endings so far, for a process that may be frozen next.

    It flushes whystop's own pipeline and the application's providers. Open streams stay open. The result is
    False if something was not taken within `timeout` seconds, or if whystop could not start.
    """
    if failure is not None or not _has_loaded:
        return failure is None
    from whystop.activation import wiring

    return wiring.flush(timeout)


class Instrumentor:
    """The `opentelemetry_instrumentor` entry point, which `opentelemetry-instrument` calls."""

    def instrument(self, **options: object) -> None:
        _start(tuple(options.get(name) for name in _PROVIDERS))

    def uninstrument(self, **options: object) -> None:
        uninstrument()


def _start(providers: tuple[object, ...] | None, needs_switch: bool = False) -> bool:
    """Turn whystop on, and tell whether it is. `providers` come where the application itself asks."""
    global _has_loaded
    if failure is not None:
        return False
    try:
        with StandardLibraryOnly():
            from whystop.process import settings

            enabled = settings.read().enabled
            if enabled is False or (needs_switch and not enabled) or settings.sdk_disabled():
                return False
            _check_opentelemetry()
            from whystop.activation import wiring

            _has_loaded = True
            wiring.activate() if providers is None else wiring.instrument(*providers)
    except Exception as error:
        _give_up(error)
    return failure is None


def _check_opentelemetry() -> None:
    from opentelemetry import version

    if tuple(map(int, version.__version__.split(".")[:2])) < _OLDEST_OPENTELEMETRY:
        oldest = ".".join(map(str, _OLDEST_OPENTELEMETRY))
        raise ImportError(f"it needs OpenTelemetry {oldest}, and {version.__file__} is {version.__version__}")


def _give_up(error: Exception) -> None:
    global failure
    failure = f"{type(error).__name__}: {error}"
    uninstrument()
    message = f"could not start, and stays off; the program is not affected ({failure})"
    # The module that logs may be the very one that did not load.
    if (faults := sys.modules.get("whystop.process.faults")) is not None:
        faults.reraise_if_from_signal()
        faults.warn_once(message)
    elif sys.stderr is not None:
        print(f"whystop: {message}", file=sys.stderr)
    if os.environ.get("WHYSTOP_RUN_NOTES"):
        from whystop.process import run_notes

        run_notes.write(run_notes.FAULT, "start")
