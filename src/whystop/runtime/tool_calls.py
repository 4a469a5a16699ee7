"""Remembers the tool calls of recent traces, as checksums, to notice an agent that is stuck."""

from collections import OrderedDict

from opentelemetry import trace
from opentelemetry.context import Context

from whystop.model import Reply

_MOST_TRACES = 1000
_MOST_CALLS = 16

_traces: OrderedDict[int, dict[int, int]] = OrderedDict()
"""Latest last. Each step on it is atomic, and a race between threads costs a count at worst."""


def count(parent: Context, reply: Reply) -> dict[int, int] | None:
    """How often the trace has made each call of this reply, since it last made a call that was new.

    So two calls in turn are a loop too, and the same test run after each new edit is none.
    """
    made = {each.calls_fingerprint for each in reply.generations if each.calls_fingerprint is not None}
    trace_id = trace.get_current_span(parent).get_span_context().trace_id if made else 0
    if not trace_id:
        return None
    times = _traces.pop(trace_id, {})
    if not made <= times.keys():
        times = dict.fromkeys(list(times)[-_MOST_CALLS:], 0)
    for fingerprint in made:
        times[fingerprint] = times.pop(fingerprint, 0) + 1
    counted = dict(times)
    _traces[trace_id] = times
    if len(_traces) > _MOST_TRACES:
        _traces.popitem(last=False)
    return counted
