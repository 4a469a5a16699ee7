"""Other LLM instrumentations: which are installed, and whether one is counting the same calls."""

import sys
from importlib import metadata

from whystop.vocabulary import Api

_LIBRARY_OF = {Api.MESSAGES: "anthropic", Api.TRANSFORMERS: "transformers"}
_LIBRARIES = ("openai", "anthropic", "transformers")
_SUITES = frozenset({"ddtrace", "logfire", "openlit", "traceloop-sdk"})


def active(api: Api) -> bool:
    """Whether another instrumentation has patched the library that speaks this API."""
    base = getattr(sys.modules.get("opentelemetry.instrumentation.instrumentor"), "BaseInstrumentor", None)
    if base is None:
        return False
    library = _LIBRARY_OF.get(api, "openai")
    return any(
        library in kind.__module__ and getattr(kind._instance, "_is_instrumented_by_opentelemetry", False)
        for kind in base.__subclasses__()
    )


def installed() -> list[str]:
    """Their distributions, as "name version"."""
    found = set()
    for distribution in metadata.distributions():
        name = (distribution.name or "").lower().replace("_", "-")
        if name in _SUITES or ("instrumentation" in name and any(part in name for part in _LIBRARIES)):
            found.add(f"{name} {distribution.version}")
    return sorted(found)
