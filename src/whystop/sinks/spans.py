"""A call's span. Our own attributes are scalars, because Jaeger cannot search inside arrays."""

import json
from functools import lru_cache
from typing import Any

from opentelemetry.trace import SpanKind, StatusCode

from whystop.context import callsite
from whystop.diagnosis.cause import was_cut_off
from whystop.model import Request, names
from whystop.sinks.labels import shorten
from whystop.sinks.settled import SettledCall, Shown

Attributes = dict[str, Any]

_NO_REASON = "error"
"""What the conventions put in the place of a finish reason that never came."""
PER_GENERATION = (names.TOKEN_GENERATED, names.TOKEN_WASTED, names.SAMPLE)
"""In `whystop.choices`, choices that differ in these alone share an entry, which lists their values."""
_ONLY_OF_THE_LEAD = (names.EVIDENCE, names.FINISH_REASON, names.TOKEN_REMAINING, names.STOP_HIT)


@lru_cache(maxsize=256)
def opening(request: Request, workload: str, hides_stops: bool) -> tuple[str, SpanKind, Attributes]:
    """The name, kind and first attributes, which samplers can see. Do not change the result."""
    operation = request.operation
    attributes = {
        names.OPERATION: operation,
        names.PROVIDER: request.provider,
        names.REQUEST_MODEL: request.model,
        names.WORKLOAD: workload,
        names.SERVER_ADDRESS: request.server_address,
        names.SERVER_PORT: request.server_port,
        names.REQUEST_MAX_TOKENS: None if request.limit_implicit else request.limit,
        names.REQUEST_STOPS: None if hides_stops else request.stops or None,
        names.REQUEST_STREAM: request.stream or None,
        names.REQUEST_CHOICES: request.choices if request.choices != 1 else None,
        names.OUTPUT_TYPE: "json" if request.wants_json else None,
        **{
            names.REQUEST_PREFIX + name: int(value) if name == "seed" else float(value)
            for name, value in request.sampling
        },
    }
    kind = SpanKind.INTERNAL if request.in_process else SpanKind.CLIENT
    known = {name: value for name, value in attributes.items() if value is not None}
    return shorten(f"{operation} {request.model}"), kind, known


def closing(call: SettledCall, shown: Shown, with_samples: bool = False) -> Attributes:
    """The attributes that are known at the end. With several choices, they describe the lead."""
    verdict = call.verdict
    reply, lead = verdict.reply, verdict.choices[verdict.lead]
    attributes = _of_choice(call, shown, verdict.lead, with_samples)
    error, timing = lead.error, lead.timing
    reasons = tuple([each.finish_reason or _NO_REASON for each in reply.generations])
    was_rejected = error is not None and error.status is not None
    for name, value in (
        (names.RETRIES, call.retries),
        (names.RESPONSE_ID, reply.id),
        (names.RESPONSE_MODEL, shown.served_model),
        (names.RESPONSE_FINISH_REASONS, None if was_rejected else reasons),
        (names.INPUT_TOKENS, reply.input_tokens),
        (names.OUTPUT_TOKENS, reply.output_tokens),
        (names.CACHED_TOKENS, reply.cached_tokens),
        (names.CACHE_WRITTEN_TOKENS, reply.cache_written_tokens),
        (names.REASONING_TOKENS, reply.reasoning_tokens),
        (names.CALLER, call.caller),
        (names.RELAYED_FOR, call.relayed_for),
        (names.ERROR_TYPE, verdict.error_type),
        (names.ATTEMPT, call.attempt if call.attempt > 1 else None),
        (names.TOKEN_OVERRUN, reply.overrun_tokens),
        (names.TOKEN_WASTED_INPUT, verdict.wasted_input or None),
        (names.STAGE, call.fault),
    ):
        if value is not None:
            attributes[name] = value
    if error is not None and lead.suspect:
        said = {
            names.HTTP_STATUS: error.status,
            names.ERROR_CODE: error.code,
            names.ERROR_PARAMETER: error.parameter,
        }
        attributes.update({name: value for name, value in said.items() if value is not None})
    if timing is not None and verdict.error_type and was_cut_off(lead.cause, lead.decision.source):
        attributes[names.STREAM_SILENT], attributes[names.STREAM_AGE] = timing.silent, timing.age
    if call.first_chunk_ns is not None:
        attributes[names.RESPONSE_FIRST_CHUNK] = (call.first_chunk_ns - call.start_ns) / 1e9
    if len(verdict.choices) > 1:
        attributes.update(_of_all_choices(call, shown, with_samples))
    if call.callers is not None and call.site is not None:
        attributes[names.LINES] = tuple(each.place for each in (call.site, *call.callers))
        attributes[names.LINES_CHECKSUM] = callsite.checksum(call.callers or (call.site,))
        if call.callers:
            attributes[names.CALLERS] = " ".join(each.function for each in call.callers)
    if names.SUMMARY in attributes or call.callers is not None:
        attributes.update(site_attributes(call))
    return attributes


