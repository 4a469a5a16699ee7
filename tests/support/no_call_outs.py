"""Import this before a vendor's library. It switches off their call-outs, and refuses any that is left."""

import os
import sys
import tempfile

_cache = tempfile.TemporaryDirectory()
_TABLES = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")

os.environ.update(
    {f"LITELLM_LOCAL_{name}": "True" for name in _TABLES},
    LITELLM_MODE="PRODUCTION",
    DSPY_CACHEDIR=_cache.name,
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    AWS_ACCESS_KEY_ID="dummy",
    AWS_SECRET_ACCESS_KEY="dummy",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    NO_GCE_CHECK="true",
)


def _only_loopback(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if (host.decode() if isinstance(host, bytes) else host) not in (None, "127.0.0.1", "::1", "localhost"):
        raise OSError(f"a test tried to reach {host}")


sys.addaudithook(_only_loopback)
