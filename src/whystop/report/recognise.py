"""Turns spans into rows, doing each piece of thinking once for all the spans that are alike in it.

A span's keys say which attributes matter and where they stand. The values of those give its profile.
"""

from collections.abc import Sequence
from functools import lru_cache

from msgspec import Raw, Struct, json

from whystop.model import names
from whystop.report import foreign, own
from whystop.report.duplicates import Hashes
from whystop.report.inputs.spans import (
    ERROR_STATUS,
    Attributes,
    ExportedSpan,
    KeyValue,
    SpanBatch,
    count,
    resource_of,
    value_of,
    with_hexadecimal_ids,
)
from whystop.report.rows import UNKNOWN, Profile, Row, Service, text
from whystop.report.split import Split
from whystop.report.table import GenerationTable

_MOST_PROFILES = 8192
_LAST_NANOSECOND = 2**63
_BETWEEN_KEYS = "\ud800"
"""No decoded text holds it. One string is quicker to look up than a tuple of new ones."""
_DERIVED = "whystop.derived"
"""The Collector gave this span its cause, so it is another instrumentation's."""


class _SpanLayout(Struct, eq=False):
    own: bool
    keys: tuple[str, ...]
    """The keys of the attributes that decide the profile."""
    places: tuple[int, ...]
    tokens_at: int | None
    wasted_at: int | None
    wastes_input: bool
    input_tokens_at: int | None
    response_id_at: int | None
    messages_at: int | None
    bodies_at: tuple[int, ...]
    has_error_type: bool


