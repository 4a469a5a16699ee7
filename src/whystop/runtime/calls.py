"""One call's life: open its span, and settle it exactly once. Nothing here raises into the application."""

from contextvars import Token
from functools import partial
from time import time_ns
from typing import Protocol

from opentelemetry import context as otel_context
from opentelemetry import trace

from whystop.context import callsite, captures, inbound, origins, workloads
from whystop.diagnosis import diagnose
from whystop.model import Ending, Generation, Interruption, Reply, Request
from whystop.model.vocabulary import Cause, Source
from whystop.runtime import background, core, faults, nesting, tool_calls
from whystop.runtime.nesting import Layer
from whystop.sinks import SettledCall, spans
from whystop.sinks.series import SUPPRESSED


class ReplySource(Protocol):
    """Gathers the facts of one call."""

    def finish(self) -> Reply: ...


class UnfinishedStream(Protocol):
    def end_unread(self, otherwise: Source = ...) -> None: ...

    def end_if_idle(self, now_ns: int) -> None: ...

    def forget(self) -> None: ...


unsettled: dict["Call", ReplySource] = {}
"""Whoever takes a call out of here settles it; `dict.pop` is atomic, so only one can."""


def wanted(layer: Layer, subject: object = None) -> bool:
    """Whether a generation that starts here is to be observed."""
    if core.active is None or nesting.is_already_seen(layer, subject):
        return False
    context = otel_context.get_current()
    return not (context.get(SUPPRESSED) or context.get("suppress_instrumentation"))


def begin(request: Request, source: ReplySource, layer: Layer, subject: object = None) -> "Call | None":
    runtime = core.active
    if runtime is None:
        return None
    try:
        background.start_if_work_waits()
        runtime.routes.refresh()
        if runtime.before_call is not None:
            runtime.before_call()
        call = Call(runtime, request, layer, subject)
    except Exception:
        faults.report("begin")
        return None
    unsettled[call] = source
    return call


def end_all_at_shutdown() -> None:
    for call in tuple(unsettled):
        if (stream := call.stream) is not None:
            stream.end_unread(Source.SHUTDOWN)
        call.settle(Interruption(Cause.CANCELLED, Source.SHUTDOWN.value))


def _end_idle_streams() -> None:
    now_ns = time_ns()
    for call in tuple(unsettled):
        if (stream := call.stream) is not None:
            stream.end_if_idle(now_ns)


background.periodic.append(_end_idle_streams)


class Call:
    """What is known of a call besides its reply. Integrations fill it in until it is settled.

    As a context manager, it makes the call's span current. Never hold it across a `yield`.
    """

    first_chunk_ns: int | None = None
    retries = 0
    site: callsite.CallSite | None = None
    origin: str | None = None
    caller: str | None = None
    """The service that called this one."""
    stream: UnfinishedStream | None = None
    partly_read = False
    """Set it when a fault or a limit of ours has cost us a part of the reply."""
    running = False

    def __init__(self, runtime: core.Runtime, request: Request, layer: Layer, subject: object) -> None:
        self.runtime = runtime
        self.request = self.started_as = request
        """Replace `request` where the settings in force become known only after the start."""
        self.layer = layer
        self.subject = subject
        self.workload = workloads.current.get()
        self.captures = captures.current.get()
        if (served := inbound.current.get()) is not None:
            served.generation_begins()
            self.caller = served.caller
        try:
            self.site = callsite.find() or (callsite.of_function(served.handler()) if served else None)
            self.origin = origins.find(self.site)
        except Exception:  # the ending matters more than whose it is
            faults.report("origin")
        self.parent = self.context = otel_context.get_current()
        """`context` is the caller's, with the span current."""
        self.span: trace.Span = trace.INVALID_SPAN
        self.start_ns = time_ns()
        name, kind, attributes = spans.opening(request, self.workload.name, runtime.settings.export_stops)
        try:
            self.span = runtime.routes.tracer.start_span(
                name, self.parent, kind, attributes, start_time=self.start_ns
            )
            if self.span.get_span_context().is_valid:
                self.context = trace.set_span_in_context(self.span, self.parent)
        except Exception:  # the application's sampler or span processor raised
            faults.report("span")

    def __enter__(self) -> None:
        self._attached = otel_context.attach(self.context)
        self._outer: Token[Call | None] = nesting.current.set(self)
        self.running = True

    def __exit__(self, *exc_info: object) -> None:
        self.running = False
        try:
            nesting.current.reset(self._outer)
        except ValueError:  # a coroutine that was dropped in mid-call is closed in another context
            return
        otel_context.detach(self._attached)

    def report_fault(self, stage: str = "read") -> None:
        """Account for the exception that is being handled, which has cost us a part of the reply."""
        self.partly_read = True
        faults.report(stage)

    def settle(self, interruption: Interruption | None = None, end_ns: int | None = None) -> None:
        """Record the ending. Later calls do nothing."""
        source = unsettled.pop(self, None)
        if source is None:
            return
        end_ns = end_ns or time_ns()
        stream, self.stream = self.stream, None
        if stream is not None:
            stream.forget()
        if background.in_collector() or (interruption is not None and background.in_finalizer()):
            background.submit(partial(self._record, source, interruption, end_ns))
        else:
            self._record(source, interruption, end_ns)

    def _record(self, source: ReplySource, interruption: Interruption | None, end_ns: int) -> None:
        try:
            reply = source.finish()
            if self.partly_read:
                reply = reply.partly_read()
                # The finish reason may have come unseen, and leaving after it is no cancellation.
                if interruption is not None and interruption.source and not interruption.error_type:
                    interruption = None
            if interruption is not None:
                reply = reply.interrupted()
            times_called = None
            if interruption is None and reply.generations[0].tool_call:
                times_called = tool_calls.count(self.parent, reply)
            endings = diagnose(
                self.request,
                reply,
                interruption,
                expect_truncation=self.workload.expect_truncation,
                quote_stops=self.runtime.settings.export_stops,
                times_called=times_called,
            )
            settled = SettledCall.of(self, reply, endings, interruption, end_ns)
        except Exception:
            faults.report("diagnose")
            settled = SettledCall.of(self, Reply((Generation(),)), (Ending.unknown(),), None, end_ns)
        self.runtime.record(settled)
