"""Classifies other instrumentations' spans from what they carry, by the same diagnosis as a live call.

Prompts, outputs and error messages may be in these spans. None of them reaches the `Call`.
"""

import json
import re
from functools import lru_cache
from typing import Any

from whystop.diagnosis import diagnose
from whystop.formats.dialects import NATURAL_ENDS
from whystop.formats.errors import read_error
from whystop.formats.reasons import read_reason
from whystop.model import Generation, Interruption, Reply, Request, names
from whystop.model.vocabulary import PRECEDENCE, Api, Cause, Source
from whystop.report.calls import UNKNOWN, Call, count, end_of, group_of
from whystop.report.otlp import Attributes, Span, attributes_of, items

# Each fact goes by the current GenAI conventions, then by older ones, then by vendors' own.
_OPERATION = (names.OPERATION, "llm.request.type", "openinference.span.kind")
_PROVIDER = (names.PROVIDER, "gen_ai.system", "llm.system")
_MODEL = (names.REQUEST_MODEL, names.RESPONSE_MODEL, "llm.model_name")
_REASONS = (names.RESPONSE_FINISH_REASONS, "llm.finish_reason", "anthropic.message.stop_reason")
_TOKENS = (names.OUTPUT_TOKENS, "gen_ai.usage.completion_tokens", "llm.token_count.completion")
_PARAMETERS = "llm.invocation_parameters"
_LIMIT_PARAMETERS = ("max_completion_tokens", "max_output_tokens", "max_tokens")
_STOP_PARAMETERS = ("stop", "stop_sequences")
_GENERATING = ("chat", "text_completion", "generate_content", "completion", "LLM")

_ERROR_STATUS = (2, "STATUS_CODE_ERROR")
_CLASS_NAME = re.compile(r"\w{1,60}")
_SOURCES = {
    "APITimeoutError": Source.CLIENT_TIMEOUT,
    "ConnectTimeout": Source.CLIENT_TIMEOUT,
    "ReadTimeout": Source.CLIENT_TIMEOUT,
    "TimeoutError": Source.DEADLINE,
    "CancelledError": Source.TASK_CANCELLED,
    "GeneratorExit": Source.CONSUMER_CLOSED,
    "KeyboardInterrupt": Source.SHUTDOWN,
}
_CUT_AT_SOME_LIMIT = (
    "Cut at a token limit that the span does not record; raise it or ask for a shorter answer."
)

_Asked = tuple[str, str, int, int | None, tuple[str, ...]]
"""Provider, model, choices, limit and stops."""


def foreign_call(span: Span) -> Call | None:
    """None for a span that is not of a generation: HTTP, embeddings, tools, agents."""
    values = span.attributes
    operation = _first(values, _OPERATION)
    if operation not in _GENERATING and (operation or names.REQUEST_MODEL not in values):
        return None
    words = _reasons(values)
    tokens, interruption = count(_first(values, _TOKENS)), _interruption(span)
    silent = not words and tokens is None and interruption is None
    # Logfire has one span for opening a stream, and another record for its end.
    if silent and (not operation or values.get("logfire.span_type", "log") != "log"):
        return None
    asked = _asked(values)
    verdict = _verdict(asked, words, tokens, interruption)
    return Call(group_of(span, asked[1]), end_of(span), str(span.fields.get("traceId", "")), *verdict)


def _asked(values: Attributes) -> _Asked:
    model, choices = _first(values, _MODEL), values.get(names.REQUEST_CHOICES)
    limit, stops = values.get(names.REQUEST_MAX_TOKENS), values.get(names.REQUEST_STOPS)
    if _PARAMETERS in values:
        parameters = _decoded(values[_PARAMETERS], dict)
        model, choices = parameters.get("model") or model, choices or parameters.get("n")
        limit = limit or _first(parameters, _LIMIT_PARAMETERS)
        stops = stops or _first(parameters, _STOP_PARAMETERS)
    provider = str(_first(values, _PROVIDER) or UNKNOWN).lower()
    return provider, str(model or UNKNOWN), count(choices) or 1, count(limit) or None, _texts(stops)


