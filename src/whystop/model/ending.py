from dataclasses import dataclass

from whystop.model.vocabulary import Cause, Evidence, Finding, Outcome

UNREAD = (
    "whystop could not read the whole reply, for its size or a fault of its own; its ending is not known."
)


@dataclass(frozen=True, kw_only=True)
class Ending:
    """Why one choice ended. None stands for what is not known or does not apply."""

    outcome: Outcome
    cause: Cause
    evidence: Evidence
    finish_reason: str | None
    stop_hit: bool | None
    stop_sequence: str | None
    token_limit: int | None
    tokens_generated: int | None
    tokens_remaining: int | None
    tokens_estimated: bool
    cancellation_source: str | None
    findings: tuple[Finding, ...]
    suspect: bool
    summary: str | None
    # The rest are known only for a live call, in `capture` and `on_ending`.
    model: str | None = None
    """As the request named it."""
    workload: str | None = None
    origin: str | None = None
    call_site: str | None = None
    """The application's line, as `path:line`."""
    trace_id: str | None = None
    """In hexadecimal. None where nothing traces the call."""

    @staticmethod
    def unknown() -> "Ending":
        """For a call that we failed to diagnose, which must still have its one ending."""
        return Ending(
            outcome=Outcome.UNKNOWN,
            cause=Cause.UNKNOWN,
            evidence=Evidence.INFERRED,
            finish_reason=None,
            stop_hit=None,
            stop_sequence=None,
            token_limit=None,
            tokens_generated=None,
            tokens_remaining=None,
            tokens_estimated=False,
            cancellation_source=None,
            findings=(),
            suspect=True,
            summary=UNREAD,
        )
