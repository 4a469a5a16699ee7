"""The OpenAI Agents SDK and DSPy. pydantic-ai and LangGraph can be asked, and need no patch."""

from typing import Protocol

from whystop.context import origins
from whystop.integrations.integration import Args, Integration, Kwargs, Original, Patch, PrivateState, before

_LOST = "the agent's name as origin"
_MODULE = "module "


class _SpanData(Protocol):
    type: str
    name: str


class _AgentsSpan(Protocol):
    span_data: _SpanData


def _span_starts(span: _AgentsSpan, mark_as_current: bool = False) -> None:
    """The SDK's trace processors would be the seam, but they hear nothing when its tracing is off."""
    if mark_as_current and span.span_data.type == "agent":
        origins.enter(f"agent {span.span_data.name}", span)


def _span_finishes(span: _AgentsSpan, reset_current: bool = False) -> None:
    origins.leave(span)


def _module_name(module: object) -> str | None:
    """Name a DSPy module. Every call ends in DSPy's own `Predict`, so its own count only if outermost."""
    kind, outer = type(module), origins.current.get()
    is_nested = outer is not None and not outer.ended and outer.name.startswith(_MODULE)
    if kind.__module__.startswith("dspy.") and is_nested:
        return None
    return _MODULE + kind.__name__


def _call_module(wrapped: Original, module: object, args: Args, kwargs: Kwargs) -> object:
    with origins.inside(_module_name(module)):
        return wrapped(*args, **kwargs)


async def _await_module(wrapped: Original, module: object, args: Args, kwargs: Kwargs) -> object:
    with origins.inside(_module_name(module)):
        return await wrapped(*args, **kwargs)


INTEGRATIONS = (
    Integration(
        "openai-agents",
        "agents.tracing",
        tuple(
            Patch("agents.tracing.spans", f"{kind}.{method}", before(note, "origin"), _LOST)
            for kind in ("SpanImpl", "NoOpSpan")
            for method, note in (("start", _span_starts), ("finish", _span_finishes))
        ),
    ),
    Integration(
        "pydantic-ai-slim",
        "pydantic_ai",
        (),
        private_state=(
            PrivateState(lambda package: package._run_context, ("get_current_run_context",), _LOST),
        ),
    ),
    Integration(
        "dspy",
        "dspy",
        (
            Patch("dspy.primitives.module", "Module.__call__", _call_module, "the module's name as origin"),
            Patch("dspy.primitives.module", "Module.acall", _await_module, "the module's name as origin"),
        ),
    ),
)
