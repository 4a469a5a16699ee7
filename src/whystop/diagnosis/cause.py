"""Decides the one cause of a choice's ending. The server's word stands unless whole counts contradict it."""

from typing import NamedTuple

from whystop.records import Generation, Interruption, Request
from whystop.vocabulary import OUTCOME_OF, Cause, Evidence, Outcome, Source


class Verdict(NamedTuple):
    cause: Cause
    evidence: Evidence = Evidence.REPORTED
    stop_hit: bool | None = False
    stop: str | None = None
    source: str | None = None
    error_type: str | None = None
    mislabelled: bool = False


def decide(request: Request, generation: Generation, interruption: Interruption | None) -> Verdict:
    claim = generation.claim
    if generation.refusal and claim is not Cause.CONTENT_FILTER:
        return Verdict(Cause.REFUSAL)
    if claim is None or claim is Cause.UNKNOWN:
        return _without_reason(request, generation, interruption)
    if claim is Cause.CANCELLED:
        return Verdict(claim, source=generation.source or Source.SERVER.value)
    if generation.exact:
        return Verdict(claim, stop_hit=claim is Cause.STOP_SEQUENCE, stop=generation.matched_stop)
    counted = None if generation.tokens_estimated else generation.tokens or None
    if claim is Cause.MAX_TOKENS and (request.limit is None or (counted and counted < request.limit)):
        return Verdict(Cause.SERVER_LIMIT, Evidence.INFERRED)
    if OUTCOME_OF[claim] is not Outcome.COMPLETE:
        return Verdict(claim)
    return _labelled_complete(request, generation, at_limit=counted is not None and counted == request.limit)


def _without_reason(request: Request, generation: Generation, interruption: Interruption | None) -> Verdict:
    if interruption is not None and generation.claim is None:
        return Verdict(interruption.cause, source=interruption.source, error_type=interruption.error_type)
    stop_hit = None if request.stops or request.stop_token_ids else False
    if generation.claim is None and not generation.whole:
        return Verdict(Cause.STREAM_CUT, Evidence.INFERRED, stop_hit)
    return Verdict(Cause.UNKNOWN, Evidence.INFERRED, stop_hit)


def _labelled_complete(request: Request, generation: Generation, at_limit: bool) -> Verdict:
    named = generation.claim is Cause.STOP_SEQUENCE or generation.matched_stop is not None
    stop = generation.matched_stop or generation.output.ending_stop
    if at_limit and not (named or stop or generation.output.finished):
        return Verdict(Cause.MAX_TOKENS, Evidence.INFERRED, mislabelled=True)
    if generation.claim is Cause.TOOL_CALL:
        return Verdict(Cause.TOOL_CALL)
    if generation.tool_call:
        return Verdict(Cause.TOOL_CALL, Evidence.INFERRED)
    if named or stop:
        return Verdict(Cause.STOP_SEQUENCE, Evidence.REPORTED if named else Evidence.INFERRED, True, stop)
    if (request.stops or request.stop_token_ids) and not generation.tells_stop_from_end:
        return Verdict(Cause.END_OR_STOP, stop_hit=None)
    return Verdict(Cause.END_OF_TURN)
