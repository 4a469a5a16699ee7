"""Appends each span to the file that `whystop run` reads, as one line of OTLP JSON.

It bypasses the SDK, so it sees every span whatever the application's provider and sampler do, and it
keeps no buffer, so a process that is killed loses nothing.
"""

import json
import math
import os
from collections.abc import Mapping

from opentelemetry import trace

from whystop import __version__
from whystop.export.routes import Routes
from whystop.model import names
from whystop.process import faults, run_notes
from whystop.sinks import spans
from whystop.sinks.settled import SettledCall

_STATUS_ERROR = 2
_APPEND = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)


def write(path: str, routes: Routes, call: SettledCall) -> None:
    try:
        append(path, span_of(call), routes.resource().attributes)
    except OSError as error:
        faults.reraise_if_from_signal()
        run_notes.write(run_notes.FAULT, "run_file")
        faults.warn_once(f"cannot add spans to {path}: {error.strerror}")


def span_of(call: SettledCall, more: Mapping[str, object] | None = None) -> dict[str, object]:
    """The file stays on the user's machine, so its names are real, unless stops are switched off."""
    shown = call.exported if call.exported.stops.hidden else call.local()
    name, kind, opening = spans.opening(shown.request, call.workload, shown.stops.hidden)
    closing = spans.closing(call, shown, with_samples=True)
    own = call.span.get_span_context()
    parent = trace.get_current_span(call.parent).get_span_context()
    if not own.is_valid:  # OTLP needs an id, but one that we make up leads to no trace
        closing[names.UNTRACED] = True
    return {
        "traceId": f"{own.trace_id:032x}" if own.is_valid else os.urandom(16).hex(),
        "spanId": f"{own.span_id:016x}" if own.is_valid and own != parent else os.urandom(8).hex(),
        "parentSpanId": f"{parent.span_id:016x}" if parent.is_valid else "",
        "name": name,
        "kind": kind.value + 1,  # OTLP keeps 0 for "unspecified"
        "startTimeUnixNano": str(call.start_ns),
        "endTimeUnixNano": str(call.end_ns),
        "attributes": key_values({**opening, **closing, **(more or {})}),
        "status": {"code": _STATUS_ERROR} if names.ERROR_TYPE in closing else {},
    }


def append_faults(path: str, stages: list[str]) -> None:
    """Notes in the file itself that whystop failed during the run, so that a later gate knows too."""
    span = {"name": "whystop internal error", "attributes": key_values({names.STAGE: ", ".join(stages)})}
    append(path, {"traceId": os.urandom(16).hex(), "spanId": os.urandom(8).hex(), **span}, {})


def append(path: str, span: dict[str, object], resource: Mapping[str, object]) -> None:
    scope = {
        "scope": {"name": names.SCOPE, "version": __version__},
        "schemaUrl": names.SCHEMA_URL,
        "spans": [span],
    }
    batch = {"resource": {"attributes": key_values(resource)}, "scopeSpans": [scope]}
    line = json.dumps({"resourceSpans": [batch]}, separators=(",", ":")).encode() + b"\n"
    if path.endswith(".gz"):
        import gzip

        line = gzip.compress(line, compresslevel=1)  # members laid end to end are one gzip file
    # One write in append mode, so that lines from several processes never mix.
    descriptor = os.open(path, _APPEND)
    try:
        os.write(descriptor, line)
    finally:
        os.close(descriptor)


def key_values(attributes: Mapping[str, object]) -> list[dict[str, object]]:
    return [{"key": key, "value": _value(value)} for key, value in attributes.items()]


def _value(value: object) -> dict[str, object]:
    if isinstance(value, bool):
        return {"boolValue": value}
    if isinstance(value, int):
        return {"intValue": str(value)}
    if isinstance(value, float):
        return {"doubleValue": value if math.isfinite(value) else json.dumps(value)}
    if isinstance(value, (list, tuple)):
        return {"arrayValue": {"values": [_value(item) for item in value]}}
    return {"stringValue": str(value)}
