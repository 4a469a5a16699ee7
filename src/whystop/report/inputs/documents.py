"""Finds the spans, or the lines of a batch, in one parsed JSON document, whichever tool wrote it."""

from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from typing import TypeAlias

import msgspec
from msgspec import Struct, field

from whystop.report.inputs.batches import BatchEntry, entry_of
from whystop.report.inputs.spans import (
    ERROR_STATUS,
    ExportedSpan,
    SpanBatch,
    SpanEvent,
    SpanStatus,
    alone,
    decode_export,
    key_values,
)

Content: TypeAlias = SpanBatch | BatchEntry

EPOCH = datetime.fromtimestamp(0, timezone.utc)
# The last two are the console exporter's.
_OTHER_SIGNALS = {"resourceMetrics", "resourceLogs", "resourceProfiles", "resource_metrics", "severity_text"}


class OtherSignalError(ValueError):
    """The document holds metrics or logs."""


def contents_of(document: object) -> list[Content]:
    """List the spans and the batch lines in a document. JSON of another kind raises `ValueError`."""
    match document:
        case {"resourceSpans": batches} | {"batches": batches}:  # the second is Tempo's
            return [*decode_export(msgspec.json.encode({"resourceSpans": batches or []})).resource_spans]
        case {"spans": list(), "processes": dict()}:
            return list(_from_jaeger(msgspec.convert(document, _JaegerTrace)))
        case {"context": {"span_id": _}, "end_time": _}:
            return [_from_console(msgspec.convert(document, _ConsoleSpan))]
        case dict() if entry := entry_of(document):
            return [entry]
        # What Anthropic's API takes, and what Gemini's gives for a small batch.
        case {"requests": list() as inner} | {"inlinedResponses": inner}:
            return contents_of(inner)
        # Jaeger's /api/v3, Tempo's /api/v2, and Jaeger's web page.
        case {"result": dict() as inner} | {"trace": dict() as inner} | {"data": list() as inner}:
            return contents_of(inner)
        case list():
            return [batch for member in document for batch in contents_of(member)]
        case dict() if not document:
            return []
        case dict() if not _OTHER_SIGNALS.isdisjoint(document):
            raise OtherSignalError
    raise ValueError("no spans")


class _JaegerTag(Struct):
    key: str
    value: object = None


class _JaegerLog(Struct):
    fields: list[_JaegerTag] | None = None


class _JaegerReference(Struct):
    kind: str = field(name="refType")
    span_id: str = field(name="spanID")


class _JaegerSpan(Struct):
    trace_id: str = field(name="traceID")
    span_id: str = field(name="spanID")
    process_id: str = field(name="processID")
    start_microseconds: int = field(name="startTime")
    duration: int = 0
    references: list[_JaegerReference] | None = None
    tags: list[_JaegerTag] | None = None
    logs: list[_JaegerLog] | None = None


class _JaegerProcess(Struct):
    service: str = field(name="serviceName")
    tags: list[_JaegerTag] | None = None


class _JaegerTrace(Struct):
    spans: list[_JaegerSpan]
    processes: dict[str, _JaegerProcess]


def _from_jaeger(trace: _JaegerTrace) -> Iterator[SpanBatch]:
    for span in trace.spans:
        process, tags = trace.processes.get(span.process_id), _tags(span.tags)
        resource = {**_tags(process.tags), "service.name": process.service} if process else {}
        parents = (reference.span_id for reference in span.references or () if reference.kind == "CHILD_OF")
        failed = tags.get("otel.status_code") == "ERROR" or tags.get("error") is True
        exported = ExportedSpan(
            span.trace_id,
            span.span_id,
            next(parents, None),
            (span.start_microseconds + span.duration) * 1000,
            key_values(tags),
            _status(failed, tags.get("otel.status_description")),
            [SpanEvent(key_values(_tags(log.fields))) for log in span.logs or ()],
        )
        yield alone(exported, resource, str(tags.get("otel.scope.name") or tags.get("otel.library.name")))


def _tags(tags: list[_JaegerTag] | None) -> dict[str, object]:
    return {tag.key: tag.value for tag in tags or ()}


class _ConsoleContext(Struct):
    trace_id: str
    span_id: str


class _ConsoleAttributes(Struct):
    attributes: dict[str, object] | None = None


class _ConsoleSpan(Struct):
    context: _ConsoleContext
    end_time: datetime | None
    parent_id: str | None = None
    status: dict[str, str] = {}
    attributes: dict[str, object] | None = None
    events: list[_ConsoleAttributes] = []
    resource: _ConsoleAttributes = field(default_factory=_ConsoleAttributes)


def _from_console(span: _ConsoleSpan) -> SpanBatch:
    """Read a span as the Python SDK's `ConsoleSpanExporter` prints it, which is without its scope."""
    ended = span.end_time.replace(tzinfo=span.end_time.tzinfo or timezone.utc) if span.end_time else EPOCH
    exported = ExportedSpan(
        span.context.trace_id.removeprefix("0x"),
        span.context.span_id.removeprefix("0x"),
        span.parent_id and span.parent_id.removeprefix("0x"),
        nanoseconds(ended),
        key_values(span.attributes or {}),
        _status(span.status.get("status_code") == "ERROR", span.status.get("description")),
        [SpanEvent(key_values(event.attributes or {})) for event in span.events],
    )
    return alone(exported, span.resource.attributes or {}, None)


def _status(failed: bool, message: object) -> SpanStatus | None:
    return SpanStatus(ERROR_STATUS[0], str(message or "")) if failed else None


def nanoseconds(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1) * 1000
