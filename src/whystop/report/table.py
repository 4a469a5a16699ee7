"""The one table of a report, with a row for each generation.

Whether a row counts is known only once all are in, since another view of its call may come later. So they are
held, as plain integers: a million rows take 56 MB, where tuples would take five times that.
"""

from array import array
from collections.abc import Iterator

from whystop.report.rows import UNCOUNTED, Occurrences, Profile

_COLUMNS = 7
_TRACE_ID = 32
_ROWS_AT_A_TIME = 2**16


class GenerationTable:
    def __init__(self) -> None:
        self._rows: dict[Profile, tuple[array[int], bytearray]] = {}

    def add(
        self,
        row: tuple[Profile, int | None, int],
        end_ns: int,
        input_tokens: int = 0,
        ids: tuple[int, int, int] = (0, 0, 0),
        trace_id: str = "",
    ) -> None:
        """Add a generation. `ids` are the hashes of its span, the span's parent and its response."""
        profile, tokens, wasted = row
        numbers, trace_ids = self._rows.get(profile) or self._rows.setdefault(
            profile, (array("q"), bytearray())
        )
        numbers.extend((UNCOUNTED if tokens is None else tokens, wasted, end_ns, *ids, input_tokens))
        if profile.ending.suspect:
            trace_ids += trace_id.encode("ascii", "replace")[:_TRACE_ID].ljust(_TRACE_ID)

    @property
    def profiles(self) -> list[Profile]:
        return list(self._rows)

    def read(self, profiles: list[Profile]) -> Iterator[tuple[Profile, Occurrences]]:
        for profile in profiles:
            numbers, trace_ids = self._rows[profile]
            for start in range(0, len(numbers) // _COLUMNS, _ROWS_AT_A_TIME):
                end = start + _ROWS_AT_A_TIME
                block = numbers[start * _COLUMNS : end * _COLUMNS]
                ids = trace_ids[start * _TRACE_ID : end * _TRACE_ID].decode()
                traces = [ids[at : at + _TRACE_ID].rstrip() for at in range(0, len(ids), _TRACE_ID)]
                yield profile, Occurrences._make([*(block[at::_COLUMNS] for at in range(_COLUMNS)), traces])
