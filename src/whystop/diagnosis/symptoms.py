"""Says what each output finding saw, in one clause. It quotes no output."""

from whystop.diagnosis.naming import StopNames
from whystop.model.output import Loop
from whystop.model.verdict import ChoiceVerdict
from whystop.model.vocabulary import Cause, Finding

_PLACES = {
    "start": "before anything was said",
    "reasoning": "inside the reasoning, before any answer",
    "json": "inside open JSON",
    "fence": "inside a code fence",
    "number": "inside a number",
    "lead_in": "right after a lead-in",
    "improbable": "in mid-sentence, where the end token was improbable",
}
_BREAKS = {
    "fence": "inside a code fence",
    "bracket": "inside brackets or quotes",
    "row": "in a table's row",
    "item": "in a list's item",
    "quote": "right after an opening quote",
    "sentence": "in mid-sentence",
}
_MISSING_CALLS = {
    "name": "a tool call has no name",
    "garbled": "a tool's name is doubled, or holds a control token",
    "markup": "a tool call is left in the text, where nothing runs it",
    "arguments": "a call has no arguments, though its tool requires some",
    "reasoning": "a tool call is left in the reasoning, where nothing runs it",
    "tokens": "far more tokens are counted than the reply shows, as when a parser swallows a tool call",
    "label": "the server says that a tool was called, but sent no call",
    "required": "the request requires a tool call, and none came",
}
_CHANNELS = {"text": "the text", "reasoning": "the reasoning", "arguments": "the tool arguments"}


def name_loop(loop: Loop) -> str:
    where = _CHANNELS[loop.channel]
    if loop.kind == "whitespace":
        return f"endless whitespace in {where}"
    if loop.kind == "call":
        return f"a loop in {where} (the same call, {loop.repeats} times or more)"
    unit = "one pattern with only a counter changing" if loop.kind == "counter" else f"one {loop.kind}"
    return f"a loop in {where} ({unit}, {loop.repeats} times or more)"


def symptom(finding: Finding, choice: ChoiceVerdict, names: StopNames) -> str:
    generation, amount = choice.generation, choice.findings.get(finding)
    output, limit = generation.output, choice.request.limit
    match finding:
        case Finding.MISLABELLED:
            return f"the server called it complete, but it was cut at the limit of {limit} tokens"
        case Finding.EMPTY_OUTPUT:
            return f"the model ended with no answer{' after its reasoning' if generation.reasoned else ''}"
        case Finding.REASONING_EXHAUSTED:
            tokens = f"{limit} token{'s' * (limit != 1)}"
            spent = f"the limit of {tokens}" if choice.cause is Cause.MAX_TOKENS else "all the room it had"
            return f"reasoning used up {spent} and left no answer"
        case Finding.BROKEN_JSON:
            return "the tool arguments do not parse" if output.broken_arguments else "the JSON does not parse"
        case Finding.STOP_PREMATURE:
            return _premature(choice, names)
        case Finding.UNFINISHED:
            return _unfinished(choice, names)
        case Finding.STOP_MISSED if output.missed_stop is None:
            return "the model chose its end token, and the server went on"
        case Finding.STOP_MISSED:
            return f"{names.phrase(output.missed_stop)} is in the output, and text follows it"
        case Finding.STOP_NEAR_MISS if output.near_miss is not None:
            stop, difference = output.near_miss
            return f"the model wrote {names.phrase(stop)} in another {difference} and ran on"
        case Finding.CONTROL_TOKEN_LEAK:
            # A stop may be part of the token.
            return (
                f"the control token {output.control_token} is in the text"
                if not names.hidden
                else "a control token is in the text"
            )
        case Finding.REPETITION_LOOP if output.loop is not None:
            return f"it ends in {name_loop(output.loop)}"
        case Finding.REPEATED_TOOL_CALL:
            step = "made the same tool call" if generation.tool_call else "written the same step"
            return f"the model has {step} {generation.times_repeated} times or more in this conversation"
        case Finding.TOOL_CALL_MISSING:
            return _MISSING_CALLS[str(amount)]
        case Finding.IGNORE_EOS_DROPPED:
            return "the model ended by itself, though the request sets ignore_eos"
        case Finding.LIMIT_IGNORED:
            return f"the server wrote {generation.tokens} tokens under a limit of {limit}"
        case Finding.LOW_HEADROOM:
            about = "about " if generation.tokens_estimated else ""
            return f"it took {about}{generation.tokens} of the {limit} tokens allowed"
    return f"the reply has the finding {finding}"


def _premature(choice: ChoiceVerdict, names: StopNames) -> str:
    request, generation = choice.request, choice.generation
    place = _PLACES[str(choice.findings[Finding.STOP_PREMATURE])]
    if choice.cause is Cause.STOP_SEQUENCE:
        return f"{names.phrase(choice.decision.stop)} fired {place}"
    if choice.cause is Cause.END_OF_TURN or generation.output.end_chosen:
        return f"the model ended {place}"
    only = request.stops[0] if len(request.stops) == 1 else None
    return f"{names.phrase(only)} may have fired {place}"


def _unfinished(choice: ChoiceVerdict, names: StopNames) -> str:
    request, generation = choice.request, choice.generation
    seen = (
        f"the reply is called complete, but breaks off {_BREAKS[generation.output.breaks_off or 'sentence']}"
    )
    match choice.findings[Finding.UNFINISHED]:
        case "cap":
            return f"{seen} at exactly {generation.tokens} tokens, which suggests a hidden cap"
        case "stop" if choice.cause is Cause.STOP_SEQUENCE:
            return f"{seen}, where {names.phrase(choice.decision.stop)} fired"
        case "stop":
            only = request.stops[0] if len(request.stops) == 1 else None
            return f"{seen}, where {names.phrase(only)} may have fired"
    return f"{seen}, and neither a stop nor a round count explains it"
