"""The rows of a call that the report judges itself: a batch's result, or another instrumentation's span."""

from functools import lru_cache

from msgspec import structs

from whystop.diagnosis.naming import AS_SENT
from whystop.diagnosis.summary import summarise
from whystop.model.verdict import Verdict
from whystop.report.rows import Profile, Row, StoredEnding


def rows_of(verdict: Verdict, call: Profile) -> tuple[Row, ...]:
    """Make a row of each choice of a verdict. `call` says whose call it was."""
    rows = []
    for index, choice in enumerate(verdict.choices):
        is_lead, error = index == verdict.lead, choice.error if choice.suspect else None
        ending = StoredEnding(
            outcome=choice.outcome.value,
            cause=choice.cause.value,
            suspect=choice.suspect,
            findings=tuple(sorted(finding.value for finding in choice.findings)),
            source=choice.decision.source,
            error_type=verdict.error_type if choice.cause is verdict.leading.cause else None,
            status=error and error.status,
            stop=choice.decision.stop,
            estimated=choice.generation.tokens_estimated,
            summary=summarise(choice, AS_SENT),
            wastes_input=is_lead and verdict.wasted_input > 0,
        )
        profile = structs.replace(
            call,
            ending=ending,
            is_first=is_lead,
            limit=choice.request.limit,
            stops=choice.request.stops,
            sample=call.sample if choice.suspect else None,
        )
        rows.append(Row(_shared(profile), choice.generation.tokens, choice.wasted))
    return tuple(rows)


@lru_cache(maxsize=4096)
def _shared(profile: Profile) -> Profile:
    """Give one object for equal profiles, which then compare at once."""
    return profile
