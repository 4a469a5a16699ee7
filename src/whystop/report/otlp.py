"""Reads OTLP JSON lines, one line in memory at a time.

Damage in a file of spans costs only the damaged lines, and is noted. A file of another kind is refused.
"""

import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterator
from sys import intern
from typing import Any, NamedTuple, TypeVar

from whystop.report.errors import ReportError

Attributes = dict[str, Any]
"""Values as OTLP JSON spells them: an integer may be a string, and an array is `{"values": [...]}`."""

T = TypeVar("T")

LONGEST_LINE = 64 * 2**20
_LONG_LINE = 2**16
_LINES_TO_RECOGNISE = 20
_GZIP = b"\x1f\x8b"
_OTHER_SIGNALS = frozenset({"resourceMetrics", "resourceLogs", "resourceProfiles"})
_MALFORMED = (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError)


class Span(NamedTuple):
    fields: dict[str, Any]
    attributes: Attributes
    resource: Attributes
    scope: str


def items(value: Any) -> list[Any]:
    """The members of an array value. A scalar is its own only member."""
    if isinstance(value, dict):
        return [member for wrapped in value.get("values", ()) for member in wrapped.values()]
    return [] if value is None else [value]


def read(
    stream: io.BufferedReader, name: str, convert: Callable[[Span], T | None], notes: list[str]
) -> Iterator[T]:
    """What `convert` makes of each span. A line with a span that it cannot take counts as damaged."""
    damaged = first_damaged = of_spans = of_other_signals = 0
    opening, torn = "", False
    for number, line in enumerate(_lines(stream, name, notes), 1):
        if line.isspace():
            continue
        opening = opening or line[:200].lstrip()
        try:
            # A batch is flattened span by span as it is parsed, which takes less time and memory.
            request = json.loads(line, object_hook=_flatten_span if len(line) > _LONG_LINE else None)
            if request == {} or not _OTHER_SIGNALS.isdisjoint(request.keys()):
                of_other_signals += bool(request)
                continue
            converted = [result for span in _spans(request) if (result := convert(span)) is not None]
        except _MALFORMED:
            damaged, first_damaged, torn = damaged + 1, first_damaged or number, not line.endswith("\n")
            if damaged == _LINES_TO_RECOGNISE and not of_spans + of_other_signals:
                break
            continue
        del request
        of_spans += 1
        yield from converted
    if not of_spans and of_other_signals:
        raise ReportError(f"{name} holds OTLP metrics or logs but no spans; export the traces pipeline too")
    only_line_is_torn = torn and damaged == 1 and opening.startswith('{"resourceSpans"')
    if not of_spans and damaged and not only_line_is_torn:
        raise ReportError(f"{name} is not OTLP JSON lines: {_what_it_is(opening)}")
    if torn:
        notes.append(f"{name}: the last line is torn, as after a crash; the rest was read.")
    if damaged > torn:
        more = f" and {damaged - torn - 1:,} more" if damaged - torn > 1 else ""
        notes.append(f"{name}: could not read line {first_damaged:,}{more}; the rest was read.")


def _lines(stream: io.BufferedReader, name: str, notes: list[str]) -> Iterator[str]:
    source = gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(_GZIP) else stream
    with io.TextIOWrapper(source, encoding="utf-8-sig", errors="replace") as text:
        try:
            while line := text.readline(LONGEST_LINE + 1):
                if len(line) > LONGEST_LINE:
                    raise ReportError(
                        f"{name} has a line of over {LONGEST_LINE >> 20} MB; use smaller batches"
                    )
                yield line
        except (EOFError, zlib.error, gzip.BadGzipFile):
            notes.append(f"{name}: the gzip data breaks off; what came before was read.")


def _spans(request: dict[str, Any]) -> Iterator[Span]:
    for of_resource in request["resourceSpans"]:
        resource = attributes_of(of_resource.get("resource") or {})
        for of_scope in of_resource.get("scopeSpans") or ():
            scope = str((of_scope.get("scope") or {}).get("name"))
            for span in of_scope.get("spans") or ():
                yield Span(span, attributes_of(span), resource, scope)


def attributes_of(owner: dict[str, Any]) -> Attributes:
    pairs = owner.get("attributes") or {}
    if isinstance(pairs, dict):
        return pairs
    # Interned, because every span of a batch repeats the same keys.
    return {
        intern(pair["key"]): value for pair in pairs if "value" in pair for value in pair["value"].values()
    }


def _flatten_span(parsed: dict[str, Any]) -> dict[str, Any]:
    if "spanId" in parsed:
        parsed["attributes"] = attributes_of(parsed)
    return parsed


def _what_it_is(opening: str) -> str:
    if opening.startswith("\ufffd\ufffd") and opening.count("\0") > len(opening) // 3:
        return "it looks like UTF-16; save it as UTF-8"
    if "\0" in opening or "\ufffd" in opening:
        return "it is binary; give the Collector's file exporter `format: json` and no `compression`"
    if opening.rstrip() in ("{", "["):
        return "it is JSON spread over several lines; if it is OTLP, join each object with `jq -c .`"
    if "resourceSpans" in opening:
        return 'each line must be one whole {"resourceSpans": [...]} object, with values as OTLP spells them'
    kind = "JSON of another kind" if opening.startswith(("{", "[")) else "text of another kind"
    return f"it is {kind}; use a file from `whystop run --out` or the Collector's file exporter"
