"""Turns spans into calls, doing each piece of thinking once for all the spans that are alike in it.

A span's keys say which attributes matter and where they stand. The values of those give its profile.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from msgspec import Raw, Struct, json

from whystop.model import names
from whystop.report import foreign, own
from whystop.report.calls import UNKNOWN, CallProfile, Occurrence, Service, text
from whystop.report.inputs.spans import (
    ERROR_STATUS,
    Attributes,
    ExportedSpan,
    ResourceSpans,
    count,
    hexadecimal,
    resource_of,
    value_of,
)
from whystop.report.split import Split

Calls = dict[CallProfile, list[Occurrence]]

_DERIVED = "whystop.derived"
"""The Collector gave this span its cause, so it is another instrumentation's."""


class _SpanLayout(Struct, eq=False):
    own: bool
    shared: dict[str, int]
    """The attributes that decide the profile, and where each stands."""
    tokens_at: int | None
    response_id_at: int | None
    messages_at: int | None
    has_error_type: bool


class CallSorter:
    """Sorts the generations among the spans by their profile."""

    def __init__(self, split: Split | None) -> None:
        self.waiting = 0
        self._split = split
        self._calls: defaultdict[CallProfile, list[Occurrence]] = defaultdict(list)
        self._layout = lru_cache(1024)(self._read_layout)
        self._service = lru_cache(1024)(self._read_service)
        self._own_profile = lru_cache(4096)(self._read_own)
        self._foreign_facts = lru_cache(1024)(self._read_foreign)
        self._foreign_verdict = lru_cache(32_768)(foreign.verdict_of)

    def add(self, batches: list[ResourceSpans]) -> None:
        for batch in batches:
            service = self._service(bytes(batch.resource))
            for of_scope in batch.scopes:
                scope = of_scope.scope or of_scope.instrumentation_library
                self._add_spans(of_scope.spans or (), service, scope.name if scope else None)

    def take(self) -> Calls:
        calls, self._calls, self.waiting = self._calls, defaultdict(list), 0
        return calls

    def _add_spans(self, spans: Sequence[ExportedSpan], service: Service, scope: str | None) -> None:
        self.waiting += len(spans)
        for span in spans:
            pairs = span.attributes or ()
            layout = self._layout(*[pair.key for pair in pairs])
            if layout is None:
                continue
            shared = b",".join([pairs[place].value for place in layout.shared.values()])
            tokens = response_id = None
            if layout.tokens_at is not None:
                tokens = count(value_of(pairs[layout.tokens_at].value))
            if layout.response_id_at is not None:
                response_id = value_of(pairs[layout.response_id_at].value)
            if layout.own:
                profile = self._own_profile(layout, shared, service)
            elif verdict := self._classify(
                span, layout, self._foreign_facts(layout, shared, service), tokens
            ):
                profile, tokens = verdict
            else:
                continue
            call = Occurrence(
                tokens,
                span.end_time_unix_nano,
                span.trace_id,
                span.span_id,
                span.parent_span_id,
                response_id if isinstance(response_id, str) else None,
                scope,
            )
            if len(call.trace_id) != 32:
                _respell_ids(call)
            self._calls[profile].append(call)

    def _classify(
        self,
        span: ExportedSpan,
        layout: _SpanLayout,
        facts: foreign.ForeignFacts | None,
        tokens: int | None,
    ) -> tuple[CallProfile, int | None] | None:
        if facts is None:
            return None
        reasons = facts.reasons
        if not reasons and span.attributes and layout.messages_at is not None:
            reasons = foreign.reasons_in(value_of(span.attributes[layout.messages_at].value))
        failed = layout.has_error_type or (span.status is not None and span.status.code in ERROR_STATUS)
        return self._foreign_verdict(
            facts, reasons, tokens, foreign.interruption_of(span) if failed else None
        )

    def _read_layout(self, *keys: str) -> _SpanLayout | None:
        places = {key: place for place, key in enumerate(keys)}
        is_own = names.CAUSE in places and _DERIVED not in places
        if not is_own and foreign.SIGNS.isdisjoint(places):
            return None
        known, also = (own.KEYS, own.is_finding) if is_own else (foreign.KEYS, foreign.is_numbered_reason)
        split_by = self._split.keys if self._split else ()
        shared = {key: place for key, place in places.items() if key in known or key in split_by or also(key)}
        counts = (places[key] for key in (own.TOKENS if is_own else foreign.TOKENS) if key in places)
        return _SpanLayout(
            is_own,
            shared,
            next(counts, None),
            places.get(names.RESPONSE_ID),
            places.get(foreign.MESSAGES),
            names.ERROR_TYPE in places,
        )

    def _read_service(self, resource: bytes) -> Service:
        values = resource_of(resource)
        name, namespace = values.get("service.name", UNKNOWN), values.get("service.namespace")
        # Spelled as Prometheus's `job`, so that a report and a dashboard name it alike.
        job = f"{namespace}/{name}" if namespace else str(name)
        return Service(job, text(values.get("service.version")), self._part(values))

    def _read_own(self, layout: _SpanLayout, shared: bytes, service: Service) -> CallProfile:
        return own.profile_of(*self._unpack(layout, shared, service))

    def _read_foreign(
        self, layout: _SpanLayout, shared: bytes, service: Service
    ) -> foreign.ForeignFacts | None:
        return foreign.facts_of(*self._unpack(layout, shared, service))

    def _unpack(self, layout: _SpanLayout, shared: bytes, service: Service) -> tuple[Attributes, Service]:
        decoded = zip(
            layout.shared, map(value_of, json.decode(b"[%b]" % shared, type=list[Raw])), strict=True
        )
        values = {key: value for key, value in decoded if value is not None}
        part = self._part(values)
        return values, service if part is None else service._replace(part=part)

    def _part(self, values: Attributes) -> str | None:
        return self._split.part_of(values) if self._split else None


def _respell_ids(call: Occurrence) -> None:
    call.trace_id = hexadecimal(call.trace_id, 32)
    call.span_id = hexadecimal(call.span_id, 16)
    call.parent_id = call.parent_id and hexadecimal(call.parent_id, 16)
