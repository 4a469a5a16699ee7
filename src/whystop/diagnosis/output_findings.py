"""What is wrong with one choice's output. An estimated count proves nothing but `low_headroom`."""

from typing import Literal

from whystop.diagnosis.cause import is_probe
from whystop.model import Generation, Request
from whystop.model.verdict import Decision
from whystop.model.vocabulary import OUTCOME_OF, Cause, Finding, Outcome
from whystop.scan.last_words import SENTENCE_ENDS
from whystop.scan.letters import letters_of
from whystop.scan.patterns import Lazy
from whystop.scan.text import THINKING_TAGS

IMPROBABLE = 0.01
"""An end token under this probability did not mark the end of the answer."""
REPEATED_CALLS = 4
"""An agent may well retry a call, or look again after a change. From this many on, it is stuck."""
_SHORTEST_STEP = 20
_UNSEEN_TOKENS = 100
"""More than the markup around a reply takes."""

_COMPLETE = frozenset(cause for cause, outcome in OUTCOME_OF.items() if outcome is Outcome.COMPLETE)
_BY_THE_MODEL = _COMPLETE - {Cause.CUSTOM_CRITERIA} | {Cause.PAUSED}
_BY_A_STOP = frozenset({Cause.STOP_SEQUENCE, Cause.END_OR_STOP})
_OUT_OF_TOKENS = frozenset({Cause.MAX_TOKENS, Cause.SERVER_LIMIT, Cause.CONTEXT_WINDOW})
# After any other ending, the application does not take the JSON for whole.
_JSON_IS_USED = _COMPLETE | _OUT_OF_TOKENS | {Cause.TIME_LIMIT, Cause.REPETITION, Cause.UNKNOWN}
_INSIDE_NUMBERS = frozenset(".,．，")
_CLOSING_MARKS = (*SENTENCE_ENDS, *')]}"”|', "```", "</")
_LABEL = Lazy(r"\W*[^\W\d][\w ]*\**[:：]\W*")
# A tag such as <tool_call>, or the label under which the application will write a tool's result.
_HANDS_OVER = Lazy(
    r"(?i)\s*<|\W*(?:observ|(?:tool|function)[ _]?(?:result|output|response)|观察|觀察|観察|관찰)"
)


def output_findings(
    request: Request, generation: Generation, decision: Decision, remaining: int | None
) -> dict[Finding, int | str | None]:
    """Each finding, with the count or the place that shows it."""
    findings: dict[Finding, int | str | None] = {}
    output, cause = generation.output, decision.cause
    if decision.mislabelled and not is_probe(request, generation):
        findings[Finding.MISLABELLED] = request.limit
    loops = output.loop is not None and (output.loop.certain or cause not in _BY_THE_MODEL)
    premature = None
    if (output.blank or output.unclosed or output.end_probability is not None) and not is_probe(
        request, generation
    ):
        premature = _premature_place(request, generation, decision)
        if cause in _OUT_OF_TOKENS and _only_reasoned(generation):
            findings[Finding.REASONING_EXHAUSTED] = None
        elif _is_empty(request, generation, decision) and not (
            premature or loops or output.call_in_reasoning
        ):
            findings[Finding.EMPTY_OUTPUT] = None
    broken = output.broken_arguments or (output.broken_text and not generation.tool_call)
    if broken and cause in _JSON_IS_USED and not is_probe(request, generation):
        findings[Finding.BROKEN_JSON] = None
    if premature:
        findings[Finding.STOP_PREMATURE] = premature
    elif output.breaks_off and _should_be_closed(request, generation, decision):
        findings[Finding.UNFINISHED] = _unfinished_by(generation, decision)
    if output.missed_stop is not None or (output.end_passed and not (request.ignore_eos or request.echo)):
        findings[Finding.STOP_MISSED] = None
    if output.near_miss is not None:
        findings[Finding.STOP_NEAR_MISS] = None
    if output.control_token is not None and not request.ignore_eos:
        findings[Finding.CONTROL_TOKEN_LEAK] = None
    if loops:
        findings[Finding.REPETITION_LOOP] = output.loop and output.loop.repeats
    if generation.times_repeated >= REPEATED_CALLS:
        findings[Finding.REPEATED_TOOL_CALL] = generation.times_repeated
    expects_call = request.tool_names or cause is Cause.TOOL_CALL
    if missing := expects_call and _missing_call(request, generation, decision):
        findings[Finding.TOOL_CALL_MISSING] = missing
    if request.ignore_eos and cause is Cause.END_OF_TURN and _could_go_on(request, generation, remaining):
        findings[Finding.IGNORE_EOS_DROPPED] = None
    limit = request.limit
    if limit is not None and remaining is not None and (remaining < 8 or remaining * 10 < limit):
        if (generation.counted or 0) > limit:
            # Around its own tools a server samples several times, each under the limit, and sums them.
            if not generation.other_output or request.echo:
                findings[Finding.LIMIT_IGNORED] = generation.tokens
        elif cause in _COMPLETE and limit >= 32 and not loops:
            findings[Finding.LOW_HEADROOM] = generation.tokens
    return findings