class SpanReader:
    """Adds the generations among the spans to a table."""

    def __init__(self, table: GenerationTable, split: Split | None) -> None:
        self.spans = self.calls = 0
        self.faults: set[str] = set()
        self._table, self._split, self._seen = table, split, Hashes()
        self._layout = lru_cache(1024)(self._read_layout)
        self._service = lru_cache(1024)(self._read_service)
        self._own_rows = lru_cache(_MOST_PROFILES)(self._read_own)
        self._foreign_facts = lru_cache(1024)(self._read_foreign)
        self._foreign_rows = lru_cache(32_768)(foreign.rows_of)

    def add(self, batch: SpanBatch) -> None:
        service = self._service(bytes(batch.resource))
        for of_scope in batch.scopes:
            scope = of_scope.scope or of_scope.instrumentation_library
            self._add_spans(of_scope.spans or (), service, str(scope and scope.name))

    def _add_spans(self, spans: Sequence[ExportedSpan], service: Service, scope: str) -> None:
        self.spans += len(spans)
        for span in spans:
            pairs = span.attributes or ()
            layout = self._layout(_BETWEEN_KEYS.join([pair.key for pair in pairs]))
            if layout is None:
                continue
            shared = b",".join([pairs[place].value for place in layout.places])
            tokens = None if layout.tokens_at is None else _tokens(bytes(pairs[layout.tokens_at].value))
            if layout.own:
                rows = self._own_rows(layout, shared, service)
            else:
                rows = self._judge(span, layout, self._foreign_facts(layout, shared, service, scope), tokens)
            if rows:
                self._add_call(span, pairs, layout, rows, tokens)

    def _add_call(
        self,
        span: ExportedSpan,
        pairs: Sequence[KeyValue],
        layout: _SpanLayout,
        rows: Sequence[Profile | Row],
        tokens: int | None,
    ) -> None:
        self.calls += 1
        if len(span.trace_id) != 32:
            span = with_hexadecimal_ids(span)
        trace_id, end_ns = span.trace_id, span.end_time_unix_nano
        if not self._seen.add(own_id := hash((trace_id, span.span_id)) if span.span_id else 0):
            return
        if not 0 < end_ns < _LAST_NANOSECOND:
            end_ns = 0
        response = layout.response_id_at is not None and value_of(pairs[layout.response_id_at].value)
        ids = (
            own_id,
            hash((trace_id, span.parent_span_id)) if span.parent_span_id else 0,
            hash(str(response)) // 2 + end_ns // 10**9 if response else 0,
        )
        for row in rows:
            profile, length, wasted = (row, tokens, 0) if isinstance(row, Profile) else row
            input_tokens = 0
            if profile.ending.suspect or profile.attempt > 1:
                input_tokens = _count_at(pairs, layout.input_tokens_at)
                if profile is row:
                    is_stated = layout.wasted_at is not None
                    wasted = (
                        _count_at(pairs, layout.wasted_at)
                        if is_stated
                        else own.unstated_waste(profile, tokens)
                    )
            self._table.add(
                (profile, length, wasted), end_ns, input_tokens, ids, "" if profile.untraced else trace_id
            )

    def _judge(
        self, span: ExportedSpan, layout: _SpanLayout, facts: foreign.ForeignFacts | None, tokens: int | None
    ) -> tuple[Row, ...]:
        if facts is None:
            return ()
        pairs, reasons = span.attributes or (), facts.reasons
        if not reasons and layout.messages_at is not None:
            reasons = foreign.reasons_in(value_of(pairs[layout.messages_at].value))
        if layout.has_error_type or (span.status is not None and span.status.code in ERROR_STATUS):
            return self._foreign_rows(facts, reasons, tokens, foreign.interruption_of(span))
        if len(layout.bodies_at) == len(foreign.BODIES):
            request, reply = (value_of(pairs[at].value) for at in layout.bodies_at)
            if rows := foreign.rows_of_bodies(facts, request, reply, tokens):
                return rows
        return self._foreign_rows(facts, reasons, tokens, None)

    def _read_layout(self, keys: str) -> _SpanLayout | None:
        places = {key: place for place, key in enumerate(keys.split(_BETWEEN_KEYS))}
        is_own = (names.CAUSE in places and _DERIVED not in places) or names.STAGE in places
        if not is_own and foreign.SIGNS.isdisjoint(places):
            return None
        known, also = (own.KEYS, own.is_finding) if is_own else (foreign.KEYS, foreign.is_numbered_reason)
        wanted = (names.STAGE, *(self._split.keys if self._split else ()))
        shared = {key: place for key, place in places.items() if key in known or key in wanted or also(key)}
        counts = (
            places[key] for key in ((names.TOKEN_GENERATED,) if is_own else foreign.TOKENS) if key in places
        )
        return _SpanLayout(
            is_own,
            tuple(shared),
            tuple(shared.values()),
            next(counts, None),
            places.get(names.TOKEN_WASTED),
            names.TOKEN_WASTED_INPUT in places,
            next((places[key] for key in foreign.INPUT_TOKENS if key in places), None),
            places.get(names.RESPONSE_ID),
            places.get(foreign.MESSAGES),
            tuple(places[key] for key in foreign.BODIES if key in places),
            names.ERROR_TYPE in places,
        )

    def _read_service(self, resource: bytes) -> Service:
        values = resource_of(resource)
        name, namespace = values.get("service.name", UNKNOWN), values.get("service.namespace")
        # Spelled as Prometheus's `job`, so that a report and a dashboard name it alike.
        job = f"{namespace}/{name}" if namespace else str(name)
        return Service(job, text(values.get("service.version")), self._part(values))

    def _read_own(self, layout: _SpanLayout, shared: bytes, service: Service) -> tuple[Profile | Row, ...]:
        values, service = self._unpack(layout, shared, service)
        if names.STAGE in values:
            self.faults.update(str(values[names.STAGE]).split(", "))
        if names.CAUSE not in layout.keys:
            return ()
        return own.rows_of(values, service, None if layout.wasted_at is None else layout.wastes_input)

    def _read_foreign(
        self, layout: _SpanLayout, shared: bytes, service: Service, scope: str
    ) -> foreign.ForeignFacts | None:
        return foreign.facts_of(*self._unpack(layout, shared, service), scope)

    def _unpack(self, layout: _SpanLayout, shared: bytes, service: Service) -> tuple[Attributes, Service]:
        decoded = zip(layout.keys, map(value_of, json.decode(b"[%b]" % shared, type=list[Raw])), strict=True)
        values = {key: value for key, value in decoded if value is not None}
        part = self._part(values)
        return values, service if part is None else service._replace(part=part)

    def _part(self, values: Attributes) -> str | None:
        return self._split.part_of(values) if self._split else None


def _count_at(pairs: Sequence[KeyValue], place: int | None) -> int:
    return 0 if place is None else _tokens(bytes(pairs[place].value)) or 0


@lru_cache(maxsize=16_384)
def _tokens(encoded: bytes) -> int | None:
    return count(value_of(encoded))
