"""One call's life: open its span, and settle it exactly once.

Nothing here raises into the application.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from time import time_ns
from typing import Protocol

from opentelemetry import context as otel_context

from whystop.context import callsite, inbound, workloads
from whystop.diagnosis import diagnose
from whystop.model import Interruption, Reply, Request
from whystop.runtime import background, faults
from whystop.sinks import Call, Telemetry


class Reader(Protocol):
    """Gathers the facts of one call."""

    def finish(self) -> Reply: ...


telemetry: Telemetry | None = None
"""Set while whystop is on."""

current: ContextVar["Observation | None"] = ContextVar("whystop.observation", default=None)
"""The call that the running code is part of."""

unsettled: dict["Observation", Reader] = {}
"""Whoever takes a call out of here settles it; `dict.pop` is atomic, so only one can."""


def wanted() -> bool:
    """Whether a call that starts here is to be observed."""
    if telemetry is None:
        return False
    context = otel_context.get_current()
    return not (
        context.get(otel_context._SUPPRESS_INSTRUMENTATION_KEY) or context.get("suppress_instrumentation")
    )


def begin(request: Request, reader: Reader) -> "Observation | None":
    sinks = telemetry
    if sinks is None:
        return None
    try:
        background.start_if_work_waits()
        served = inbound.current.get()
        caller = None
        if served is not None:
            served.generation_begins()
            caller = served.caller
        call = sinks.start(request, workloads.current.get(), callsite.find())
        call.caller = caller
        observation = Observation(sinks, call)
    except Exception:
        faults.report("begin")
        return None
    unsettled[observation] = reader
    return observation


def settle_all(interruption: Interruption) -> None:
    for observation in tuple(unsettled):
        observation.settle(interruption)


class Observation:
    """As a context manager, it makes the call's span current. Never hold it across a `yield`."""

    __slots__ = ("__weakref__", "_tokens", "call", "on_settled", "telemetry")

    def __init__(self, telemetry: Telemetry, call: Call) -> None:
        self.telemetry = telemetry
        self.call = call
        self.on_settled: Callable[[], object] | None = None

    def __enter__(self) -> None:
        self._tokens = (otel_context.attach(self.call.context), current.set(self))

    def __exit__(self, *exc_info: object) -> None:
        attached, token = self._tokens
        try:
            current.reset(token)
        except ValueError:  # a coroutine that was dropped in mid-call is closed in another context
            return
        otel_context.detach(attached)

    def settle(self, interruption: Interruption | None = None, end_ns: int | None = None) -> None:
        """Record the ending. Later calls do nothing."""
        reader = unsettled.pop(self, None)
        if reader is None:
            return
        end_ns = end_ns or time_ns()
        self._leave()
        if background.in_collector() or (interruption is not None and background.in_finalizer()):
            background.submit(partial(self._record, reader, interruption, end_ns))
        else:
            self._record(reader, interruption, end_ns)

    def discard(self) -> None:
        """Forget a call that turned out to be no generation. Its span is never ended, so never exported."""
        if unsettled.pop(self, None) is not None:
            self._leave()

    def _leave(self) -> None:
        on_settled, self.on_settled = self.on_settled, None
        if on_settled is not None:
            try:
                on_settled()
            except Exception:
                faults.report("settle")

    def _record(self, reader: Reader, interruption: Interruption | None, end_ns: int) -> None:
        call = self.call
        try:
            reply = reader.finish()
            if interruption is not None:
                reply = reply.interrupted()
            endings = diagnose(
                call.request,
                reply,
                interruption,
                expect_truncation=call.workload.expect_truncation,
                quote_stops=self.telemetry.settings.export_stops,
            )
        except Exception:
            faults.report("diagnose")
            self.telemetry.give_up(call, end_ns)
        else:
            self.telemetry.finish(call, reply, endings, interruption, end_ns)
