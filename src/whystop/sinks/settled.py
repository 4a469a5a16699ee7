"""The one record that every sink gets."""

from typing import TYPE_CHECKING, NamedTuple

from opentelemetry.context import Context
from opentelemetry.trace import Span

from whystop.context.callsite import CallSite
from whystop.model import Ending, Interruption, Reply, Request
from whystop.model.vocabulary import PRECEDENCE, Outcome, Source

if TYPE_CHECKING:
    from whystop.runtime.calls import Call

_TIMEOUTS = (Source.CLIENT_TIMEOUT.value, Source.DEADLINE.value)


class SettledCall(NamedTuple):
    request: Request
    started_as: Request
    """The request as the span was opened with it."""
    reply: Reply
    interruption: Interruption | None
    endings: tuple[Ending, ...]
    lead: Ending
    """The ending that stands for the call: the one whose cause comes first."""
    error_type: str | None
    """Set exactly where the span's status is ERROR."""
    workload: str
    origin: str | None
    site: CallSite | None
    captures: tuple[list[Ending], ...]
    caller: str | None
    retries: int
    span: Span
    parent: Context
    context: Context
    start_ns: int
    first_chunk_ns: int | None
    end_ns: int

    @staticmethod
    def of(
        call: "Call",
        reply: Reply,
        endings: tuple[Ending, ...],
        interruption: Interruption | None,
        end_ns: int,
    ) -> "SettledCall":
        lead = endings[0] if len(endings) == 1 else min(endings, key=_rank)
        error_type = None
        if lead.suspect and (lead.outcome is Outcome.FAILED or lead.cancellation_source in _TIMEOUTS):
            said, raised = (each and each.error_type for each in (reply.error, interruption))
            error_type = said or raised or lead.cancellation_source or lead.cause.value
        return SettledCall(
            call.request,
            call.started_as,
            reply,
            interruption,
            endings,
            lead,
            error_type,
            call.workload.name,
            call.origin,
            call.site,
            call.captures,
            call.caller,
            call.retries,
            call.span,
            call.parent,
            call.context,
            call.start_ns,
            call.first_chunk_ns,
            end_ns,
        )


def _rank(ending: Ending) -> tuple[int, bool]:
    return PRECEDENCE[ending.cause], not ending.suspect
