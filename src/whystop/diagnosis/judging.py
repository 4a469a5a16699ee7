"""The one way to a verdict, for live calls, the proxy, `explain`, replay, batches and foreign spans."""

from collections.abc import Collection

from whystop.diagnosis.cause import as_served, decide, is_probe
from whystop.diagnosis.output_findings import output_findings, with_repeats
from whystop.diagnosis.request_findings import findings_of, refusals, request_problems
from whystop.model import Generation, Interruption, Reply
from whystop.model.exchange import Exchange, Problem
from whystop.model.verdict import ChoiceVerdict, Decision, Verdict
from whystop.model.vocabulary import OUTCOME_OF, PRECEDENCE, SUSPECT_FINDINGS, Cause, Finding, Outcome, Source

_ORDINARY = (Outcome.COMPLETE, Outcome.PENDING)
_THROWN_AWAY = (Outcome.TRUNCATED, Outcome.CANCELLED, Outcome.FAILED)
_TIMEOUTS = (Source.CLIENT_TIMEOUT.value, Source.DEADLINE.value)


def judge(exchange: Exchange) -> Verdict:
    request, reply, interruption = exchange[:3]
    if interruption is not None:
        reply = reply.interrupted()
    error = interruption or reply.error
    problems = request_problems(request) + exchange.problems
    if error is not None:
        problems += refusals(error, problems)
    choices = tuple([_judge_choice(exchange, each, error, problems) for each in reply.generations])
    lead = 0 if len(choices) == 1 else min(range(len(choices)), key=lambda at: _rank(choices[at]))
    if not choices[lead].suspect:
        return Verdict(request, reply, choices, lead, None, 0)
    # The choices share one prompt, unless the request has several.
    is_lost = all(is_thrown_away(each.outcome, each.findings) for each in choices)
    error_type = _error_type(choices[lead], reply, interruption)
    return Verdict(request, reply, choices, lead, error_type, (reply.input_tokens or 0) * is_lost)


def is_thrown_away(outcome: str, findings: Collection[str]) -> bool:
    going_round = Finding.REPETITION_LOOP in findings or Finding.REPEATED_TOOL_CALL in findings
    return outcome in _THROWN_AWAY or going_round


def _judge_choice(
    exchange: Exchange, generation: Generation, error: Interruption | None, problems: tuple[Problem, ...]
) -> ChoiceVerdict:
    if exchange.steps:
        generation = with_repeats(generation, exchange.steps)
    request, expected = as_served(exchange.request, generation), exchange.expected
    decision = decide(request, generation, exchange.interruption)
    outcome, limit, tokens = OUTCOME_OF[decision.cause], request.limit, generation.tokens
    remaining = None if limit is None or tokens is None else max(limit - tokens, 0)
    if decision.cause is Cause.MAX_TOKENS:
        remaining = None if limit is None else 0
        if is_probe(request, generation):
            outcome = Outcome.COMPLETE
    findings = output_findings(request, generation, decision, remaining)
    if problems:
        findings |= dict.fromkeys(findings_of(problems))
    if expected:
        if outcome not in _ORDINARY and _is_meant(decision, outcome, expected, generation):
            outcome = Outcome.COMPLETE
        findings = {finding: amount for finding, amount in findings.items() if finding not in expected}
        problems = tuple(problem for problem in problems if problem.finding in findings)
    suspect = outcome not in _ORDINARY or not SUSPECT_FINDINGS.isdisjoint(findings)
    wasted = 0
    if suspect and is_thrown_away(outcome, findings):
        # An estimate misses hidden reasoning, and a choice that reached its limit has used all of it.
        used_all = decision.cause is Cause.MAX_TOKENS and (generation.tokens_estimated or tokens is None)
        wasted = (limit if used_all else None) or tokens or 0
    return ChoiceVerdict(
        outcome,
        decision,
        findings,
        suspect,
        remaining,
        wasted,
        request,
        generation,
        problems,
        error,
        exchange.timing,
        exchange.reply.input_tokens,
    )


def _is_meant(decision: Decision, outcome: Outcome, expected: frozenset[str], generation: Generation) -> bool:
    """True if the workload expects this ending. A fault of whystop's own is never expected."""
    if generation.unread and decision.cause is Cause.UNKNOWN:
        return False
    return not expected.isdisjoint((outcome, decision.cause, decision.source))


def _rank(choice: ChoiceVerdict) -> tuple[bool, int]:
    return not choice.suspect, PRECEDENCE[choice.cause]


def _error_type(lead: ChoiceVerdict, reply: Reply, interruption: Interruption | None) -> str | None:
    source = lead.decision.source
    if lead.outcome is not Outcome.FAILED and (
        lead.outcome is not Outcome.CANCELLED or source not in _TIMEOUTS
    ):
        return None
    said, raised = (each and each.error_type for each in (reply.error, interruption))
    return said or raised or source or lead.cause.value
