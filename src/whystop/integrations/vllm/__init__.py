"""vLLM. Its two engines give the same public `RequestOutput`, and every way to generate ends in one of them.

Each prompt is a call, with the limit and the stops of its own settings. In a server, the call is the HTTP
request instead, and the engine adds what it alone knows.
"""

from types import ModuleType

from whystop.integrations.integration import Integration
from whystop.integrations.vllm import engines, server

_KNOWN_VERSIONS = ("0.32.",)


def _doubt(vllm: ModuleType) -> str | None:
    if str(getattr(vllm, "__version__", "")).startswith(_KNOWN_VERSIONS):
        return None
    return (
        f"whystop knows only vLLM {', '.join(f'{each}x' for each in _KNOWN_VERSIONS)}, and may miss endings"
    )


INTEGRATIONS = (Integration("vllm", "vllm", (*engines.PATCHES, server.PATCH), generates=True, doubt=_doubt),)
