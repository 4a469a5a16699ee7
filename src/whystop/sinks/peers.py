"""Other LLM instrumentations: which are installed, and whether one is counting the same calls."""

import sys
from functools import lru_cache
from itertools import chain

from opentelemetry import trace
from opentelemetry.context import Context

from whystop.formats import known
from whystop.model import Request

# By provider: words in the names of the instrumentations of its own client.
_CLIENTS = {
    "aws.bedrock": ("bedrock", "botocore"),
    "gcp.gemini": ("google_genai", "google_generativeai"),
    "gcp.vertex_ai": ("google_genai", "vertexai"),
    "groq": ("groq",),
    "mistral_ai": ("mistralai",),
}
_LIBRARIES = ("openai", "anthropic", "transformers", "cohere", "ollama", *chain(*_CLIENTS.values()))
# Their instrumentations count the calls that they make through the clients.
_FRAMEWORKS = ("langchain", "litellm", "llamaindex", "llama_index")
_SUITES = frozenset({"ddtrace", "logfire", "openlit", "traceloop-sdk"})
_INFERENCE_KEY = "opentelemetry.genai.client.inference.context"
"""By the conventions, the outermost instrumentation of a call sets it in the context, and counts the call."""


def is_traced_already(context: Context) -> bool:
    return context.get(_INFERENCE_KEY) is not None and trace.get_current_span(context).is_recording()


def active(request: Request) -> bool:
    """Whether another instrumentation is on for the library that speaks this API. Asked on every call."""
    module = sys.modules.get("opentelemetry.instrumentation.instrumentor")
    base = getattr(module, "BaseInstrumentor", None)
    if base is None:
        return False
    kinds = _instrumentors(request.api, request.provider, tuple(base.__subclasses__()))
    return any(
        getattr(getattr(kind, "_instance", None), "is_instrumented_by_opentelemetry", False) for kind in kinds
    )


@lru_cache(maxsize=32)
def _instrumentors(api: str, provider: str, kinds: tuple[type, ...]) -> list[type]:
    names = (known()[api].provider if api in known() else api, *_CLIENTS.get(provider, ()), *_FRAMEWORKS)
    return [kind for kind in kinds if any(name in kind.__module__ for name in names)]


def installed() -> list[str]:
    """List the other instrumentations' distributions, as "name version"."""
    from importlib import metadata

    found = set()
    for distribution in metadata.distributions():
        name = (distribution.name or "").lower().replace("_", "-")
        is_of_a_client = any(part.replace("_", "-") in name for part in _LIBRARIES + _FRAMEWORKS)
        if name in _SUITES or ("instrumentation" in name and is_of_a_client):
            found.add(f"{name} {distribution.version}")
    return sorted(found)
