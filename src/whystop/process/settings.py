"""The `WHYSTOP_*` variables, read in one place. A bad value gives one warning and the default."""

import math
import os
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from whystop.process.faults import warn_once


class Settings(NamedTuple):
    enabled: bool | None = None
    standard_metrics: bool | None = None
    """None leaves them out where another LLM instrumentation is active."""
    export_stops: Literal["masked", "raw", "off"] = "masked"
    cancellation_hooks: bool = True
    flush_at_os_exit: bool = True
    origin_hooks: bool = True
    application: tuple[str, ...] = ()
    """Installed packages that are the application's own."""
    http: bool = True
    """Whether to observe the HTTP libraries, and so every client but openai's and anthropic's."""
    idle_seconds: float = 3600.0
    max_label_values: int = 100
    max_series: int = 2000
    workload: str | None = None
    """The workload of the calls that are in no `whystop.workload`."""
    keep: str | None = None
    """The folder for the text of suspect calls."""
    run_file: str | None = None
    """Where `whystop run` gathers the spans of the processes that it starts."""
    run_notes: str | None = None
    """Where it gathers what they report as not observed."""
    run_proxy_ports: tuple[int, ...] = ()
    """Where `whystop run --proxy` listens on loopback. A call to one of these is the proxy's to count."""


_SWITCH = {
    **dict.fromkeys(("1", "true", "yes", "on"), True),
    **dict.fromkeys(("0", "false", "no", "off"), False),
}


def _switch(text: str) -> bool:
    return _SWITCH[text.lower()]


def _switch_or_auto(text: str) -> bool | None:
    return None if text.lower() == "auto" else _switch(text)


def _masking(text: str) -> str:
    return "raw" if text.lower() == "raw" else "masked" if _switch(text) else "off"


def _packages(text: str) -> tuple[str, ...]:
    packages = tuple(text.replace(",", " ").split())
    if not all(package.isidentifier() for package in packages):
        raise ValueError
    return packages


def _positive(number: float) -> float:
    if not 0 < number < math.inf:
        raise ValueError
    return number


_ON_OFF = (_switch, "on or off (1, true, yes, on; 0, false, no, off)")
_COUNT = (lambda text: _positive(int(text)), "a whole number above 0")
_PARSERS: dict[str, tuple[Callable[[str], object], str]] = {
    "enabled": _ON_OFF,
    "standard_metrics": (_switch_or_auto, "auto, on or off"),
    "export_stops": (_masking, "on, off or raw"),
    "cancellation_hooks": _ON_OFF,
    "flush_at_os_exit": _ON_OFF,
    "origin_hooks": _ON_OFF,
    "application": (_packages, "names of top-level packages, joined by commas"),
    "http": _ON_OFF,
    "idle_seconds": (lambda text: _positive(float(text)), "a number of seconds above 0"),
    "max_label_values": _COUNT,
    "max_series": _COUNT,
    "workload": (str, "a name"),
    "keep": (lambda text: os.path.abspath(os.path.expanduser(text)), "a path"),
    "run_file": (str, "a path"),
    "run_notes": (str, "a path"),
    "run_proxy_ports": (lambda text: tuple(map(int, text.split(","))), "ports, joined by commas"),
}


def variable(field: str) -> str:
    return f"WHYSTOP_{field.upper()}"


def read() -> Settings:
    values: dict[str, Any] = {}
    for field, (parse, expected) in _PARSERS.items():
        text = os.environ.get(variable(field), "").strip()
        if text:
            try:
                values[field] = parse(text)
            except (KeyError, ValueError):
                warn_once(f"ignoring {variable(field)}={text!r}: expected {expected}")
    # The wider switch covers the patch too, unless its own says otherwise.
    values.setdefault("flush_at_os_exit", values.get("cancellation_hooks", True))
    return Settings(**values)


def sdk_disabled() -> bool:
    return os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true"
