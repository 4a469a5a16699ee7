"""What to do about each finding, in one sentence."""

from collections.abc import Container

from whystop.model.vocabulary import Finding

REMEDIES = {finding: finding.remedy for finding in Finding}

_ASK_FOR_TOKENS = (Finding.LIMIT_TOO_SMALL, Finding.REASONING_EXHAUSTED, Finding.LOW_HEADROOM)


def remedy(finding: Finding, beside: Container[str] = ()) -> str:
    """The remedy for one of an ending's findings. Beside a loop, none asks for a higher limit."""
    if finding in _ASK_FOR_TOKENS and Finding.REPETITION_LOOP in beside:
        return Finding.REPETITION_LOOP.remedy
    return finding.remedy