def with_repeats(generation: Generation, steps: tuple[str, ...]) -> Generation:
    """Counts the earlier steps that hold this one: its tool and arguments, or else the end of its text."""
    output = generation.output
    ending = letters_of((output.arguments if generation.tool_call else output.text)[-400:])[-120:]
    if not (generation.called or len(ending) >= _SHORTEST_STEP):
        return generation
    name = letters_of(generation.called or "")
    return generation._replace(times_repeated=1 + sum(ending in step and name in step for step in steps))


def _should_be_closed(request: Request, generation: Generation, decision: Decision) -> bool:
    if decision.cause is not Cause.END_OF_TURN and decision.cause not in _BY_A_STOP:
        return False
    if request.infill or request.continues_prompt or request.wants_json or request.ignore_eos:
        return False
    stops = (
        () if decision.cause is Cause.END_OF_TURN else (decision.stop,) if decision.stop else request.stops
    )
    # A stop such as "." or "```" takes the closing mark with it, by design.
    return not any(stop.lstrip().startswith(_CLOSING_MARKS) for stop in stops)


def _unfinished_by(generation: Generation, decision: Decision) -> Literal["cap", "stop"] | None:
    """The likeliest reason."""
    if decision.cause is Cause.STOP_SEQUENCE:
        return "stop"
    if generation.counted and is_round(generation.counted):
        return "cap"
    return "stop" if decision.cause is Cause.END_OR_STOP else None


def is_round(tokens: int) -> bool:
    """Whether a count is round, as a cap is: 512, 1,000, 4,096."""
    return tokens % 256 == 0 or tokens % 500 == 0 or tokens in (64, 100, 128, 200, 300, 400, 800)


def _could_go_on(request: Request, generation: Generation, remaining: int | None) -> bool:
    """True if `ignore_eos` should have made this reply longer."""
    # A grammar ends a reply whatever is set, and a passed end token shows that the setting held.
    return remaining != 0 and not (request.wants_json or generation.output.end_passed)


def _missing_call(
    request: Request, generation: Generation, decision: Decision
) -> Literal["name", "garbled", "arguments", "markup", "reasoning", "label", "required", "tokens"] | None:
    """What shows that the application has no call to run where it expects one."""
    if decision.cause not in _COMPLETE or not generation.output.scanned or request.warm_up:
        return None
    name, offered = generation.called or "", request.tool_names
    if name and name not in offered and ("<|" in name or name in (each * 2 for each in offered)):
        return "garbled"
    if generation.tool_call:
        return "name" if generation.nameless_call else "arguments" if generation.empty_call else None
    # With a stop at the closing tag, or with calls barred, the application reads the markup itself.
    reads_markup = request.calls_barred or any("</" in stop and "</s>" not in stop for stop in request.stops)
    if generation.output.call_in_text and not (reads_markup or request.wants_json):
        return "markup"
    if generation.output.call_in_reasoning and not reads_markup:
        return "reasoning"
    if generation.other_output:  # the server ran the tool
        return None
    if decision.cause is Cause.TOOL_CALL:
        return "label"
    if request.must_call_tool:
        return "required"
    return "tokens" if _has_lost_tokens(generation) and not request.calls_barred else None


