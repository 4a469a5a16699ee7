"""Keeps metric labels bounded: past a cap, a new value becomes `other`."""

import json
from collections.abc import Hashable
from typing import Any

from whystop.model import names
from whystop.model.features import OVERFLOW

Labels = dict[str, Any]

_LONGEST_VALUE = 200
# Their values come from the application or the server. All other labels come from closed sets.
_OPEN_LABELS = (
    names.REQUEST_MODEL,
    names.RESPONSE_MODEL,
    names.WORKLOAD,
    names.ORIGIN,
    names.RELAYED_FOR,
    names.SERVER_ADDRESS,
    names.SERVER_PORT,
    names.FINISH_REASON,
    names.STOP_SEQUENCE,
    names.CANCELLATION_SOURCE,
    names.ERROR_TYPE,
)


class LabelCaps:
    def __init__(self, max_values: int, max_series: int) -> None:
        self._max_values = max_values
        self._max_series = max_series
        self._values: dict[str, set[Hashable]] = {name: set() for name in _OPEN_LABELS}
        self._series: dict[str, set[Hashable]] = {}

    def apply(self, metric: str, labels: Labels) -> Labels:
        """Cap the labels, and drop those that are None. The same input always gives the same result."""
        capped = {name: self._value(name, value) for name, value in labels.items() if value is not None}
        series = self._series.setdefault(metric, set())
        # Origins are worked out, and can be many. They get half of the room, and so crowd out no workload.
        if names.ORIGIN in capped and not _admit(series, tuple(capped.items()), self._max_series // 2):
            capped[names.ORIGIN] = OVERFLOW
        if _admit(series, tuple(capped.items()), self._max_series):
            return capped
        return {name: OVERFLOW if name in self._values else value for name, value in capped.items()}

    def _value(self, name: str, value: Hashable) -> Hashable:
        seen = self._values.get(name)
        if seen is None:
            return value
        value = shorten(value) if isinstance(value, str) else value
        return value if _admit(seen, value, self._max_values) else OVERFLOW


def shorten(text: str) -> str:
    """Shorten a label, and replace lone surrogates, one of which would make a whole export fail."""
    return text[:_LONGEST_VALUE].encode(errors="replace").decode()


def quote(stops: str | tuple[str, ...]) -> str:
    return json.dumps(stops, ensure_ascii=False)


def _admit(seen: set[Hashable], value: Hashable, cap: int) -> bool:
    if len(seen) < cap:
        seen.add(value)
    return value in seen
