"""Splits a group whose calls only share a path, such as a helper function, into its features.

How the calls ended plays no part in it, so a feature has the same name in a good run and in a bad one.
"""

import json
from collections import defaultdict
from typing import NamedTuple

from whystop.model.features import FeatureId
from whystop.report.counts import Counts

_MOST_SETTINGS = 6
"""With more, the limit or the stops are worked out for each call."""


class Variant(NamedTuple):
    callers: tuple[str, ...] = ()
    lines: tuple[str, ...] = ()
    settings: tuple[int | None, tuple[str, ...]] | None = None
    """The limit and the stops, where they are counted apart."""


class Part(NamedTuple):
    name: str
    variants: list[Variant]
    counts: Counts


def parts_of(variants: dict[Variant, Counts]) -> list[Part]:
    """Split a group into its features. A single feature with no caller to name gives no parts."""
    by_lines: defaultdict[Variant, list[Variant]] = defaultdict(list)
    for variant in variants:
        by_lines[variant._replace(settings=None)].append(variant)
    siblings = defaultdict(list)
    for place in by_lines:
        siblings[place.callers].append(place.lines)
    parts = []
    for place, own in by_lines.items():
        name = name_of(place.callers, place.lines, siblings[place.callers])
        # Requests that are sent again with a higher limit are the same requests.
        has_retries = any(variants[each].attempts for each in own)
        is_split = 1 < len(own) <= _MOST_SETTINGS and place not in own and not has_retries
        for members in [[each] for each in own] if is_split else [own]:
            named = ", ".join(filter(None, (name, _settings(members[0]) if is_split else "")))
            parts.append(Part(named, members, Counts.sum(variants[each] for each in members)))
    if len(parts) == 1 and not parts[0].name:
        return []
    parts = [part if part.name else part._replace(name="called directly") for part in parts]
    return sorted(parts, key=lambda part: (-part.counts.suspect, -part.counts.generations, part.name))


def name_of(callers: tuple[str, ...], lines: tuple[str, ...], siblings: list[tuple[str, ...]]) -> str:
    """The chain of callers. Where it calls from several lines, also the lines that tell this one apart."""
    telling = [
        line for at, line in enumerate(lines) if any(other[at : at + 1] != (line,) for other in siblings)
    ]
    places = " and ".join(line.replace("\\", "/").rpartition("/")[2] for line in telling)
    return " ".join(filter(None, (FeatureId("", "", None, callers).chain, places and f"at {places}")))


def _settings(variant: Variant) -> str:
    limit, stops = variant.settings or (None, ())
    named = "no limit" if limit is None else f"limit {limit:,}"
    return f"{named}, stops {json.dumps(stops, ensure_ascii=False)}" if stops else named
