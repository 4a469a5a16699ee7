"""Keeps whystop's span out of the requests of the anthropic client.

That client sends a `traceparent` for its own span. Where it has no tracer, "its own" is whichever span is
current, so ours would add a header that the application never sent.
"""

from typing import Any

from opentelemetry import trace

from whystop.integrations.patcher import Patch
from whystop.runtime import faults, observe


def _inject_as_without_us(wrapped: Any, _: None, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    observation = observe.current.get()
    try:
        if observation is not None and args:
            call = observation.call
            if args[0].get_span_context() == call.span.get_span_context():
                args = (trace.get_current_span(call.parent), *args[1:])
    except Exception:
        faults.report("request")
    return wrapped(*args, **kwargs)


PATCHES = (Patch("anthropic._base_client", "inject_trace_headers", _inject_as_without_us, optional=True),)
