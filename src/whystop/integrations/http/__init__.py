"""The HTTP libraries, in which every other client ends. Any request but a generation is passed on at once."""

from whystop.integrations.http import aiohttp_sessions, httpx_clients, lm15_transports, urllib3_pools
from whystop.integrations.integration import Integration

# These need no patch of their own. Importing one only shows that the process is going to generate.
_CLIENTS = {
    "cohere": "cohere",
    "google-genai": "google.genai",
    "groq": "groq",
    "litellm": "litellm",
    "mistralai": "mistralai",
    "ollama": "ollama",
}

INTEGRATIONS = (
    *httpx_clients.INTEGRATIONS,
    urllib3_pools.INTEGRATION,
    aiohttp_sessions.INTEGRATION,
    *lm15_transports.INTEGRATIONS,
    *(Integration(name, module, (), generates=True, setting="http") for name, module in _CLIENTS.items()),
)
