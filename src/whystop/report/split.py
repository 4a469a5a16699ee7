"""Splits one run by the value of an attribute."""

import json
import math
from typing import Any

from whystop.model import names
from whystop.report.calls import Call
from whystop.report.otlp import Span, items
from whystop.report.tally import OTHER, Counts

NOT_SET = "(not set)"
MOST_PARTS = 20

_ALIASES = {"service": "service.name", "provider": names.PROVIDER, "limit": names.TOKEN_LIMIT}


class Split:
    def __init__(self, attribute: str) -> None:
        self.attribute = attribute
        self._names = (
            _ALIASES.get(attribute, attribute),
            names.REQUEST_PREFIX + attribute,
            f"whystop.{attribute}",
        )
        self._parts: dict[str, Counts] = {}
        self._first_ns: dict[str, int] = {}

    def part_of(self, span: Span) -> str:
        for name in self._names:
            value = span.attributes.get(name, span.resource.get(name))
            if value is not None:
                return _spelled(value)
        return NOT_SET

    def add(self, part: str, call: Call) -> None:
        if part not in self._parts:
            part = part if len(self._parts) < MOST_PARTS or part == NOT_SET else OTHER
            self._parts.setdefault(part, Counts())
        self._parts[part].add(call)
        self._first_ns[part] = min(call.end_ns, self._first_ns.get(part, call.end_ns))

    def parts(self) -> dict[str, Counts]:
        """The reference comes first: the lowest of numbers, else the value that was seen earliest."""
        values = [part for part in self._parts if part not in (OTHER, NOT_SET)]
        # Version 1.10 follows 1.9.
        numeric = "version" not in self.attribute and all(map(_is_number, values))
        values.sort(key=float if numeric else self._first_ns.__getitem__)
        return {part: self._parts[part] for part in (*values, OTHER, NOT_SET) if part in self._parts}


def _spelled(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # the Collector writes 1.0 as 1
    return json.dumps(items(value) if isinstance(value, dict) else value, ensure_ascii=False)


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False
