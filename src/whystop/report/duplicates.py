"""Counts each call once, however many spans describe it.

Two spans describe one call when one is the other's parent, or when they give the same response id and end
together. whystop's own view stands before another instrumentation's, and among those the innermost does.

Where both a client and its gateway observed a call, it is the client's. But the gateway may have seen more: a
stream that was cut upstream, which it then passed on as complete. That ending replaces the client's.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec import structs

from whystop.model.vocabulary import Outcome
from whystop.report.rows import ORDINARY, Occurrences, Profile, StoredEnding
from whystop.report.table import GenerationTable

_BUCKETS = 2**16
_BITS = 2**64 - 1

_Block = tuple[Profile, Occurrences]
_SeenByGateways = dict[int, tuple[StoredEnding, int]]
"""An ending and its waste, by the hash of the client's span or of the response."""


class Hashes:
    """A set of 64-bit hashes at 8 bytes each, where Python's own would take about 70. It never holds 0."""

    def __init__(self, numbers: Iterable[int] = ()) -> None:
        self._buckets = [b""] * _BUCKETS
        for number in numbers:
            self.add(number)

    def add(self, number: int) -> bool:
        """Add a hash, and tell whether it is new. 0 means that there is no id, and is always new."""
        place, digest = number % _BUCKETS, (number & _BITS).to_bytes(8, "big")
        if (is_new := digest not in self._buckets[place]) and number:
            self._buckets[place] += digest
        return is_new

    def __contains__(self, number: int) -> bool:
        return bool(number) and (number & _BITS).to_bytes(8, "big") in self._buckets[number % _BUCKETS]


def distinct(table: GenerationTable) -> Iterator[_Block]:
    """The rows that count. Spans that came twice are already left out."""
    own = [each for each in table.profiles if each.instrumentation is None]
    clients, relayed = ([each for each in own if each.is_relayed is wanted] for wanted in (False, True))
    seen_by_gateways: _SeenByGateways = {}
    if clients and relayed:
        yield from _of_gateways_alone(table, clients, relayed, seen_by_gateways)
    else:
        yield from table.read(relayed)
    for profile, found in table.read(clients):
        is_replaceable = seen_by_gateways and profile.ending.outcome in ORDINARY and profile.is_first
        yield from (
            _with_gateways_view(profile, found, seen_by_gateways) if is_replaceable else [(profile, found)]
        )
    if foreign := [each for each in table.profiles if each.instrumentation is not None]:
        yield from _of_others_alone(table, own, foreign)


def _column(table: GenerationTable, profiles: list[Profile], name: str) -> Iterator[int]:
    return chain.from_iterable(getattr(found, name) for _, found in table.read(profiles))


def _near(response: int) -> tuple[int, ...]:
    return (response, response - 1, response + 1) if response else ()


def _of_gateways_alone(
    table: GenerationTable, clients: list[Profile], relayed: list[Profile], seen: _SeenByGateways
) -> Iterator[_Block]:
    spans, responses = (Hashes(_column(table, clients, name)) for name in ("spans", "responses"))
    for profile, found in table.read(relayed):
        twins = [
            next((near for near in _near(response) if near in responses), parent if parent in spans else 0)
            for parent, response in zip(found.parents, found.responses, strict=True)
        ]
        # A client that leaves is the client's to tell, and an attempt with no reply may have been retried.
        if profile.is_first and profile.ending.outcome not in (*ORDINARY, Outcome.CANCELLED, Outcome.UNKNOWN):
            for twin, response, wasted in zip(twins, found.responses, found.wasted, strict=True):
                if twin and response:
                    seen[twin] = profile.ending, wasted
        yield profile, found.where([not twin for twin in twins])


def _with_gateways_view(profile: Profile, found: Occurrences, seen: _SeenByGateways) -> Iterator[_Block]:
    views = [
        seen.get(response) or seen.get(span)
        for span, response in zip(found.spans, found.responses, strict=True)
    ]
    yield profile, found.where([view is None for view in views])
    for ending in dict.fromkeys(view[0] for view in views if view):
        chosen = [view is not None and view[0] == ending for view in views]
        wasted = [view[1] for view in views if view and view[0] == ending]
        rows = found.where(chosen)
        traces = rows.trace_ids or [""] * rows.size
        yield structs.replace(profile, ending=ending), rows._replace(wasted=wasted, trace_ids=traces)


def _of_others_alone(table: GenerationTable, own: list[Profile], foreign: list[Profile]) -> Iterator[_Block]:
    parents = Hashes(_column(table, own + foreign, "parents"))
    own_spans, claimed = (Hashes(_column(table, own, name)) for name in ("spans", "responses"))
    has_rivals = bool(own) or len({each.instrumentation for each in foreign}) > 1

    def claim(response: int, by: object) -> bool:
        if any(near in claimed and hash((near, by)) not in claimed for near in _near(response)):
            return False
        claimed.add(response)
        claimed.add(hash((response, by)))
        return True

    for profile, found in table.read(foreign):
        found = found.where([span not in parents for span in found.spans])
        if own:
            found = found.where([parent not in own_spans for parent in found.parents])
        if has_rivals:
            found = found.where([claim(each, profile.instrumentation) for each in found.responses])
        yield profile, found
