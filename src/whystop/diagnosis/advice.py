"""What to try first, by the evidence. Under each subject the most specific row comes first, and wins.

A row's words may name the fields of `_words`. Where `seen` is empty, the subject's usual words stand.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from whystop.diagnosis import evidence
from whystop.diagnosis.cause import is_far_short
from whystop.model.verdict import ChoiceVerdict
from whystop.model.vocabulary import OUTCOME_OF, Cause, Finding, Outcome, Source

_Test = Callable[[ChoiceVerdict], object]


class Remedy(NamedTuple):
    seen: str
    fix: str
    when: _Test = lambda choice: True


def _says(pattern: str) -> _Test:
    """Whether the status, a code, the finish reason or the topic of the server's message is one of these."""
    return lambda choice: re.search(pattern, evidence.words_of_the_server(choice))


def _has(finding: Finding, *amounts: str) -> _Test:
    return lambda choice: finding in choice.findings and (not amounts or choice.findings[finding] in amounts)


_CUT = "Cut at the limit of {limit}"
_BYTES = Remedy(
    "The request has too many bytes",
    "send fewer or smaller images and files, or raise the body limit of any proxy",
    evidence.is_too_many_bytes,
)
_LIMIT_FILLS_WINDOW = Remedy(
    "The limit of {limit} leaves no room for the prompt in a window of {window}",
    "lower {limit_name}",
    evidence.limit_fills_window,
)
_OLLAMA_WINDOW = Remedy("Cut by a full context window", "raise num_ctx", lambda c: c.request.api == "ollama")
_SAMPLE = "turn sampling on, with {sampling}, as greedy decoding stays in a loop"
_WITHOUT_PENALTY = ("messages", "responses", "converse", "interactions")
_FAILED = "The call failed"
_BACK_OFF = "check the server or the provider's status, and retry with a back-off"

_ERRORS = (
    _BYTES,
    _LIMIT_FILLS_WINDOW,
    Remedy("A proxy gave up waiting for the whole reply", "stream it", evidence.outlasted_a_proxy),
    Remedy(
        "A second answer began in mid-stream",
        "have the gateway fail a broken stream, and not retry into it",
        _says("answer_restarted"),
    ),
    Remedy(
        "The model called a tool, and the request has none",
        "send the tools, or take them out of the prompt",
        lambda c: _says("unexpected_tool_call")(c) and not c.request.has_tools,
    ),
    Remedy(
        "The model wrote a tool call that the server could not read",
        "raise {limit_name} if the call is long, and keep the tools' names and schemas plain",
        _says("bad_tool_call|tool_use_failed|malformed_(function_call|tool_use)|unexpected_tool_call"),
    ),
    Remedy(
        "The conversation's tool calls and results do not match up",
        "send each earlier turn back whole, with a result for every call",
        _says("tool_history|thought_signature"),
    ),
    Remedy(
        "The chat template refuses the order of the messages",
        "make the user's and the assistant's turns alternate",
        _says("turn_order"),
    ),
    Remedy(
        "The request names a response or an item that the server does not have",
        "store the earlier responses, or send the conversation whole",
        _says("not_stored"),
    ),
    Remedy(
        "This server or model takes no tools",
        "turn on the server's tool calling, or use a model that has it",
        _says("no_tools"),
    ),
    Remedy(
        "The model's JSON was not valid",
        "raise {limit_name} if it is long, or else simplify the schema",
        _says("json_validate_failed"),
    ),
    Remedy(
        "This model refuses max_tokens", "send max_completion_tokens in its place", _says("limit_renamed")
    ),
    Remedy("The limit is under the thinking budget", "raise {limit_name}", _says("limit_under_budget")),
    Remedy(
        "The limit of {limit} is more than this model allows", "lower {limit_name}", _says("limit_too_high")
    ),
    Remedy(
        "The account's credit does not cover the longest reply that is allowed",
        "set a lower {limit_name}, or add credit",
        _says("cannot_afford"),
    ),
    Remedy(
        _FAILED,
        "wait for the day's quota, or change the plan, as retries will not help",
        _says("daily_quota"),
    ),
    Remedy("The model is still loading", "wait, and retry", _says("not_ready")),
    Remedy(
        _FAILED,
        "add credit or raise the account's quota, as retries will not help",
        _says(r"\b402\b|insufficient_(quota|balance)|billing|credit"),
    ),
    Remedy(
        "The request alone is over the account's token limit",
        "shorten the prompt or lower {limit_name}",
        _says(r"\b413\b|over_quota_of_tokens"),
    ),
    Remedy(
        _FAILED,
        "send fewer requests or tokens a minute, or ask for a higher rate limit",
        _says(r"\b429\b|rate_?limit|throttl|resource_exhausted|quota"),
    ),
    Remedy(_FAILED, "check the API key", _says(r"\b401\b|authenticat|api_?key|expired_?token")),
    Remedy(_FAILED, "check what the key is allowed to use", _says(r"\b403\b|permission|access_?denied")),
    Remedy(
        _FAILED, "check the address, and that the model still exists", _says(r"\b(404|405|410)\b|not_?found")
    ),
    Remedy("The server ran out of memory", "use a smaller context, batch or model", _says("out_?of_?memory")),
    Remedy("The batch expired before its turn", "send it again, in a smaller batch", _says("batch_expired")),
    Remedy(
        "The reply is not JSON",
        "check the address, and any proxy on the way",
        _says(r"not_json|jsondecodeerror|\b30[1278]\b"),
    ),
    Remedy(
        _FAILED,
        _BACK_OFF,
        _says(
            r"\b(5\d\d|408|409|424|498|499)\b|overloaded|unavailable|internal|server_error|\bapi_error|model\w*exc"
        ),
    ),
    Remedy(_FAILED, "correct or drop {parameter}", lambda c: c.error and c.error.parameter),
    Remedy(
        "The server refused the request",
        "correct what its message names, as retries will not help",
        _says(r"\b4\d\d\b|invalid_(request|argument|prompt|image)|bad_?request|validation"),
    ),
    Remedy(_FAILED, "check the address, and that the server is up", _says("connect")),
    Remedy(
        "The server ended it with an error",
        "retry, and look at the server's log",
        lambda c: c.generation.claim,
    ),
    Remedy(_FAILED, "see the application's own error handling for the message"),
)

