"""One call's life: open its span, and settle it exactly once. Nothing here raises into the application."""

import weakref
from contextvars import Token
from functools import partial
from time import time_ns
from typing import Protocol

from opentelemetry import context as otel_context
from opentelemetry import trace

from whystop.context import callsite, surroundings
from whystop.context.surroundings import Surroundings
from whystop.diagnosis import judge
from whystop.export.sdk import SUPPRESSED
from whystop.model import Generation, Interruption, Reply, Request
from whystop.model.exchange import Exchange
from whystop.model.features import DEFAULT_WORKLOAD, EvalSample
from whystop.model.generation import Timing
from whystop.model.history import RecentTurns
from whystop.model.verdict import ChoiceVerdict, Decision, Verdict
from whystop.model.vocabulary import Cause, Evidence, Outcome, Source
from whystop.process import background, faults
from whystop.runtime import attempts, core, nesting
from whystop.runtime.nesting import Layer
from whystop.sinks import SettledCall, masking, spans
from whystop.sinks.settled import SentRequest, Shown

_LOOK_EVERY_NS = 250_000_000
"""Counting a stream's output costs too much to do for each chunk."""


class ReplySource(Protocol):
    """Gathers the facts of one call."""

    def finish(self) -> Reply: ...


class UnfinishedStream(Protocol):
    last_ns: int

    def end_unread(self, otherwise: Source = ...) -> None: ...

    def end_if_idle(self, now_ns: int) -> None: ...

    def end_if_finished(self) -> None: ...

    def forget(self) -> None: ...


unsettled: dict["Call", ReplySource] = {}
"""Whoever takes a call out of here settles it; `dict.pop` is atomic, so only one can."""


def wanted(layer: Layer, subject: object = None) -> bool:
    """Whether a generation that starts here is to be observed."""
    if core.active is None or nesting.is_already_seen(layer, subject):
        return False
    context = otel_context.get_current()
    return not (context.get(SUPPRESSED) or context.get("suppress_instrumentation"))