def _has_lost_tokens(generation: Generation) -> bool:
    """Whether the server counts no reasoning, and yet more tokens than the text has bytes."""
    output = generation.output
    if generation.reasoning_tokens != 0 or generation.reasoned:
        return False
    return (generation.counted or 0) > _UNSEEN_TOKENS + output.chars * (1 if output.text.isascii() else 3)


def _premature_place(request: Request, generation: Generation, decision: Decision) -> str | None:
    """Tell where the output was ended too soon: "start", "improbable", or what it was left inside."""
    output, cause = generation.output, decision.cause
    if request.infill:
        return None
    if cause is Cause.TOOL_CALL:
        # Servers label a call that a stop has cut as a call.
        may_have_fired = request.stops and not generation.tells_stop_from_end and not output.end_chosen
        return "json" if may_have_fired and output.unclosed == "json" else None
    if cause not in _BY_A_STOP and cause is not Cause.END_OF_TURN:
        return None
    if cause in _BY_A_STOP and not output.end_chosen and (place := _place(request, generation, decision)):
        return place
    if output.end_probability is not None and output.end_probability < IMPROBABLE and not output.finished:
        return "improbable"
    return None


def _place(request: Request, generation: Generation, decision: Decision) -> str | None:
    output = generation.output
    place = output.unclosed
    if place == "reasoning":
        return None if _wants_reasoning_alone(request, decision) else place
    if place == "json":
        return place
    if output.blank:
        return None if generation.other_output else "start"
    fired = decision.stop
    stops = [stop for stop in request.stops if stop] if fired is None else [fired]
    if place == "fence":
        # Stopping at the closing fence is a common way to get the code alone.
        return None if any("```" in stop for stop in stops) else place
    if place == "field" and any(map(_LABEL.re.fullmatch, stops)):
        return None  # a form's field was left empty, and the next one began
    if place in ("lead_in", "field"):
        return None if all(map(_HANDS_OVER.re.match, stops)) else "lead_in"
    if place == "number":
        if fired is not None:
            return place if fired in _INSIDE_NUMBERS or fired[:1].isdigit() else None
        # A number and nothing else is most likely the whole answer.
        return place if output.chars > 4 and not _INSIDE_NUMBERS.isdisjoint(stops) else None
    return None


def _wants_reasoning_alone(request: Request, decision: Decision) -> bool:
    stops = request.stops if decision.stop is None else (decision.stop,)
    tags = [tag[:-1] for tag in THINKING_TAGS.values()]
    return decision.cause in _BY_A_STOP and any(tag in stop for stop in stops for tag in tags)


def _only_reasoned(generation: Generation) -> bool:
    output = generation.output
    if generation.tool_call or generation.counted == 0:
        return False
    return output.unclosed == "reasoning" or (output.blank and generation.reasoned)


def _is_empty(request: Request, generation: Generation, decision: Decision) -> bool:
    output, cause = generation.output, decision.cause
    if (
        not (output.blank or output.unclosed == "reasoning")
        or generation.tool_call
        or generation.other_output
    ):
        return False
    if request.infill or (output.unclosed == "reasoning" and _wants_reasoning_alone(request, decision)):
        return False
    return cause in (Cause.END_OF_TURN, Cause.END_OR_STOP, Cause.TOOL_CALL) or (
        cause is Cause.UNKNOWN and generation.finish_reason is not None
    )
