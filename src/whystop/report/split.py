"""Splits one run by the value of an attribute."""

import json
import math

from whystop.model import names
from whystop.report.calls import CallProfile, Occurrences, decoded
from whystop.report.inputs.spans import Attributes, Plain
from whystop.report.tally import OTHER, Counts, Lengths

NOT_SET = "(not set)"
MOST_PARTS = 20

_ALIASES = {"service": "service.name", "provider": names.PROVIDER, "limit": names.TOKEN_LIMIT}


class Split:
    def __init__(self, attribute: str) -> None:
        self.attribute = attribute
        self.keys = (
            _ALIASES.get(attribute, attribute),
            names.REQUEST_PREFIX + attribute,
            f"whystop.{attribute}",
        )
        self._parts: dict[str, Counts] = {}
        self._first_ns: dict[str, int] = {}

    def part_of(self, values: Attributes) -> str | None:
        return next((_spelled(values[key]) for key in self.keys if key in values), None)

    def add(self, profile: CallProfile, calls: Occurrences, lengths: Lengths) -> None:
        part = NOT_SET if profile.part is None else profile.part
        if part not in self._parts:
            part = part if len(self._parts) < MOST_PARTS or part == NOT_SET else OTHER
            self._parts.setdefault(part, Counts())
        self._parts[part].add(profile, lengths)
        first_ns = min(calls.ends_ns)
        self._first_ns[part] = min(first_ns, self._first_ns.get(part, first_ns))

    def parts(self) -> dict[str, Counts]:
        """The reference comes first: the lowest of numbers, else the value that was seen earliest."""
        values = [part for part in self._parts if part not in (OTHER, NOT_SET)]
        # Version 1.10 follows 1.9.
        numeric = "version" not in self.attribute and all(map(_is_number, values))
        values.sort(key=float if numeric else self._first_ns.__getitem__)
        return {part: self._parts[part] for part in (*values, OTHER, NOT_SET) if part in self._parts}


def _spelled(value: Plain) -> str:
    if isinstance(value, str):
        members = decoded(value)  # Jaeger stores an array as text
        return json.dumps(members, ensure_ascii=False) if isinstance(members, list) else value
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # the Collector writes 1.0 as 1
    return json.dumps(value, ensure_ascii=False)


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False
