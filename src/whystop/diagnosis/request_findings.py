"""What is wrong with a request, from its settings alone."""

from whystop.records import Request
from whystop.vocabulary import Api, Finding


def request_findings(request: Request) -> tuple[Finding, ...]:
    findings = []
    if request.api is Api.TRANSFORMERS and request.limit_implicit:
        findings.append(Finding.LIMIT_IMPLICIT)
    if request.eos_missing:
        findings.append(Finding.EOS_MISSING)
    return tuple(findings)
