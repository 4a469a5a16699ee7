"""Decides the one cause of a choice's ending. The server's word stands unless whole counts contradict it."""

from whystop.model import Generation, Interruption, Request
from whystop.model.verdict import Decision
from whystop.model.vocabulary import OUTCOME_OF, Cause, Evidence, Outcome, Source

# Most decisions are one of these.
_END_OF_TURN = Decision(Cause.END_OF_TURN)
_END_OR_STOP = Decision(Cause.END_OR_STOP, stop_hit=None)
_SAID_BY_THE_SERVER = (Cause.CONTENT_FILTER, Cause.PROMPT_TOO_LONG, Cause.ERROR)
_SILENT_LOOP = 30
"""How many times one token has to come for Ollama to end the reply."""


def as_served(request: Request, generation: Generation) -> Request:
    """Give the request with the limit that was in force for this choice."""
    if generation.limit is None:
        return request
    return request._replace(limit=generation.limit, limit_implicit=request.limit is None)


def is_far_short(request: Request, generation: Generation) -> bool:
    """Whether an estimated count is further under the limit than an estimate can be wrong."""
    if not generation.tokens_estimated or generation.tokens is None or request.limit is None:
        return False
    return 4 * generation.tokens + 64 < request.limit


def is_probe(request: Request, generation: Generation) -> bool:
    """True if the request never asked for a whole reply."""
    # A limit of 0 fills a cache or scores the prompt, and one of 1 is a classification or a health check.
    output = generation.output
    if request.limit == 1 and not request.limit_implicit:
        return output.chars > 0 or not output.scanned
    return (request.limit == 0 or request.warm_up) and not output.chars


def was_cut_off(cause: Cause, source: str | None) -> bool:
    """Whether the connection broke or timed out, so that the time at which it did is a clue."""
    return cause is Cause.STREAM_CUT or source in (Source.CLIENT_TIMEOUT, Source.DEADLINE)


def decide(request: Request, generation: Generation, interruption: Interruption | None) -> Decision:
    decision = _decide(request, generation, interruption)
    return decision._replace(evidence=Evidence.INFERRED) if generation.claim_inferred else decision


def _decide(request: Request, generation: Generation, interruption: Interruption | None) -> Decision:
    claim = generation.claim
    if generation.refusal and claim is not Cause.CONTENT_FILTER:
        return Decision(Cause.REFUSAL)
    if interruption is not None and _is_ended_by(generation, interruption):
        cause = _as_it_happened(interruption.cause, request, generation)
        return Decision(cause, source=interruption.source, error_type=interruption.error_type)
    if claim is None or claim is Cause.UNKNOWN:
        return _without_reason(request, generation)
    if claim is Cause.CANCELLED:
        return Decision(claim, source=generation.source or Source.SERVER.value)
    if generation.exact:
        return Decision(claim, stop_hit=claim is Cause.STOP_SEQUENCE, stop=generation.matched_stop)
    if claim is Cause.MAX_TOKENS:
        counted = generation.counted
        if (
            request.limit is None
            or (counted is not None and counted < request.limit)
            or (generation.hides_no_tokens and is_far_short(request, generation))
        ):
            return Decision(Cause.SERVER_LIMIT, Evidence.INFERRED)
    if OUTCOME_OF[claim] is not Outcome.COMPLETE:
        return Decision(_as_it_happened(claim, request, generation), error_type=generation.error_type)
    return _labelled_complete(request, generation)


def _as_it_happened(cause: Cause, request: Request, generation: Generation) -> Cause:
    """Correct the cause of a server's error about length, by whether output came and a limit was sent."""
    output = generation.output
    if cause is Cause.PROMPT_TOO_LONG and (output.chars or output.reasoning_chars or generation.tool_call):
        return Cause.CONTEXT_WINDOW
    return Cause.SERVER_LIMIT if cause is Cause.MAX_TOKENS and request.limit is None else cause


def _is_ended_by(generation: Generation, interruption: Interruption) -> bool:
    """True if the interruption is what ended this generation."""
    # After a reason, leaving or losing the stream changes nothing. An error still undoes a success.
    claim = generation.claim
    if claim is None:
        return True
    if generation.exact or interruption.cause not in _SAID_BY_THE_SERVER:
        return False
    return OUTCOME_OF[claim] in (Outcome.COMPLETE, Outcome.UNKNOWN, Outcome.PENDING)


def _without_reason(request: Request, generation: Generation) -> Decision:
    stop_hit = None if request.can_stop else False
    loop = generation.output.loop
    if generation.ends_loops_silently and loop is not None and loop.repeats >= _SILENT_LOOP:
        return Decision(Cause.REPETITION, Evidence.INFERRED)
    if generation.claim is None and not generation.whole:
        return Decision(Cause.STREAM_CUT, Evidence.INFERRED, stop_hit)
    if _cut_at_limit(request, generation):
        return Decision(Cause.MAX_TOKENS, Evidence.INFERRED)
    return Decision(Cause.UNKNOWN, Evidence.INFERRED, stop_hit)


def _labelled_complete(request: Request, generation: Generation) -> Decision:
    named = generation.claim is Cause.STOP_SEQUENCE or generation.matched_stop is not None
    if not named and _cut_at_limit(request, generation):
        return Decision(Cause.MAX_TOKENS, Evidence.INFERRED, mislabelled=True)
    if generation.claim is Cause.TOOL_CALL:
        return Decision(Cause.TOOL_CALL)
    if generation.tool_call:
        return Decision(Cause.TOOL_CALL, Evidence.INFERRED)
    stop = generation.matched_stop or generation.output.ending_stop
    if named:
        return Decision(Cause.STOP_SEQUENCE, Evidence.REPORTED, True, stop)
    if generation.tells_stop_from_end or not request.can_stop:
        return _END_OF_TURN
    if generation.output.end_chosen and not request.ignore_eos:
        return Decision(Cause.END_OF_TURN, Evidence.INFERRED)
    if stop or request.ignore_eos:
        return Decision(Cause.STOP_SEQUENCE, Evidence.INFERRED, True, stop)
    return _END_OR_STOP


def _cut_at_limit(request: Request, generation: Generation) -> bool:
    """True if a reply that is called complete was in fact cut at the limit."""
    # A reply may end by itself on its very last token, so one that looks finished is not called cut.
    if generation.tokens != request.limit or not generation.counted:
        return False
    output = generation.output
    # vLLM says the same of a tool call that it has cut as of the end token.
    end_named = generation.tells_stop_from_end and generation.claim is Cause.END_OF_TURN
    looks_cut = output.breaks_off or output.open_json or output.unclosed == "reasoning"
    ended = output.finished or output.end_chosen or (end_named and not (generation.tool_call or looks_cut))
    return output.ending_stop is None and (request.ignore_eos or not ended)