def _of_choice(call: SettledCall, shown: Shown, index: int, with_samples: bool) -> Attributes:
    choice = call.verdict.choices[index]
    decision, generation = choice.decision, choice.generation
    # `_value_` is the documented attribute behind `value`, and several times as fast.
    attributes: Attributes = {
        names.OUTCOME: choice.outcome._value_,
        names.CAUSE: decision.cause._value_,
        names.EVIDENCE: decision.evidence._value_,
        names.FINISH_REASON: generation.finish_reason or "none",
        names.SUSPECT: choice.suspect,
    }
    for name, value in (
        (names.STOP_HIT, decision.stop_hit),
        (names.STOP_CRITERION, generation.criterion),
        (names.TOKEN_LIMIT, choice.request.limit),
        (names.TOKEN_REMAINING, choice.tokens_remaining),
        (names.TOKEN_GENERATED, generation.tokens),
        (names.TOKEN_ESTIMATED, generation.tokens_estimated or None),
        (names.TOKEN_WASTED, choice.wasted if choice.suspect else None),
        (names.CANCELLATION_SOURCE, decision.source),
        (names.ORIGIN, call.origin_of(index, shown.origin)),
        (names.SUMMARY, shown.summaries[index]),
    ):
        if value is not None:
            attributes[name] = value
    if (stop := decision.stop) is not None:
        if not shown.stops.hidden:
            attributes[names.STOP_SEQUENCE] = shown.stops.of(stop)
        if stop in choice.request.stops:
            attributes[names.STOP_INDEX] = choice.request.stops.index(stop)
    for finding in choice.findings:
        attributes[names.FINDING_PREFIX + finding._value_] = True
    if with_samples and call.samples:
        attributes[names.SAMPLE] = call.samples[index].id
    return attributes


def _of_all_choices(call: SettledCall, shown: Shown, with_samples: bool) -> Attributes:
    choices = call.verdict.choices
    entries: dict[object, Attributes] = {}
    for index in (call.verdict.lead, *(at for at in range(len(choices)) if at != call.verdict.lead)):
        own = _of_choice(call, shown, index, with_samples)
        alike = {name: own[name] for name in own if name not in PER_GENERATION + _ONLY_OF_THE_LEAD}
        entry = entries.setdefault((*alike.items(), *map(own.__contains__, PER_GENERATION)), alike)
        entry["count"] = entry.get("count", 0) + 1
        for name in filter(own.__contains__, PER_GENERATION):
            entry.setdefault(name, []).append(own[name])
    attributes: Attributes = {
        names.CAUSES: ",".join(choice.cause.value for choice in choices),
        names.CHOICES: json.dumps(list(entries.values()), separators=(",", ":")),
        # So that a search for a finding finds the call, whichever choice has it.
        **{names.FINDING_PREFIX + finding.value: True for each in choices for finding in each.findings},
    }
    if summary := shown.summaries[call.verdict.lead] or next(filter(None, shown.summaries), None):
        attributes[names.SUMMARY] = summary
    return attributes


def _leave_usage_out(attributes: Attributes) -> None:
    """Take the standard token counts off a span."""
    # Back ends sum these over all spans. The report still needs the prompt's size, to price a call.
    if names.INPUT_TOKENS in attributes:
        attributes[names.TOKEN_INPUT] = attributes.pop(names.INPUT_TOKENS)
    for name in (
        names.OUTPUT_TOKENS,
        names.CACHED_TOKENS,
        names.CACHE_WRITTEN_TOKENS,
        names.REASONING_TOKENS,
    ):
        attributes.pop(name, None)


def site_attributes(call: SettledCall) -> Attributes:
    site = call.site
    if site is None:
        return {}
    return {names.CODE_PATH: site.path, names.CODE_LINE: site.line, names.CODE_FUNCTION: site.function}


def end(call: SettledCall) -> None:
    span, shown = call.span, call.exported
    if not span.is_recording():
        return
    try:
        attributes = closing(call, shown)
        if shown.request is not call.started_as:  # the settings in force became known after the start
            name, _, settings = opening(shown.request, call.workload, shown.stops.hidden)
            attributes.update(settings)
            span.update_name(name)
        if call.verdict.reply.usage_on_another_span:
            _leave_usage_out(attributes)
        span.set_attributes(attributes)
        if call.verdict.error_type is not None:
            span.set_status(StatusCode.ERROR, attributes.get(names.SUMMARY))
    finally:
        span.end(call.end_ns)
