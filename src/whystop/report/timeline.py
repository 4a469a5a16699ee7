"""Endings over time, in one pass: buckets widen as the time that they cover grows."""

from collections import Counter

from whystop.report.calls import Call

_SECOND = 10**9
_MINUTE, _HOUR, _DAY = 60 * _SECOND, 3600 * _SECOND, 86_400 * _SECOND
# Each divides the next, so that buckets merge exactly.
_WIDTHS = (
    *(_SECOND // part for part in (100, 20, 10, 2)),
    *(n * unit for unit in (_SECOND, _MINUTE) for n in (1, 5, 10, 30)),
    *(n * _HOUR for n in (1, 3, 6, 12)),
    *(2**n * _DAY for n in range(12)),
)
_MOST_ENTRIES = 20_000
_MOST_BUCKETS = 120


class Timeline:
    def __init__(self) -> None:
        self.first_ns = self.last_ns = 0
        self._width = _WIDTHS[0]
        self._counts: Counter[tuple[int, tuple[str, str]]] = Counter()

    def add(self, call: Call) -> None:
        end_ns = call.end_ns
        if not end_ns:
            return
        if end_ns > self.last_ns:
            self.last_ns = end_ns
        if end_ns < self.first_ns or not self.first_ns:
            self.first_ns = end_ns
        for ending in call.endings:
            self._counts[end_ns // self._width, ending] += 1
        if len(self._counts) > _MOST_ENTRIES:
            self._widen()

    def buckets(self) -> tuple[int, dict[int, Counter[tuple[str, str]]]]:
        """Their width, and the endings in each that has any, by its start. Times are in nanoseconds."""
        self._widen()
        buckets: dict[int, Counter[tuple[str, str]]] = {}
        for (index, ending), count in sorted(self._counts.items()):
            buckets.setdefault(index * self._width, Counter())[ending] = count
        return self._width, buckets

    def _widen(self) -> None:
        width = next(width for width in _WIDTHS if (self.last_ns - self.first_ns) // width < _MOST_BUCKETS)
        if width > self._width:
            merged: Counter[tuple[int, tuple[str, str]]] = Counter()
            for (index, ending), count in self._counts.items():
                merged[index * self._width // width, ending] += count
            self._width, self._counts = width, merged