_TABLE: dict[Cause | Source | Finding, tuple[Remedy, ...]] = {
    Cause.ERROR: _ERRORS,
    Cause.PROMPT_TOO_LONG: (
        _BYTES,
        _LIMIT_FILLS_WINDOW,
        Remedy(
            "The prompt and the limit together overflow the context window",
            "lower {limit_name} or shorten the prompt",
            evidence.prompt_alone_fits,
        ),
        Remedy("The server refused the prompt for its length", "shorten it"),
    ),
    Cause.MAX_TOKENS: (
        Remedy(
            "Cut at a token limit that is not recorded",
            "raise it or ask for a shorter answer",
            lambda c: c.request.limit is None,
        ),
        Remedy("Cut at an implicit limit of {limit}", "set {limit_name}", lambda c: c.request.limit_implicit),
        Remedy(
            _CUT + ", of which reasoning took {reasoning_share}",
            "{less_reasoning}",
            evidence.mostly_reasoned,
        ),
        Remedy(
            _CUT + ", though only about {tokens} show",
            "ask for usage, which tells hidden reasoning from a full context",
            lambda c: is_far_short(c.request, c.generation),
        ),
        Remedy(_CUT, "raise {limit_name}", _has(Finding.BROKEN_JSON)),
        Remedy(_CUT, "raise {limit_name} or ask for a shorter answer"),
    ),
    Cause.CONTEXT_WINDOW: (_OLLAMA_WINDOW, Remedy("Cut by a full context window", "shorten the prompt")),
    Cause.SERVER_LIMIT: (
        Remedy("The prompt left no room for an answer", "shorten it", lambda c: c.generation.counted == 0),
        Remedy(
            "Cut at what looks like a cap of the server's, and the request sets no limit",
            "set {limit_name} above {tokens}",
            lambda c: c.request.limit is None and evidence.ends_at_a_cap(c),
        ),
        _OLLAMA_WINDOW._replace(seen="Cut by the context or a cap of the server's"),
        Remedy(
            "Cut where the prompt and the reply seem to fill the context window",
            "shorten the prompt, or give the server a larger context",
            evidence.fills_a_window,
        ),
        Remedy(
            "Cut by the context or a cap of the server's, and the request sets no limit",
            "set {limit_name}, or else shorten the prompt",
            lambda c: c.request.limit is None,
        ),
        Remedy("Cut by the context or a cap of the server's", "shorten the prompt or check that cap"),
    ),
    Cause.CONTENT_FILTER: (
        Remedy("A filter stopped it for reciting a source", "ask for it in other words", _says("recitation")),
        Remedy(
            "A guardrail blocked it", "turn on the guardrail's trace to see which rule", _says("guardrail")
        ),
        Remedy("A content filter blocked it", "review the prompt and the filter's settings"),
    ),
    Cause.REFUSAL: (
        Remedy(
            "The provider's classifier declined it",
            "fall back to another model, or reword the prompt",
            lambda c: c.generation.claim is Cause.REFUSAL,
        ),
        Remedy("The model refused", "review the prompt"),
    ),
    Cause.STREAM_CUT: (
        Remedy(
            "The connection closed before the reply",
            "stream it, so that no proxy takes the wait for idleness",
            lambda c: not c.request.stream and evidence.was_long_silent(c),
        ),
        Remedy(
            "The reply broke off with no finish reason",
            "raise the idle timeout of any proxy or load balancer, or have the server send keep-alives",
            evidence.was_long_silent,
        ),
        Remedy("The reply broke off with no finish reason", "check the server and any proxy"),
    ),
    Cause.TIME_LIMIT: (Remedy("Cut by a time limit", "allow more time or ask for less"),),
    Cause.REPETITION: (
        Remedy("Ended to break a loop", _SAMPLE, evidence.is_greedy),
        Remedy("Ended to break a loop", "change the prompt or the sampling, or add a repetition penalty"),
    ),
    Cause.UNKNOWN: (Remedy("The server gave no known reason", "do not assume that the reply is whole"),),
    Cause.CANCELLED: (Remedy("Cancelled by {source}", "look at why it stepped in"),),
    Source.CLIENT_TIMEOUT: (
        Remedy(
            "The HTTP client timed out in hidden reasoning",
            "raise its timeout or lower {effort}",
            evidence.is_reasoning_unseen,
        ),
        Remedy(
            "The HTTP client timed out",
            "add an idle timer on the output, and retry",
            evidence.only_kept_alive,
        ),
        Remedy("The HTTP client timed out", "raise its timeout or find why the server is slow"),
    ),
    Source.DEADLINE: (
        Remedy(
            "A deadline passed in hidden reasoning",
            "allow more time or lower {effort}",
            evidence.is_reasoning_unseen,
        ),
        Remedy("A deadline passed", "add an idle timer on the output, and retry", evidence.has_stalled),
        Remedy("A deadline passed", "allow more time or ask for less"),
    ),
    Source.CALLER_DISCONNECT: (
        Remedy("The service's own caller left", "compare its timeout with this call's duration"),
    ),
    Source.SIBLING_FAILED: (Remedy("Another task in its group failed", "look at that task's error"),),
    Source.TASK_CANCELLED: (Remedy("Its task was cancelled", "find who cancels it"),),
    Source.CONSUMER_CLOSED: (
        Remedy(
            "The application cancelled it",
            "if that is meant, nothing is wrong",
            lambda c: c.generation.claim is Cause.CANCELLED,
        ),
        Remedy("The application closed the stream early", "if that is meant, nothing is wrong"),
    ),
    Source.CONSUMER_ERROR: (Remedy("The application raised while reading the stream", "look at its error"),),
    Source.ABANDONED: (
        Remedy("The stream was left unread and open", "close it, so that the server stops too"),
    ),
    Source.SHUTDOWN: (
        Remedy("The process shut down in mid-reply", "let generations finish before it exits"),
    ),
    Source.SERVER: (Remedy("The server aborted it", "look at the server's log"),),
    # A finding's last row is its own remedy.
    Finding.REPETITION_LOOP: (
        Remedy("", _SAMPLE, evidence.is_greedy),
        Remedy(
            "",
            "change the prompt or the model, as more tokens will not help",
            lambda c: c.request.api in _WITHOUT_PENALTY,
        ),
    ),
    Finding.REASONING_EXHAUSTED: (Remedy("", "{less_reasoning}"),),
    Finding.LOW_HEADROOM: (Remedy("", "raise {limit_name} before replies are cut"),),
    Finding.LIMIT_IMPLICIT: (Remedy("", "set {limit_name}"),),
    Finding.STOP_PREMATURE: (
        Remedy(
            "",
            "check the temperature and any logit bias",
            lambda c: c.cause is Cause.END_OF_TURN or c.generation.output.end_chosen,
        ),
    ),
    Finding.UNFINISHED: (
        Remedy("", Finding.STOP_PREMATURE.remedy, _has(Finding.UNFINISHED, "stop")),
        Remedy("", "check the caps of the server and of any gateway", _has(Finding.UNFINISHED, "cap")),
        Remedy(
            "",
            "keep the model's own end tokens out of the prompt, as quoting one ends the reply",
            lambda c: c.generation.output.breaks_off == "quote",
        ),
        Remedy(
            "",
            "check whether a gateway invents the finish reason, and the model's chat template and sampling",
        ),
    ),
    Finding.BROKEN_JSON: (
        Remedy(
            "",
            "raise {limit_name}, as no schema can close JSON that is cut",
            lambda c: c.cause is Cause.MAX_TOKENS,
        ),
        Remedy(
            "",
            "mend what cut the reply short, as no schema can close its JSON",
            lambda c: OUTCOME_OF[c.cause] is Outcome.TRUNCATED or Finding.STOP_PREMATURE in c.findings,
        ),
        Remedy(
            "the tool arguments are two JSON objects in a row",
            "check whether a gateway repeats them or joins two calls",
            lambda c: c.generation.output.doubled_arguments,
        ),
        Remedy(
            "the JSON breaks off, though the reply is called complete",
            "raise {limit_name}, and check the caps of the server and of any gateway",
            evidence.json_ends_at_a_cap,
        ),
        Remedy(
            "",
            "validate the arguments before use, and check that the server enforces the tool's schema",
            lambda c: c.generation.output.broken_arguments,
        ),
        Remedy(
            "",
            "check that the server, and any gateway, enforces the schema that was sent",
            lambda c: c.request.strict_schema,
        ),
    ),
    Finding.TOOL_CALL_MISSING: (
        Remedy(
            "",
            "send the model an error as the tool's result, and check that no gateway drops the arguments",
            _has(Finding.TOOL_CALL_MISSING, "arguments"),
        ),
        Remedy(
            "",
            "check that the server's reasoning parser and tool parser are the ones for this model",
            _has(Finding.TOOL_CALL_MISSING, "reasoning"),
        ),
    ),
    Finding.EMPTY_OUTPUT: (
        Remedy(
            "",
            "check the server's reasoning parser and the chat template, and retry",
            lambda c: c.generation.reasoned,
        ),
    ),
}

