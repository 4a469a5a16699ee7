"""Judges other instrumentations' spans from what they carry, as a live call is judged.

Prompts, outputs and error messages may be in these spans. None of them reaches the profile.
"""

import re

from msgspec import Struct

from whystop import formats
from whystop.diagnosis import judge
from whystop.formats.dialects import NATURAL_ENDS
from whystop.formats.errors import cancelled_by, read_error
from whystop.formats.reasons import read_reason
from whystop.model import Generation, Interruption, Reply, Request, names
from whystop.model.exchange import Exchange
from whystop.model.vocabulary import PRECEDENCE, Cause
from whystop.offline.documents import InputError
from whystop.offline.exchange import read_exchange
from whystop.report import judged
from whystop.report.inputs.spans import Attributes, ExportedSpan, Plain, count, plain
from whystop.report.own import group_of
from whystop.report.rows import UNKNOWN, Profile, Row, Service, decoded, first, text, texts

# Each fact goes by the current GenAI conventions, then by older ones, then by vendors' own.
_OPERATION = (names.OPERATION, "llm.request.type", "openinference.span.kind")
_PROVIDER = (names.PROVIDER, "gen_ai.system", "llm.system")
_MODEL = (names.REQUEST_MODEL, names.RESPONSE_MODEL, "llm.model_name")
REASONS = (names.RESPONSE_FINISH_REASONS, "llm.finish_reason", "anthropic.message.stop_reason")
TOKENS = (names.OUTPUT_TOKENS, "gen_ai.usage.completion_tokens", "llm.token_count.completion")
INPUT_TOKENS = (names.INPUT_TOKENS, names.TOKEN_INPUT, "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
MESSAGES = "gen_ai.output.messages"
BODIES = ("input.value", "output.value")
"""OpenInference's, which hold the request and the reply."""
_PARAMETERS = "llm.invocation_parameters"
_API_TYPE = "openai.api.type"
_LOGFIRE_KIND = "logfire.span_type"

SIGNS = frozenset({*_OPERATION, names.REQUEST_MODEL})
"""A span with none of these is not of a generation."""
KEYS = frozenset(
    {
        *_OPERATION,
        *_PROVIDER,
        *_MODEL,
        *REASONS,
        _PARAMETERS,
        _API_TYPE,
        _LOGFIRE_KIND,
        names.REQUEST_CHOICES,
        names.REQUEST_MAX_TOKENS,
        names.REQUEST_STOPS,
        names.SERVER_ADDRESS,
        names.WORKLOAD,
        names.ORIGIN,
    }
)
"""With the numbered reasons, these are all that `facts_of` is given."""

_NUMBERED_REASON = re.compile(r"gen_ai\.completion\.\d+\.finish_reason")
_LIMIT_PARAMETERS = ("max_completion_tokens", "max_output_tokens", "max_tokens")
_STOP_PARAMETERS = ("stop", "stop_sequences")
_GENERATING = ("chat", "text_completion", "generate_content", "completion", "LLM")
_REDACTED = "__REDACTED__"
_CLASS_NAME = re.compile(r"\w{1,60}")


class ForeignFacts(Struct, frozen=True, cache_hash=True):
    call: Profile
    choices: int
    reasons: tuple[str, ...]
    of_responses: bool
    counts_if_silent: bool
    """Whether it is a generation even with no reason, count or error."""


def is_numbered_reason(key: str) -> bool:
    return _NUMBERED_REASON.fullmatch(key) is not None


def facts_of(values: Attributes, service: Service, scope: str) -> ForeignFacts | None:
    """Read what a span says of its generation. Embeddings, tools and agents give None."""
    operation = first(values, _OPERATION)
    if operation not in _GENERATING and (operation or names.REQUEST_MODEL not in values):
        return None
    parameters = decoded(values.get(_PARAMETERS))
    sent: Attributes = parameters if isinstance(parameters, dict) else {}
    # The Collector writes "unknown" where a span names no model.
    models = (sent.get("model"), *map(values.get, _MODEL))
    model = next((str(model) for model in models if model and model != UNKNOWN), UNKNOWN)
    call = Profile(
        instrumentation=scope,
        group=group_of(values, service, model),
        version=service.version,
        part=service.part,
        provider=str(first(values, _PROVIDER) or UNKNOWN).lower(),
        address=text(values.get(names.SERVER_ADDRESS)),
        served_model=text(values.get(names.RESPONSE_MODEL)),
        limit=count(values.get(names.REQUEST_MAX_TOKENS) or first(sent, _LIMIT_PARAMETERS)) or None,
        stops=texts(values.get(names.REQUEST_STOPS) or first(sent, _STOP_PARAMETERS)),
    )
    numbered: list[Plain] = [value for key, value in values.items() if value and is_numbered_reason(key)]
    return ForeignFacts(
        call,
        choices=count(values.get(names.REQUEST_CHOICES) or sent.get("n")) or 1,
        reasons=texts(first(values, REASONS)) or texts(numbered),
        of_responses=values.get(_API_TYPE) == "responses",
        # Logfire has one span for opening a stream, and another record for its end.
        counts_if_silent=bool(operation) and values.get(_LOGFIRE_KIND, "log") == "log",
    )


def reasons_in(messages: Plain) -> tuple[str, ...]:
    found = decoded(messages)
    reasons = (
        [m.get("finish_reason") for m in found if isinstance(m, dict)] if isinstance(found, list) else []
    )
    return texts([reason for reason in reasons if reason])


def interruption_of(span: ExportedSpan) -> Interruption:
    """Tell what interrupted a span that has an error's status or type."""
    kind = plain(pair for pair in span.attributes or () if pair.key == names.ERROR_TYPE).get(names.ERROR_TYPE)
    for event in span.events or ():
        kind = kind or plain(event.attributes).get("exception.type")
    name = str(kind or "").rpartition(".")[2]
    error_type = name if _CLASS_NAME.fullmatch(name) else None
    if (source := cancelled_by(str(kind or ""))) is not None:
        return Interruption(Cause.CANCELLED, source.value, error_type)
    error = {"code": name, "message": span.status and span.status.message}
    return Interruption(read_error(None, error).cause, None, error_type)


def rows_of_bodies(facts: ForeignFacts, request: Plain, reply: Plain, tokens: int | None) -> tuple[Row, ...]:
    """Judge the request and the reply that a span holds. Hidden or shortened ones give no rows."""
    answer: object = decoded(reply)
    if not (isinstance(answer, dict) and formats.of_reply(answer)):
        if len(facts.reasons) != 1 or not isinstance(reply, str) or not reply or reply == _REDACTED:
            return ()
        # Of a stream, only the text is there.
        choice = {"message": {"content": reply}, "finish_reason": facts.reasons[0]}
        answer = {"choices": [choice], "usage": {"completion_tokens": tokens}}
    try:
        exchange = read_exchange(request, answer).exchange
    except InputError:
        return ()
    return judged.rows_of(judge(exchange._replace(problems=())), facts.call)


def rows_of(
    facts: ForeignFacts, words: tuple[str, ...], tokens: int | None, interruption: Interruption | None
) -> tuple[Row, ...]:
    """Judge a span by its reasons, count and error. One that shows no generation gives no rows."""
    if not (words or interruption or facts.counts_if_silent) and tokens is None:
        return ()
    known = facts.call
    if interruption is not None and interruption.cause is Cause.MAX_TOKENS:  # as the reason would say
        words, interruption = ("length",), None
    if interruption is not None and interruption.cause is Cause.CANCELLED:
        words = tuple(
            "" if word == "error" else word for word in words
        )  # the conventions' word for no reason
    # A Responses reply has one choice, but some instrumentations give a reason for each of its items.
    if facts.choices == 1 and (facts.of_responses or sorted(words) == ["stop", "tool_calls"]):
        words = tuple(sorted(words, key=_precedence)[:1])
    if len(words) > 1 or facts.choices > 1:
        tokens = None  # the count is their sum
    request = Request(
        "messages" if known.provider == "anthropic" else "chat",
        str(known.provider),
        known.group.model,
        choices=facts.choices,
        limit=known.limit,
        stops=known.stops,
    )
    # Only whether the prompt was wasted matters here. Its count is read span by span.
    reply = Reply(tuple(_generation(word, tokens, known.limit) for word in words or ("",)), input_tokens=1)
    return judged.rows_of(judge(Exchange(request, reply, interruption)), known)


def _precedence(word: str) -> int:
    return PRECEDENCE[_generation(word, None, None).claim or Cause.UNKNOWN]


def _generation(word: str, tokens: int | None, limit: int | None) -> Generation:
    reason = read_reason(word)
    if reason is None:
        return Generation(tokens=tokens)
    return Generation(
        finish_reason=reason.word,
        claim=reason.claim,
        claim_inferred=reason.inferred,
        # That no limit was recorded does not show that none was sent.
        exact=reason.claim is Cause.MAX_TOKENS and limit is None,
        tells_stop_from_end=reason.word in NATURAL_ENDS,
        tool_call=reason.claim is Cause.TOOL_CALL,
        tokens=tokens,
    )
