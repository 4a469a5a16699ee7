"""Finds the application's line that asked for a generation."""

import sys
from types import CodeType, FrameType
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
    """Most calls never report theirs, so the parts are worked out only when asked for."""

    code: CodeType
    offset: int
    module: str

    @property
    def path(self) -> str:
        return self.code.co_filename

    @property
    def line(self) -> int:
        lines = (line for start, end, line in self.code.co_lines() if start <= self.offset < end)
        return next(lines, None) or self.code.co_firstlineno

    @property
    def function(self) -> str:
        return f"{self.module}.{getattr(self.code, 'co_qualname', self.code.co_name)}"


_passed_over: set[str] = set()
"""The modules of those libraries that have been met so far."""


def find() -> CallSite | None:
    frame: FrameType | None = sys._getframe(2)
    while frame is not None:
        module = frame.f_globals.get("__name__") or ""
        if module not in _passed_over:
            if module.partition(".")[0] not in _LIBRARIES:
                return CallSite(frame.f_code, frame.f_lasti, module)
            if module in _SCHEDULERS:
                break
            _passed_over.add(module)
        frame = frame.f_back
    return None
