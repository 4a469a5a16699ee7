"""Tells when another instrumentation's span describes a call that is counted already.

Two spans describe one call when one is the other's parent, or when different instrumentations give the same
response id and end together. whystop's span always stands; among the rest, the innermost does.
Spans come in any order, so call `note` on all of them before the first `is_duplicate`.
"""

from array import array
from collections import defaultdict
from typing import NamedTuple

from whystop.model import names
from whystop.report.otlp import Span

_BUCKETS = 2**16
# Caches and some servers repeat response ids, so an id holds only within a window.
_WINDOW_NS = 10**9


class Identity(NamedTuple):
    span_id: str
    parent_id: str
    response_id: str
    window: int
    scope: str


def identity_of(span: Span, end_ns: int) -> Identity:
    fields = span.fields
    return Identity(
        str(fields.get("spanId") or ""),
        str(fields.get("parentSpanId") or ""),
        str(span.attributes.get(names.RESPONSE_ID) or ""),
        end_ns // _WINDOW_NS,
        span.scope,
    )


class Duplicates:
    def __init__(self) -> None:
        # A set of 64-bit hashes at 8 bytes each, where Python's own would take about 70.
        self._hashes: defaultdict[int, bytearray] = defaultdict(bytearray)
        self._noted = array("q")
        """Hashes that join the set at the first question, which a file of whystop's own spans never asks."""
        self._scopes: set[str] = set()

    def note(self, span: Identity, own: bool) -> None:
        if len(self._scopes) < 2:
            self._scopes.add(span.scope)
        if span.parent_id:
            self._noted.append(hash(("parent", span.parent_id)))
        if own and span.span_id:
            self._noted.append(hash(("own", span.span_id)))
        if own and span.response_id:
            self._noted.append(hash((span.response_id, span.window)))

    def is_duplicate(self, span: Identity) -> bool:
        """For a span that is not whystop's. Ask once: one that is no duplicate claims its response id."""
        while self._noted:
            self._add(self._noted.pop())
        if self._has(("parent", span.span_id)) or self._has(("own", span.parent_id)):
            return True
        if span.response_id and len(self._scopes) > 1:
            for window in (span.window - 1, span.window, span.window + 1):
                claim = (span.response_id, window)
                if self._has(claim) and not self._has((*claim, span.scope)):
                    return True
            self._add(hash((span.response_id, span.window)))
            self._add(hash((span.response_id, span.window, span.scope)))
        return False

    def _add(self, number: int) -> None:
        bucket, digest = self._place(number)
        if digest not in bucket:
            bucket += digest

    def _has(self, key: object) -> bool:
        bucket, digest = self._place(hash(key))
        return digest in bucket

    def _place(self, number: int) -> tuple[bytearray, bytes]:
        return self._hashes[number % _BUCKETS], number.to_bytes(8, "big", signed=True)
