"""Other LLM instrumentations: which are installed, and whether one is counting the same calls."""

import sys
from functools import lru_cache
from typing import Any

from whystop.model.vocabulary import Api

_LIBRARIES = ("openai", "anthropic", "transformers")
_LIBRARY_OF = {Api.MESSAGES: "anthropic", Api.TRANSFORMERS: "transformers"}
# Their instrumentations count the calls that they make through the clients.
_FRAMEWORKS = ("langchain", "litellm", "llamaindex", "llama_index")
_SUITES = frozenset({"ddtrace", "logfire", "openlit", "traceloop-sdk"})


def active(api: Api) -> bool:
    """Whether another instrumentation is on for the library that speaks this API. Asked on every call."""
    module = sys.modules.get("opentelemetry.instrumentation.instrumentor")
    base = getattr(module, "BaseInstrumentor", None)
    if base is None:
        return False
    kinds = _instrumentors(api, tuple(base.__subclasses__()))
    return any(getattr(kind._instance, "_is_instrumented_by_opentelemetry", False) for kind in kinds)


@lru_cache(maxsize=len(Api))
def _instrumentors(api: Api, kinds: tuple[type, ...]) -> list[Any]:
    names = (_LIBRARY_OF.get(api, "openai"), *_FRAMEWORKS)
    return [kind for kind in kinds if any(name in kind.__module__ for name in names)]


def installed() -> list[str]:
    """Their distributions, as "name version"."""
    from importlib import metadata

    found = set()
    for distribution in metadata.distributions():
        name = (distribution.name or "").lower().replace("_", "-")
        is_of_a_client = any(part.replace("_", "-") in name for part in _LIBRARIES + _FRAMEWORKS)
        if name in _SUITES or ("instrumentation" in name and is_of_a_client):
            found.add(f"{name} {distribution.version}")
    return sorted(found)
