from dataclasses import dataclass
from typing import TYPE_CHECKING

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

    if not TYPE_CHECKING:
        # The generated one calls `object.__setattr__` for each field, which costs more than the diagnosis.
        def __init__(self, **fields: object) -> None:
            object.__setattr__(self, "__dict__", fields)
