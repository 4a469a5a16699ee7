"""The checks of `whystop doctor`. They import the libraries, and send each endpoint an empty export."""

import logging
import platform
from collections.abc import Iterator
from importlib import import_module, metadata
from importlib.util import find_spec
from logging.handlers import BufferingHandler
from typing import NamedTuple

from whystop import activation, integrations
from whystop.export import senders
from whystop.export.endpoints import SIGNALS, Endpoint, destination
from whystop.integrations import unobserved
from whystop.integrations.integration import Integration, Status
from whystop.integrations.patcher import Patcher
from whystop.process import faults, settings
from whystop.runtime import encodings
from whystop.sinks import peers

_ANSWER_SECONDS = 5


class Line(NamedTuple):
    topic: str
    detail: str
    problem: bool | None = False
    """None for a line that only informs, where nothing was checked."""


def examine() -> list[Line]:
    # Under WHYSTOP_ENABLED, this very process would otherwise report itself as a service.
    activation.uninstrument()
    faults.warned.clear()
    warnings = BufferingHandler(capacity=1000)
    faults.logger.addHandler(warnings)
    logging.getLogger("opentelemetry").addHandler(logging.NullHandler())
    chosen = settings.read()
    libraries = dict.fromkeys(_libraries(chosen))  # a library may have an integration for each setting
    lines = [_switch(chosen), *libraries, *_destinations(), _encodings(), _peers()]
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


def _libraries(chosen: settings.Settings) -> Iterator[Line]:
    patcher = Patcher()
    generates = False
    for integration in filter(_is_installed, integrations.known()):
        generates |= integration.generates
        if remark := _remark(integration, chosen):
            yield Line(integration.name, remark, None)
            continue
        try:
            if integration.applies(import_module(integration.module)):
                # Its status says the same as the patcher's warnings.
                faults.logger.disabled = True
                patcher.apply(integration)
                yield _library(integration.name, patcher.status(integration))
        except Exception as error:
            # An older version has no such part, nor has the application's own package of the same name.
            missing = error.name if isinstance(error, ModuleNotFoundError) else None
            if not f"{integration.module}.".startswith(f"{missing}."):
                yield Line(integration.name, f"installed, but importing it fails: {error}", True)
        finally:
            faults.logger.disabled = False
    if not generates:
        yield Line("clients", "no vendor's client and no engine that whystop knows is installed here", None)
    patcher.remove()


def _is_installed(integration: Integration) -> bool:
    top, _, inner = integration.module.partition(".")
    if find_spec(top) is None:
        return False
    # Several distributions share `google`, and looking inside a package would import it.
    return bool(integration.patches or not inner or any(metadata.distributions(name=integration.name)))


def _remark(integration: Integration, chosen: settings.Settings) -> str | None:
    """Describe a library without importing it, since some take many seconds or call home."""
    if not integration.is_wanted(chosen):
        return f"left alone: {settings.variable(str(integration.setting))} is off"
    if integration is unobserved.WEBSOCKETS:
        return "the Live APIs of OpenAI and Gemini are not observed"
    if integration.patches or integration.private_state:
        return None
    consequences = {library.name: library.consequence for library in unobserved.LIBRARIES}
    return consequences.get(integration.name, "observed through its HTTP library")


def _library(name: str, status: Status) -> Line:
    try:
        version = metadata.version(name)
    except metadata.PackageNotFoundError:
        version = f"Python {platform.python_version()}"
    detail = f"{version}, {status.state}" + (f"; {status.reason}" if status.reason else "")
    return Line(name, detail, status.state != "patched")


def _destinations() -> Iterator[Line]:
    for signal in SIGNALS:
        target = destination(signal, warn=True)
        if target is None:
            fallback = "warnings on the `whystop` logger" if signal == "logs" else "nowhere"
            yield Line(
                signal, f"to the application's provider, else {fallback}: no OTLP endpoint is in use", None
            )
        elif target.endpoint is None:
            yield Line(signal, f"to the application's provider, else to {target}")
        else:
            trouble = _trouble_with(target.endpoint)
            detail = f"to the application's provider, else to {target}, which {trouble or 'answers'}"
            yield Line(signal, detail, bool(trouble))


def _trouble_with(target: Endpoint) -> str | None:
    """Try an endpoint, and say what is wrong with it."""
    # An empty export goes through the real sender, so that headers, TLS and proxies count.
    try:
        sender = senders.sender_for(target)
        refusal = sender.send(b"", _ANSWER_SECONDS)
        sender.close()
    except Exception as error:
        return f"cannot be used: check OTEL_* ({type(error).__name__})"
    return refusal and f"takes no export: {refusal.cause}"


def _encodings() -> Line:
    found = ", ".join(encodings.on_disk())
    if found:
        return Line("encodings", f"on disk: {found}")
    return Line(
        "encodings", "none on disk, so estimates count chunks; `whystop doctor --download` fetches them", None
    )


def _peers() -> Line:
    found = peers.installed()
    if not found:
        return Line("others", "no other LLM instrumentation is installed")
    return Line("others", f"{', '.join(found)}: where one is active, it keeps the gen_ai.client.* metrics")
