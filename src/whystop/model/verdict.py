"""What `judge` concludes. Every sink and view reads this record, and none decides again.

It holds no sentence. Those are made from it last, once it is known how the stops may be named.
"""

from collections.abc import Mapping
from typing import NamedTuple

from whystop.model.exchange import Problem
from whystop.model.generation import Generation, Interruption, Reply, Timing
from whystop.model.request import Request
from whystop.model.vocabulary import Cause, Evidence, Finding, Outcome

Amounts = Mapping[Finding, int | str | None]
"""Each finding, with the count or the place that shows it, where there is one."""


class Decision(NamedTuple):
    """The cause of one choice's ending, and what is known with it."""

    cause: Cause
    evidence: Evidence = Evidence.REPORTED
    stop_hit: bool | None = False
    stop: str | None = None
    source: str | None = None
    error_type: str | None = None
    mislabelled: bool = False


class ChoiceVerdict(NamedTuple):
    outcome: Outcome
    decision: Decision
    findings: Amounts
    suspect: bool
    tokens_remaining: int | None
    wasted: int
    """The output tokens that were paid for and thrown away."""
    request: Request
    """The request, with the limit that was in force for this choice."""
    generation: Generation
    problems: tuple[Problem, ...]
    """The cases behind the findings that concern the request."""
    error: Interruption | None
    timing: Timing | None
    input_tokens: int | None = None

    @property
    def cause(self) -> Cause:
        return self.decision.cause

    @property
    def is_notable(self) -> bool:
        """True if there is something to tell the user."""
        return self.suspect or bool(self.findings)


class Verdict(NamedTuple):
    request: Request
    reply: Reply
    choices: tuple[ChoiceVerdict, ...]
    lead: int
    """The index of the choice that stands for the call: a suspect one before any other, then by cause."""
    error_type: str | None
    """Set exactly where the call failed or timed out."""
    wasted_input: int
    """The prompt's tokens, where every choice was thrown away."""

    @property
    def leading(self) -> ChoiceVerdict:
        return self.choices[self.lead]
