"""Finds the application's line that asked for a generation."""

import sys
from types import FrameType
from typing import NamedTuple

_LIBRARIES = frozenset(
    """
    accelerate anthropic anyio ddtrace instructor langchain langchain_anthropic langchain_core
    langchain_huggingface langchain_openai langgraph litellm llama_index logfire openai openinference
    openlit opentelemetry peft pydantic_ai sentry_sdk tenacity torch transformers whystop wrapt
    """.split()  # noqa: SIM905
).union(sys.stdlib_module_names)

# Above these lies whoever started the thread or the loop, not whoever made the call.
_SCHEDULERS = frozenset({"asyncio.events", "asyncio.runners", "threading"})


class CallSite(NamedTuple):
    path: str
    line: int
    function: str


def find() -> CallSite | None:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        module = frame.f_globals.get("__name__") or ""
        if module.partition(".")[0] not in _LIBRARIES:
            code = frame.f_code
            name = getattr(code, "co_qualname", code.co_name)
            return CallSite(code.co_filename, frame.f_lineno, f"{module}.{name}")
        if module in _SCHEDULERS:
            break
        frame = frame.f_back
    return None
