"""From version 2, the anthropic client makes a span of its own for each call, inside whystop's.

It does not heed the conventions' key against a second count of tokens, so whystop's span gives way instead.

It also sends a `traceparent` for its own span. Where it has no tracer, "its own" is whichever span is
current, so ours would add a header that the application never sent.
"""

from opentelemetry import trace

from whystop.integrations.clients.api_call import ApiCall
from whystop.integrations.integration import Args, Kwargs, Original, Patch
from whystop.process import faults
from whystop.runtime import calls, nesting


def _inject_as_without_us(wrapped: Original, _: None, args: Args, kwargs: Kwargs) -> object:
    call = nesting.current.get()
    try:
        if call is not None and args and args[0].get_span_context() == call.span.get_span_context():
            args = (trace.get_current_span(call.parent), *args[1:])
    except Exception:
        faults.report("request")
    return wrapped(*args, **kwargs)


def _start_span(wrapped: Original, _: None, args: Args, kwargs: Kwargs) -> object:
    span = wrapped(*args, **kwargs)
    try:
        pending = calls.unsettled.get(call) if (call := nesting.current.get()) is not None else None
        if isinstance(pending, ApiCall) and span is not None and span.is_recording():
            pending.usage_on_another_span = True
    except Exception:
        faults.report("request")
    return span


PATCHES = (
    Patch("anthropic._base_client", "inject_trace_headers", _inject_as_without_us, optional=True),
    Patch("anthropic._base_client", "start_api_call_span", _start_span, optional=True),
)
