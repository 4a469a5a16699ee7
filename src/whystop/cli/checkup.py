"""The checks of `whystop doctor`. They import the libraries, and send each endpoint an empty export."""

import logging
import socket
import threading
from collections.abc import Iterator
from importlib import import_module, metadata
from importlib.util import find_spec
from logging.handlers import BufferingHandler
from typing import NamedTuple

from whystop import integrations
from whystop.integrations import patcher
from whystop.runtime import activation, encodings, faults, settings
from whystop.sinks import peers, pipeline
from whystop.sinks.endpoints import SIGNALS, Endpoint, endpoint

# Transformers loads its modules lazily, so the one that generates is named.
_LIBRARIES = {"openai": "openai", "anthropic": "anthropic", "transformers": "transformers.generation.utils"}
_ANSWER_SECONDS = 5


class Line(NamedTuple):
    topic: str
    detail: str
    problem: bool = False


def examine() -> list[Line]:
    # Under WHYSTOP_ENABLED, this very process would otherwise report itself as a service.
    activation.uninstrument()
    faults.warned.clear()
    warnings = BufferingHandler(capacity=1000)
    faults.logger.addHandler(warnings)
    logging.getLogger("opentelemetry").addHandler(logging.NullHandler())
    chosen = settings.read()
    integrations.install(chosen, on_library=lambda: None)
    lines = [_switch(chosen), *map(_library, _LIBRARIES), *_destinations(), _encodings(), _peers()]
    return lines + [
        Line("warning", record.getMessage().removeprefix("whystop: "), True) for record in warnings.buffer
    ]


def _switch(chosen: settings.Settings) -> Line:
    if settings.sdk_disabled():
        return Line("whystop", "off everywhere: OTEL_SDK_DISABLED is true", True)
    if chosen.enabled is False:
        return Line("whystop", "off everywhere: WHYSTOP_ENABLED says so", True)
    if chosen.enabled:
        return Line("whystop", "on in every Python process here: WHYSTOP_ENABLED says so")
    return Line("whystop", "on where a program imports whystop.auto; WHYSTOP_ENABLED is not set")


def _library(name: str) -> Line:
    if find_spec(name) is None:
        return Line(name, "not installed")
    try:
        version = metadata.version(name)
        import_module(_LIBRARIES[name])
    except Exception as error:
        return Line(name, f"installed, but importing it fails: {error}", True)
    if any(patch.module.partition(".")[0] == name for patch in patcher.applied()):
        return Line(name, f"{version}, patched")
    return Line(name, f"{version}, not patched: whystop does not know this version", True)


def _destinations() -> Iterator[Line]:
    for signal in SIGNALS:
        target = endpoint(signal)
        if target is None:
            fallback = "warnings on the `whystop` logger" if signal == "logs" else "nowhere"
            yield Line(signal, f"to the application's provider, else {fallback}: no OTLP endpoint is in use")
        else:
            trouble = _trouble_with(signal, target)
            verdict = trouble or "answers"
            yield Line(
                signal, f"to the application's provider, else to {target}, which {verdict}", bool(trouble)
            )


def _trouble_with(signal: str, target: Endpoint) -> str | None:
    """The real exporter is tried first, so that headers, TLS and proxies count."""
    _, export, otlp = pipeline.load(signal, target)
    nothing = export.MetricsData(resource_metrics=[]) if signal == "metrics" else []
    results = []

    def export_nothing() -> None:
        try:
            results.append(getattr(otlp, pipeline.EXPORTERS[signal])(timeout=3).export(nothing).name)
        except Exception as error:
            results.append(type(error).__name__)

    # Some versions of the exporters retry for a minute, whatever their timeout.
    attempt = threading.Thread(target=export_nothing, daemon=True)
    attempt.start()
    attempt.join(_ANSWER_SECONDS)
    if results == ["SUCCESS"]:
        return None
    try:
        socket.create_connection((target.host, target.port), _ANSWER_SECONDS).close()
    except OSError as error:
        return f"cannot be reached ({error.strerror or error})"
    return "listens but took no export: check the protocol, the path, TLS and the headers"


def _encodings() -> Line:
    found = ", ".join(encodings.on_disk())
    if found:
        return Line("encodings", f"on disk: {found}")
    return Line(
        "encodings", "none on disk, so estimates count chunks; `whystop doctor --download` fetches them"
    )


def _peers() -> Line:
    found = peers.installed()
    if not found:
        return Line("others", "no other LLM instrumentation is installed")
    return Line("others", f"{', '.join(found)}: where one is active, it keeps the gen_ai.client.* metrics")
