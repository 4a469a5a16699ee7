"""Hands endings to the application's own code: `whystop.capture` and `whystop.on_ending`."""

from contextvars import ContextVar
from dataclasses import replace

from whystop.context.captures import Listener, callbacks
from whystop.diagnosis.endings import ending_of
from whystop.model import Ending
from whystop.process import faults
from whystop.sinks.settled import SettledCall

_listening: ContextVar[bool] = ContextVar("whystop.listening", default=False)


def tell(call: SettledCall) -> None:
    if not (call.captures or callbacks):
        return
    endings = [whose_ending(call, index) for index in range(len(call.verdict.choices))]
    for captured in call.captures:
        captured.extend(endings)
    # A callback that asks a model would otherwise be called for that too, without end.
    if callbacks and not _listening.get():
        token = _listening.set(True)
        try:
            for ending in endings:
                for listener in tuple(callbacks.values()):
                    _call(listener, ending)
        finally:
            _listening.reset(token)


def whose_ending(call: SettledCall, index: int) -> Ending:
    """Give one choice's ending, with the names of whose it was."""
    span = call.span.get_span_context()
    return replace(
        ending_of(call.verdict.choices[index]),
        model=call.verdict.request.model,
        workload=call.workload,
        origin=call.origin_of(index, call.origin),
        call_site=call.site and call.site.place,
        trace_id=f"{span.trace_id:032x}" if span.is_valid else None,
    )


def _call(listener: Listener, ending: Ending) -> None:
    try:
        listener(ending)
    except Exception as error:
        faults.reraise_if_from_signal()
        name = getattr(listener, "__qualname__", type(listener).__name__)
        faults.warn_once(f"the callback {name}, given to on_ending, raised {type(error).__name__}")
