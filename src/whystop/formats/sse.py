"""Decodes server-sent events from bytes that arrive in any pieces. It holds one event at most."""

from codecs import BOM_UTF8
from typing import NamedTuple

LARGEST_EVENT = 16 * 2**20
"""A Responses stream ends by repeating its whole output, images included, in one event."""


class Event(NamedTuple):
    data: bytes
    line: int
    """Where its first `data` line is, counted from 1."""


class SseDecoder:
    """Event names are left out: the data says what it is."""

    __slots__ = ("_after_return", "_data", "_largest", "_line", "_partial", "_size", "_start", "oversized")

    def __init__(self, largest: int = LARGEST_EVENT) -> None:
        self.oversized = 0
        """How many events were dropped for their size."""
        self._largest = largest
        self._partial = bytearray()
        self._after_return = False
        self._line = 0
        self._data: list[bytes] = []
        self._size = 0
        self._start = 0

    def feed(self, piece: bytes) -> list[Event]:
        """The events that this piece completes."""
        if not piece:
            return []
        if self._after_return and piece.startswith(b"\n"):
            piece = piece[1:]
        self._after_return = piece.endswith(b"\r")
        lines = piece.splitlines()
        rest = lines.pop() if lines and not piece.endswith((b"\n", b"\r")) else b""
        if lines and self._partial:
            lines[0] = bytes(self._partial) + lines[0]
            self._partial.clear()
        events: list[Event] = []
        for line in lines:
            self._line += 1
            if line:
                self._take(line)
            elif self._size:
                events += self._dispatch()
        if rest and len(self._partial) <= self._largest:
            self._partial += rest
        return events

    def finish(self) -> Event | None:
        """The event that the stream ended inside, if any.

        Its data is whole where only the closing blank line is missing, as in a saved file.
        """
        self._line += 1
        self._take(bytes(self._partial))
        self._partial.clear()
        return next(iter(self._dispatch()), None) if self._size else None

    def _take(self, line: bytes) -> None:
        if self._line == 1:
            line = line.removeprefix(BOM_UTF8)
        if line.startswith(b"data:"):
            if not self._size:
                self._start = self._line
            self._size += len(line)
            if self._size <= self._largest:
                self._data.append(line[5:].removeprefix(b" "))

    def _dispatch(self) -> tuple[Event, ...]:
        data, size = self._data, self._size
        self._data, self._size = [], 0
        if size > self._largest:
            self.oversized += 1
            return ()
        return (Event(b"\n".join(data), self._start),)
