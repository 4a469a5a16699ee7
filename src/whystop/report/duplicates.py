"""Tells when a span describes a call that is counted already.

A span that comes again has the same trace and span ids. Two different spans describe one call when one is
the other's parent, or when different instrumentations give the same response id and end together.
whystop's span always stands; among the rest, the innermost does.
Spans come in any order, so give `first_seen` all of them before the first `distinct`.
"""

from array import array
from collections.abc import Iterable

from whystop.report.calls import Occurrence

_BUCKETS = 2**16
# Caches and some servers repeat response ids, so an id holds only within a window.
_WINDOW_NS = 10**9


class _Hashes:
    """A set of 64-bit hashes at 8 bytes each, where Python's own would take about 70."""

    def __init__(self, numbers: Iterable[int] = ()) -> None:
        self._buckets = [b""] * _BUCKETS
        for number in numbers:
            self.add(number)

    def add(self, number: int) -> bool:
        """Whether it is new."""
        place, digest = number % _BUCKETS, number.to_bytes(8, "big", signed=True)
        bucket = self._buckets[place]
        if bucket.find(digest) >= 0:
            return False
        self._buckets[place] = bucket + digest
        return True

    def has(self, number: int) -> bool:
        return self._buckets[number % _BUCKETS].find(number.to_bytes(8, "big", signed=True)) >= 0


class Duplicates:
    def __init__(self) -> None:
        self._own_spans, self._other_spans = _Hashes(), _Hashes()
        self._scopes: set[str | None] = set()
        self._any_own = False
        # These are only noted at first, since a file of whystop's own spans never asks about them.
        self._parents, self._own_responses = array("q"), array("q")
        self._outer: set[int] | None = None
        self._responses = _Hashes()

    def first_seen(self, calls: list[Occurrence], own: bool) -> list[Occurrence]:
        add = (self._own_spans if own else self._other_spans).add
        new = [call for call in calls if not call.span_id or add(hash((call.trace_id, call.span_id)))]
        self._parents.extend([hash((call.trace_id, call.parent_id)) for call in new if call.parent_id])
        if own:
            self._any_own = True
            self._own_responses.extend([hash((call.response_id, call.end_ns // _WINDOW_NS)) for call in new])
        elif len(self._scopes) < 2:
            self._scopes.update([call.scope for call in new])
        return new

    def distinct(self, calls: list[Occurrence]) -> list[Occurrence]:
        """Those of another instrumentation's spans that count. Ask once: each claims its response id."""
        if self._outer is None:
            self._outer = set(filter(self._other_spans.has, self._parents))
            self._responses = _Hashes(self._own_responses)
        if self._outer:
            calls = [call for call in calls if hash((call.trace_id, call.span_id)) not in self._outer]
        if self._any_own:
            calls = [call for call in calls if not self._own_spans.has(hash((call.trace_id, call.parent_id)))]
        if self._any_own or len(self._scopes) > 1:
            calls = [call for call in calls if not call.response_id or self._claim(call)]
        return calls

    def _claim(self, call: Occurrence) -> bool:
        responses, window = self._responses, call.end_ns // _WINDOW_NS
        for near in (window - 1, window, window + 1):
            claimed = responses.has(hash((call.response_id, near)))
            if claimed and not responses.has(hash((call.response_id, near, call.scope))):
                return False
        responses.add(hash((call.response_id, window)))
        responses.add(hash((call.response_id, window, call.scope)))
        return True
