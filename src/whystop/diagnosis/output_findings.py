"""What is wrong with one choice's output. An estimated count proves nothing but `low_headroom`."""

from whystop.diagnosis.cause import Verdict
from whystop.records import Generation, Request
from whystop.vocabulary import OUTCOME_OF, Finding, Outcome


def output_findings(
    request: Request, generation: Generation, verdict: Verdict, remaining: int | None
) -> tuple[Finding, ...]:
    findings = []
    limit = request.limit
    if verdict.mislabelled:
        findings.append(Finding.MISLABELLED)
    if limit is not None and remaining is not None:
        if not generation.tokens_estimated and (generation.tokens or 0) > limit:
            findings.append(Finding.LIMIT_IGNORED)
        elif OUTCOME_OF[verdict.cause] is Outcome.COMPLETE and limit >= 32 and remaining < max(8, limit / 10):
            findings.append(Finding.LOW_HEADROOM)
    return tuple(findings)