def begin(
    request: Request,
    source: ReplySource,
    layer: Layer,
    subject: object = None,
    around: Surroundings | None = None,
) -> "Call | None":
    """Begin a call. `around` replaces the current surroundings, for one that was created elsewhere."""
    runtime = core.active
    if runtime is None:
        return None
    if request.server_port in runtime.settings.run_proxy_ports and request.server_address == "127.0.0.1":
        # Under `whystop run --proxy` the proxy records the call, but the program may still be listening.
        runtime = core.Runtime(runtime.settings, runtime.routes, {"listeners": runtime.sinks["listeners"]})
    try:
        background.start_if_work_waits()
        runtime.routes.refresh()
        call = Call(runtime, request, layer, subject, around)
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
    heard_ns = 0
    """When the server last sent anything, a keep-alive included."""
    last_chunk_ns = _output_count = _output_ns = 0
    retries = 0
    history = RecentTurns()
    sent: SentRequest | None = None
    """The request as it was sent, only while `WHYSTOP_KEEP` is set."""
    fault: str | None = None
    around = Surroundings()
    origin: str | None = None
    caller: str | None = None
    """The service that called this one."""
    stream: UnfinishedStream | None = None
    partly_read = False
    """True if part of the reply was missed, through an internal error or a size limit."""
    running = False

    def __init__(
        self,
        runtime: core.Runtime,
        request: Request,
        layer: Layer,
        subject: object,
        around: Surroundings | None,
    ) -> None:
        self.runtime = runtime
        self.request = request
        """Replace it where the settings in force become known only after the start."""
        self.layer = layer
        self.subject = subject
        try:
            around = self.around = around or surroundings.here()
            self.caller = None if around.request is None else around.request.caller()
            self.origin = around.origin()
        except Exception:  # the ending matters more than whose it is
            faults.report("origin")
        self.parent = otel_context.get_current()
        if self.around.span is not None and not trace.get_current_span().get_span_context().is_valid:
            self.parent = trace.set_span_in_context(self.around.span)
        self.context = self.parent
        """The caller's OpenTelemetry context, with this call's span as the current one."""
        self.span: trace.Span = trace.INVALID_SPAN
        self.start_ns = time_ns()
        self.next_look_ns = self.start_ns + _LOOK_EVERY_NS
        """When `note_output` is next due."""
        self._begun_with = request
        self._files: masking.SourceFiles | None = None
        self._exported = self._for_export(request)
        named = self.around.workload.name
        self.workload = (runtime.settings.workload or named) if named == DEFAULT_WORKLOAD else named
        name, kind, attributes = spans.opening(
            self._exported.request, self.workload, self._exported.stops.hidden
        )
        if "span" not in runtime.sinks:
            return
        try:
            # A copy, since a sampler may change what it is given.
            self.span = runtime.routes.tracer.start_span(
                name, self.parent, kind, dict(attributes), start_time=self.start_ns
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
        """Report the current exception as an internal error, and mark the reply as partly read."""
        self.partly_read, self.fault = True, stage
        faults.report(stage)

    def discard(self) -> None:
        """Record nothing, since this turned out to be no generation. A span that never ends is not sent."""
        unsettled.pop(self, None)

    def settle(self, interruption: Interruption | None = None, end_ns: int | None = None) -> None:
        """Record the ending. Later calls do nothing."""
        source = unsettled.pop(self, None)
        if source is None:
            return
        end_ns = end_ns or time_ns()
        stream, self.stream = self.stream, None
        if stream is not None:
            self.heard_ns = max(self.heard_ns, stream.last_ns)
            self.last_chunk_ns = stream.last_ns
            stream.forget()
        if background.may_hold_locks():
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
            is_whole = interruption is None and reply.error is None and reply.generations[0].whole
            timing = None if is_whole else self._timing(source, end_ns)
            expected = self.around.workload.expected
            verdict = judge(Exchange(self.request, reply, interruption, self.history.steps, timing, expected))
            if self.partly_read and verdict.leading.cause is Cause.UNKNOWN:
                self.fault = self.fault or "read"  # the reply may have been cut, so no gate may pass on it
            settled = self._settled(verdict, end_ns)
        except Exception:
            self.report_fault("diagnose")
            settled = self._settled(_unjudged(self._begun_with), end_ns)
        self.runtime.record(settled)

    def _sender(self) -> tuple[object, ...]:
        """The model, and the trace and incoming request that this call serves."""
        request = self.around.request
        trace_id = trace.get_current_span(self.parent).get_span_context().trace_id
        return self.request.model, trace_id, request and weakref.ref(request)

    def note_output(self, by_ns: int, source: ReplySource | None = None) -> None:
        """Record that any output that is new since the last look had come by `by_ns`."""
        self.next_look_ns = by_ns + _LOOK_EVERY_NS
        count_output = getattr(source or unsettled.get(self), "count_output", None)
        if count_output is None:  # a model in this process sends nothing but output
            self._output_ns = by_ns
        elif (count := count_output()) != self._output_count:
            self._output_count, self._output_ns = count, by_ns

    def _timing(self, source: ReplySource, end_ns: int) -> Timing:
        self.note_output(self.last_chunk_ns, source)
        times = (self.heard_ns, self.start_ns, self._output_ns)
        return Timing(*(round(max(end_ns - (since or self.start_ns), 0) / 1e9, 3) for since in times))

    def _for_export(self, request: Request) -> Shown:
        return masking.for_export(
            request, self.origin, self.runtime.settings.export_stops, self._source_files
        )

    def _source_files(self, with_callers: bool) -> masking.SourceFiles:
        """The files whose words may be exported. The stack is read once, while the call begins."""
        site = self.around.site
        own = ((site.path, site.module),) if site else ()
        if not with_callers:
            return own
        if self._files is None:
            self._files = (*own, *callsite.files().items()) if self.span is trace.INVALID_SPAN else own
        return self._files

    def _samples(self, choices: int) -> tuple[EvalSample, ...]:
        """Give each choice its evaluation's sample. The choices of one prompt stand together."""
        rows = () if self.around.feature is None else self.around.feature.samples
        if not rows or choices % len(rows):
            return ()
        return tuple(row for row in rows for _ in range(choices // len(rows)))

    def _settled(self, verdict: Verdict, end_ns: int) -> SettledCall:
        around, served = self.around, verdict.reply.model
        exported = (
            self._exported if verdict.request is self._begun_with else self._for_export(verdict.request)
        )
        if served is not None and self.runtime.settings.export_stops != "raw":
            served = masking.masked_model(served)
        return SettledCall(
            verdict,
            exported.with_words(verdict, served),
            self.start_ns,
            end_ns,
            self.workload,
            self.origin,
            around.site,
            around.callers(),
            self._samples(len(verdict.choices)),
            around.captures,
            self.caller,
            self.retries,
            attempts.attempt_of(self.history, self._sender, verdict.leading.suspect, self.start_ns, end_ns),
            self.first_chunk_ns,
            self.span,
            self._exported.request,
            self.parent,
            self.context,
            self.fault,
            self.sent,
            None if around.request is None else around.request.relayed_for,
        )


def _unjudged(request: Request) -> Verdict:
    """Give a verdict for a call that `judge` itself failed on, which must still have its one ending."""
    generation, decision = Generation(unread=True), Decision(Cause.UNKNOWN, Evidence.INFERRED, None)
    choice = ChoiceVerdict(Outcome.UNKNOWN, decision, {}, True, None, 0, request, generation, (), None, None)
    return Verdict(request, Reply((generation,)), (choice,), 0, None, 0)