RAN_ON = (
    Finding.REPETITION_LOOP,
    Finding.STOP_MISSED,
    Finding.STOP_NEAR_MISS,
    Finding.CONTROL_TOKEN_LEAK,
    Finding.LIMIT_IGNORED,
)
"""These findings mean that the output should have ended earlier, so a higher limit is the wrong advice."""
_ASK_FOR_TOKENS = (
    Finding.LIMIT_TOO_SMALL,
    Finding.REASONING_EXHAUSTED,
    Finding.LOW_HEADROOM,
    Finding.BROKEN_JSON,
)
_EFFORTS = {
    "chat": "reasoning_effort",
    "messages": "the effort or the thinking budget",
    "gemini": "thinkingLevel or thinkingBudget",
    "interactions": "thinking_level",
    "ollama": "think",
}


def on_ending(choice: ChoiceVerdict) -> tuple[str, str]:
    """What was seen, and what to try, for an ending that is not complete."""
    source = next((each for each in Source if each == choice.decision.source), None)
    return _chosen(_TABLE[source if source and choice.cause is Cause.CANCELLED else choice.cause], choice)


def on_finding(finding: Finding, choice: ChoiceVerdict) -> tuple[str, str]:
    if finding in _ASK_FOR_TOKENS and Finding.REPETITION_LOOP in choice.findings:
        finding = Finding.REPETITION_LOOP
    if finding is Finding.REASONING_EXHAUSTED and choice.cause is not Cause.MAX_TOKENS:
        return "", on_ending(choice)[1]  # the request's limit is not what ran out
    return _chosen((*_TABLE.get(finding, ()), Remedy("", finding.remedy)), choice)


def _chosen(rows: tuple[Remedy, ...], choice: ChoiceVerdict) -> tuple[str, str]:
    row, words = next(row for row in rows if row.when(choice)), _words(choice)
    fix = row.fix.format_map(words).removesuffix(".")
    return row.seen.format_map(words), fix[0].lower() + fix[1:]


def _words(choice: ChoiceVerdict) -> dict[str, object]:
    """Give the words that a row may name, in the terms of the API that was called."""
    request, error = choice.request, choice.error
    effort, more = _EFFORTS.get(request.api, "the reasoning effort"), f"raise {request.limit_name}"
    return {
        "limit": f"{request.limit} token{'' if request.limit == 1 else 's'}",
        "limit_name": request.limit_name,
        "tokens": choice.generation.tokens,
        "effort": effort,
        "less_reasoning": f"{more}, as the request already asks for little or no reasoning"
        if request.reasons_little
        else f"lower {effort}, or {more}",
        "reasoning_share": f"{evidence.reasoning_share(choice):.0%}",
        "sampling": "do_sample=True" if request.api == "transformers" else "a temperature of about 0.7",
        "source": choice.decision.source,
        "window": error and error.window,
        "parameter": error and error.parameter,
    }
