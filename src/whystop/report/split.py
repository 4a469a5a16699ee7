"""Splits one run by the value of an attribute."""

import json
import math
from collections import defaultdict

from whystop.model import names
from whystop.model.features import FeatureId
from whystop.report.counts import Counts
from whystop.report.inputs.spans import Attributes, Plain
from whystop.report.rows import OTHER, Group, Occurrences, Profile, decoded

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
        self._counts: defaultdict[tuple[str, FeatureId], Counts] = defaultdict(Counts)
        self._first_ns: defaultdict[str, dict[str, int]] = defaultdict(dict)
        """The time of the first call, by service and then by value."""

    def part_of(self, values: Attributes) -> str | None:
        return next((_spelled(values[key]) for key in self.keys if key in values), None)

    @property
    def services(self) -> list[str]:
        return sorted(self._first_ns)

    def add(self, group: Group, profile: Profile, rows: Occurrences) -> None:
        part, seen = NOT_SET if profile.part is None else profile.part, self._first_ns[group.service]
        if part not in seen and part != NOT_SET and len(seen) >= MOST_PARTS:
            part = OTHER
        feature = FeatureId(group.service, group.workload, group.origin, profile.callers, profile.lines)
        self._counts[part, feature].add(profile, rows)
        first_ns = min(rows.ends_ns)
        seen[part] = min(first_ns, seen.get(part, first_ns))

    def parts(self, service: str | None = None) -> dict[str, dict[FeatureId, Counts]]:
        """Give the parts of one service or of all. The lowest or earliest is the reference, and is first."""
        members: defaultdict[str, dict[FeatureId, Counts]] = defaultdict(dict)
        first_ns: dict[str, int] = {}
        for (part, feature), counts in self._counts.items():
            if service in (None, feature.service):
                members[part][feature], since = counts, self._first_ns[feature.service][part]
                first_ns[part] = min(since, first_ns.get(part, since))
        values = [part for part in members if part not in (OTHER, NOT_SET)]
        # Version 1.10 follows 1.9.
        numeric = "version" not in self.attribute and all(map(_is_number, values))
        values.sort(key=float if numeric else first_ns.__getitem__)
        return {part: members[part] for part in (*values[:MOST_PARTS], OTHER, NOT_SET) if part in members}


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