@lru_cache(maxsize=16_384)
def _verdict(
    asked: _Asked, words: tuple[str, ...], tokens: int | None, interruption: Interruption | None
) -> tuple[Any, ...]:
    """The fields of a `Call`, from `endings` on."""
    provider, model, choices, limit, stops = asked
    api = Api.MESSAGES if provider == "anthropic" else Api.CHAT
    request = Request(api, provider, model, choices=choices, limit=limit, stops=stops)
    if len(words) > 1 or choices > 1:
        tokens = None  # the count is their sum
    reply = Reply(tuple(_generation(word, tokens, limit) for word in words or ("",)))
    endings = sorted(
        diagnose(request, reply, interruption),
        key=lambda ending: (not ending.suspect, PRECEDENCE[ending.cause]),
    )
    lead = endings[0]
    return Call(
        group=(UNKNOWN, model, UNKNOWN),
        end_ns=0,
        trace_id="",
        endings=tuple((ending.outcome.value, ending.cause.value) for ending in endings),
        suspect=lead.suspect,
        findings=tuple(sorted({finding.value for ending in endings for finding in ending.findings})),
        source=lead.cancellation_source,
        stops=stops,
        stop=None,
        limit=limit,
        tokens=tokens,
        estimated=False,
        summary=_CUT_AT_SOME_LIMIT if lead.cause is Cause.MAX_TOKENS and limit is None else lead.summary,
        site=None,
    )[Call._fields.index("endings") :]


def _reasons(values: Attributes) -> tuple[str, ...]:
    if words := _texts(_first(values, _REASONS)):
        return words
    reasons: list[Any] = []
    while (key := f"gen_ai.completion.{len(reasons)}.finish_reason") in values:
        reasons.append(values[key])
    messages = _decoded(values.get("gen_ai.output.messages"), list)
    reasons = reasons or [message.get("finish_reason") for message in messages if isinstance(message, dict)]
    return _texts([reason for reason in reasons if reason])


def _generation(word: str, tokens: int | None, limit: int | None) -> Generation:
    reason = read_reason(word.replace("-", "_"))
    if reason is None:
        return Generation(tokens=tokens)
    return Generation(
        finish_reason=reason.word,
        claim=reason.claim,
        # That no limit was recorded does not show that none was sent.
        exact=reason.claim is Cause.MAX_TOKENS and limit is None,
        tells_stop_from_end=reason.word in NATURAL_ENDS,
        tokens=tokens,
    )


def _interruption(span: Span) -> Interruption | None:
    status = span.fields.get("status") or {}
    kind = span.attributes.get(names.ERROR_TYPE)
    if kind is None and status.get("code") not in _ERROR_STATUS:
        return None
    for event in span.fields.get("events") or ():
        kind = kind or attributes_of(event).get("exception.type")
    name = str(kind or "").rpartition(".")[2]
    error_type = name if _CLASS_NAME.fullmatch(name) else None
    if name in _SOURCES:
        return Interruption(Cause.CANCELLED, _SOURCES[name].value, error_type)
    return Interruption(
        read_error(None, {"code": name, "message": status.get("message")}).cause, None, error_type
    )


def _first(values: Attributes, keys: tuple[str, ...]) -> Any:
    for key in keys:
        if key in values:
            return values[key]
    return None


def _texts(value: Any) -> tuple[str, ...]:
    """From an array, a lone value, or an array written as JSON text."""
    if isinstance(value, str):
        value = _decoded(value, list) or ([] if value == "[]" else [value])
    return tuple(map(str, value if isinstance(value, list) else items(value))) if value else ()


def _decoded(value: Any, kind: type) -> Any:
    """Empty unless it is JSON text of this kind. A length limit on attributes may have cut it."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        try:
            if isinstance(decoded := json.loads(value), kind):
                return decoded
        except ValueError:
            pass
    return kind()
