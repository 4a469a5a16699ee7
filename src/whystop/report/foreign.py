"""Classifies other instrumentations' spans from what they carry, by the same diagnosis as a live call.

Prompts, outputs and error messages may be in these spans. None of them reaches the `Call`.
"""

import json
import re
from typing import Any

from whystop.diagnosis import diagnose
from whystop.records import Generation, Interruption, Reply, Request
from whystop.report.calls import UNKNOWN, Call, count, end_of, group_of
from whystop.report.otlp import Attributes, Span, attributes_of, items
from whystop.telemetry import names
from whystop.vocabulary import PRECEDENCE, Api, Cause, Source
from whystop.wire.dialects import NATURAL_ENDS
from whystop.wire.errors import read_error
from whystop.wire.reasons import read_reason

# Each fact goes by the current GenAI conventions, then by older ones, then by OpenInference.
_OPERATION = (names.OPERATION, "llm.request.type", "openinference.span.kind")
_PROVIDER = (names.PROVIDER, "gen_ai.system", "llm.system")
_MODEL = (names.REQUEST_MODEL, names.RESPONSE_MODEL, "llm.model_name")
_REASONS = (names.RESPONSE_FINISH_REASONS, "llm.finish_reason")
_TOKENS = (names.OUTPUT_TOKENS, "gen_ai.usage.completion_tokens", "llm.token_count.completion")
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


def foreign_call(span: Span) -> Call | None:
    """None for a span that is not of a generation: HTTP, embeddings, tools, agents."""
    values = span.attributes
    operation = _first(values, _OPERATION)
    if operation not in _GENERATING and (operation or names.REQUEST_MODEL not in values):
        return None
    words, tokens, interruption = _reasons(values), count(_first(values, _TOKENS)), _interruption(span)
    silent = not words and tokens is None and interruption is None
    # Logfire has one span for opening a stream, and another record for its end.
    if silent and (not operation or values.get("logfire.span_type", "log") != "log"):
        return None
    request = _request(values)
    # With several choices, the count is their sum.
    tokens = tokens if len(words) <= 1 and request.choices == 1 else None
    reply = Reply(tuple(_generation(word, tokens, request) for word in words or [None]))
    endings = sorted(
        diagnose(request, reply, interruption),
        key=lambda ending: (not ending.suspect, PRECEDENCE[ending.cause]),
    )
    lead = endings[0]
    return Call(
        group=group_of(span, request.model),
        end_ns=end_of(span),
        trace_id=str(span.fields.get("traceId", "")),
        endings=tuple((ending.outcome.value, ending.cause.value) for ending in endings),
        suspect=lead.suspect,
        findings=tuple(sorted({finding.value for ending in endings for finding in ending.findings})),
        source=lead.cancellation_source,
        stops=request.stops,
        stop=None,
        limit=request.limit,
        tokens=tokens,
        estimated=False,
        summary=_CUT_AT_SOME_LIMIT if lead.cause is Cause.MAX_TOKENS and not request.limit else lead.summary,
        site=None,
    )


def _request(values: Attributes) -> Request:
    parameters = _decoded(values.get("llm.invocation_parameters"), dict)
    provider = str(_first(values, _PROVIDER) or UNKNOWN).lower()
    stops = _list(values.get(names.REQUEST_STOPS) or _first(parameters, _STOP_PARAMETERS))
    return Request(
        Api.MESSAGES if provider == "anthropic" else Api.CHAT,
        provider,
        str(parameters.get("model") or _first(values, _MODEL) or UNKNOWN),
        choices=count(values.get(names.REQUEST_CHOICES) or parameters.get("n")) or 1,
        limit=count(values.get(names.REQUEST_MAX_TOKENS) or _first(parameters, _LIMIT_PARAMETERS)) or None,
        stops=tuple(map(str, stops)),
    )


def _reasons(values: Attributes) -> list[Any]:
    if reasons := _list(_first(values, _REASONS)):
        return reasons
    while (key := f"gen_ai.completion.{len(reasons)}.finish_reason") in values:
        reasons.append(values[key])
    messages = _decoded(values.get("gen_ai.output.messages"), list)
    return reasons or [m["finish_reason"] for m in messages if isinstance(m, dict) and m.get("finish_reason")]


def _generation(word: Any, tokens: int | None, request: Request) -> Generation:
    reason = read_reason(word.replace("-", "_") if isinstance(word, str) else word)
    if reason is None:
        return Generation(tokens=tokens)
    return Generation(
        finish_reason=reason.word,
        claim=reason.claim,
        # That no limit was recorded does not show that none was sent.
        exact=reason.claim is Cause.MAX_TOKENS and request.limit is None,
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


def _list(value: Any) -> list[Any]:
    """From an array, a lone value, or an array written as JSON text."""
    return value if isinstance(value, list) else _decoded(value, list) or items(value)


def _decoded(value: Any, kind: type) -> Any:
    """Empty unless it is JSON text of this kind. A length limit on attributes may have cut it."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        try:
            if isinstance(decoded := json.loads(value), kind):
                return decoded
        except ValueError:
            pass
    return kind()
