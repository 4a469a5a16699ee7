from dataclasses import dataclass

from whystop.model.vocabulary import Cause, Evidence, Finding, Outcome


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
    """The model, as the request named it."""
    workload: str | None = None
    origin: str | None = None
    call_site: str | None = None
    """The application's line, as `path:line`."""
    trace_id: str | None = None
    """The trace's id in hexadecimal, or None where nothing traces the call."""
