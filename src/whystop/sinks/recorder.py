"""Hands each call to the sinks. A fault in one sink does not cost the others their record."""

from time import time_ns

from opentelemetry import context as otel_context
from opentelemetry import trace

from whystop.context.callsite import CallSite
from whystop.context.workloads import Workload
from whystop.diagnosis import diagnose
from whystop.model import Ending, Generation, Interruption, Reply, Request
from whystop.model.vocabulary import PRECEDENCE
from whystop.runtime import faults
from whystop.runtime.settings import Settings
from whystop.sinks import spans
from whystop.sinks.call import Call
from whystop.sinks.logs import SuspectLog
from whystop.sinks.routes import Routes
from whystop.sinks.run_file import RunFile


class Telemetry:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.routes = Routes(settings)
        self._run_file = RunFile(settings.run_file) if settings.run_file else None
        # `whystop run` prints a report of its own.
        self._log = SuspectLog(warn_without_provider=self._run_file is None)

    def start(self, request: Request, workload: Workload, site: CallSite | None) -> Call:
        self.routes.refresh()
        parent = otel_context.get_current()
        name, kind, attributes = spans.opening(request, workload.name, self.settings.export_stops)
        start_ns = time_ns()
        try:
            span = self.routes.tracer.start_span(name, parent, kind, attributes, start_time=start_ns)
            context = trace.set_span_in_context(span, parent)
        except Exception:  # the application's sampler or span processor raised
            faults.report("span")
            span, context = trace.INVALID_SPAN, parent
        if not span.get_span_context().is_valid:
            context = parent
        return Call(request, workload, site, span, parent, context, start_ns, request)

    def finish(
        self,
        call: Call,
        reply: Reply,
        endings: tuple[Ending, ...],
        interruption: Interruption | None,
        end_ns: int,
    ) -> None:
        error_type = None
        try:
            lead = endings[0] if len(endings) == 1 else min(endings, key=_rank)
            error_type = spans.error_type(lead, reply, interruption)
            if self._run_file is not None or call.span.is_recording():
                attributes = spans.closing(call, reply, endings, lead, error_type, self.settings.export_stops)
                if self._run_file is not None:
                    self._run_file.write(call, attributes, end_ns, self.routes, self.settings.export_stops)
                spans.end(call, attributes, end_ns)
        except Exception:
            faults.report("span")
        try:
            if self.routes.metrics is not None:
                self.routes.metrics.record(call, reply, endings, error_type, end_ns)
        except Exception:
            faults.report("metrics")
        try:
            for ending in endings:
                if ending.suspect:
                    self._log.write(self.routes.logger, call, ending, end_ns)
        except Exception:
            faults.report("log")

    def give_up(self, call: Call, end_ns: int) -> None:
        """Record a call that we failed to read as `unknown`, so that it still has its one ending."""
        try:
            reply = Reply((Generation(),))
            request = call.request
            bare = Request(request.api, request.provider, request.model)
            self.finish(call, reply, diagnose(bare, reply), None, end_ns)
        except Exception:
            faults.report("give_up")
            try:
                call.span.end(end_ns)
            except Exception:
                faults.report("span")

    def close(self) -> None:
        self.routes.close()


def _rank(ending: Ending) -> tuple[int, bool]:
    return PRECEDENCE[ending.cause], not ending.suspect
