"""The parts of OTLP's JSON that a report reads. msgspec decodes straight into these, and skips the rest."""

import base64
from collections.abc import Iterable, Mapping
from typing import Generic, TypeAlias, TypeVar

from msgspec import MsgspecError, Raw, Struct, json, structs

Plain: TypeAlias = "str | int | float | bool | list[Plain] | None"
Attributes: TypeAlias = Mapping[str, Plain]

ERROR_STATUS = (2, "STATUS_CODE_ERROR")
_MOST_COUNTED = 2**31


class _Message(Struct, frozen=True, gc=False, rename="camel", omit_defaults=True):
    pass


class AnyValue(_Message, frozen=True):
    string_value: str | None = None
    int_value: int | None = None
    bool_value: bool | None = None
    double_value: float | None = None
    array_value: "ArrayValue | None" = None

    @classmethod
    def of(cls, value: object) -> "AnyValue":
        match value:
            case str():
                return cls(string_value=value)
            case bool():
                return cls(bool_value=value)
            case int():
                return cls(int_value=value)
            case float():
                return cls(double_value=value)
            case list():
                return cls(array_value=ArrayValue(list(map(cls.of, value))))
        return cls()

    @property
    def plain(self) -> Plain:
        if self.array_value is not None:
            return [member.plain for member in self.array_value.values or ()]
        scalars = (self.string_value, self.int_value, self.bool_value, self.double_value)
        return next((scalar for scalar in scalars if scalar is not None), None)


class ArrayValue(_Message, frozen=True):
    values: list[AnyValue] | None = None


class KeyValue(_Message, frozen=True):
    key: str = ""
    value: Raw = Raw(b"{}")
    """Still JSON: most values are never needed, and the rest mostly repeat."""


class SpanStatus(_Message, frozen=True):
    code: int | str | None = None
    message: str | None = None


class SpanEvent(_Message, frozen=True):
    attributes: list[KeyValue] | None = None


class ExportedSpan(_Message, frozen=True):
    trace_id: str = ""
    span_id: str = ""
    parent_span_id: str | None = None
    end_time_unix_nano: int = 0
    attributes: list[KeyValue] | None = None
    status: SpanStatus | None = None
    events: list[SpanEvent] | None = None
    start_time_unix_nano: int = 0


class SpanScope(_Message, frozen=True):
    name: str | None = None


_Span = TypeVar("_Span", ExportedSpan, Raw)


class ScopeSpans(_Message, Generic[_Span], frozen=True):
    scope: SpanScope | None = None
    spans: list[_Span] | None = None
    instrumentation_library: SpanScope | None = None
    """The name of `scope` before OTLP 1.0, which Grafana's downloads still use."""


class SpanResource(_Message, frozen=True):
    attributes: list[KeyValue] | None = None


class ResourceSpans(_Message, Generic[_Span], frozen=True):
    resource: Raw = Raw(b"{}")
    """A `SpanResource`, which a run file repeats on every line."""
    scope_spans: list[ScopeSpans[_Span]] | None = None
    instrumentation_library_spans: list[ScopeSpans[_Span]] | None = None
    """The name of `scope_spans` before OTLP 1.0."""

    @property
    def scopes(self) -> list[ScopeSpans[_Span]]:
        return self.scope_spans or self.instrumentation_library_spans or []


class TraceExport(_Message, Generic[_Span], frozen=True):
    resource_spans: list[ResourceSpans[_Span]]


SpanBatch: TypeAlias = ResourceSpans[ExportedSpan]

UNREADABLE = (ValueError, RecursionError, MsgspecError)
decode_export = json.Decoder(TraceExport[ExportedSpan], strict=False).decode
decode_outline = json.Decoder(TraceExport[Raw], strict=False).decode
decode_span = json.Decoder(ExportedSpan, strict=False).decode
_decode_value = json.Decoder(AnyValue, strict=False).decode


def value_of(encoded: Raw | bytes) -> Plain:
    """Decode an attribute's value, or give None where it is not as OTLP spells one."""
    try:
        value = _decode_value(encoded)
        return value.string_value or value.int_value or value.plain
    except UNREADABLE:
        as_utf_8 = bytes(encoded).decode(errors="replace").encode()
        return None if as_utf_8 == bytes(encoded) else value_of(as_utf_8)


def resource_of(encoded: bytes) -> Attributes:
    try:
        return plain(json.decode(encoded, type=SpanResource).attributes)
    except UNREADABLE:
        return {}


def key_values(attributes: Mapping[str, object]) -> list[KeyValue]:
    return [KeyValue(key, Raw(json.encode(AnyValue.of(value)))) for key, value in attributes.items()]


def plain(pairs: Iterable[KeyValue] | None) -> Attributes:
    return {pair.key: value for pair in pairs or () if (value := value_of(pair.value)) is not None}


def alone(span: ExportedSpan, resource: Mapping[str, object], scope: str | None) -> SpanBatch:
    return ResourceSpans(
        Raw(json.encode(SpanResource(key_values(resource)))), [ScopeSpans(SpanScope(scope), [span])]
    )


def with_hexadecimal_ids(span: ExportedSpan) -> ExportedSpan:
    """Give the span with ids in full hexadecimal. Tempo writes base64, and Jaeger may drop leading zeros."""
    return structs.replace(
        span,
        trace_id=_hexadecimal(span.trace_id, 32),
        span_id=_hexadecimal(span.span_id, 16),
        parent_span_id=_hexadecimal(span.parent_span_id or "", 16),
    )


def _hexadecimal(identifier: str, digits: int) -> str:
    if identifier.endswith("="):
        try:
            return base64.b64decode(identifier).hex().zfill(digits)
        except ValueError:
            return identifier
    return identifier and identifier.zfill(digits)


def count(value: Plain) -> int | None:
    """Read a value as a count, or give None where it cannot be one."""
    if value is None or isinstance(value, list):
        return None
    try:
        number = int(value)
    except (ValueError, OverflowError):
        return None
    return number if 0 <= number < _MOST_COUNTED else None
