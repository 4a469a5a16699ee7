"""The one record that every sink gets."""

from typing import NamedTuple

from opentelemetry import trace
from opentelemetry.context import Context

from whystop.context.callsite import CallSite
from whystop.diagnosis.naming import AS_SENT, StopNames
from whystop.diagnosis.summary import summarise
from whystop.model import Ending, Request
from whystop.model.features import DEFAULT_WORKLOAD, EvalSample
from whystop.model.verdict import Verdict


class SentRequest(NamedTuple):
    """A request as it went over the wire."""

    url: str
    headers: dict[str, str]
    body: bytes


class Shown(NamedTuple):
    """The names of a call as one audience may see them: masked for export, or real on the user's machine."""

    request: Request
    origin: str | None = None
    stops: StopNames = AS_SENT
    served_model: str | None = None
    summaries: tuple[str | None, ...] = ()
    """The summary of each choice."""

    def with_words(self, verdict: Verdict, served_model: str | None) -> "Shown":
        summaries = tuple([summarise(choice, self.stops) for choice in verdict.choices])
        return Shown(self.request, self.origin, self.stops, served_model, summaries)


class SettledCall(NamedTuple):
    verdict: Verdict
    exported: Shown
    start_ns: int
    end_ns: int
    workload: str = DEFAULT_WORKLOAD
    origin: str | None = None
    """Unmasked, and so not for export."""
    site: CallSite | None = None
    callers: tuple[CallSite, ...] | None = None
    """The application's lines above the call site, nearest first. None where they are not followed."""
    samples: tuple[EvalSample, ...] = ()
    """The sample of each choice, where an evaluation harness says whose they are."""
    captures: tuple[list[Ending], ...] = ()
    caller: str | None = None
    retries: int = 0
    attempt: int = 1
    first_chunk_ns: int | None = None
    span: trace.Span = trace.INVALID_SPAN
    started_as: Request | None = None
    """The request as the span was opened with it."""
    parent: Context = Context()
    context: Context = Context()
    fault: str | None = None
    """The stage at which whystop itself failed on this call."""
    sent: SentRequest | None = None
    relayed_for: str | None = None

    def origin_of(self, choice: int, shown: str | None) -> str | None:
        """Give one choice's origin, since a batch may mix tasks. `shown` is the origin of the whole call."""
        return self.samples[choice].origin if self.samples else shown

    def local(self) -> Shown:
        verdict = self.verdict
        return Shown(verdict.request, self.origin).with_words(verdict, verdict.reply.model)
