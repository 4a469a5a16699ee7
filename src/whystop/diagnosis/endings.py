"""Gives a verdict the public form that the application's own code gets."""

from whystop.diagnosis.naming import AS_SENT
from whystop.diagnosis.summary import summarise
from whystop.model import Ending
from whystop.model.verdict import ChoiceVerdict, Verdict


def endings_of(verdict: Verdict) -> tuple[Ending, ...]:
    return tuple(map(ending_of, verdict.choices))


def ending_of(choice: ChoiceVerdict) -> Ending:
    """Make the public `Ending` of a choice. It stays on the user's machine, so its stops are not masked."""
    decision, generation = choice.decision, choice.generation
    return Ending(
        outcome=choice.outcome,
        cause=decision.cause,
        evidence=decision.evidence,
        finish_reason=generation.finish_reason,
        stop_hit=decision.stop_hit,
        stop_sequence=decision.stop,
        token_limit=choice.request.limit,
        tokens_generated=generation.tokens,
        tokens_remaining=choice.tokens_remaining,
        tokens_estimated=generation.tokens_estimated,
        cancellation_source=decision.source,
        findings=tuple(choice.findings),
        suspect=choice.suspect,
        summary=summarise(choice, AS_SENT),
    )
