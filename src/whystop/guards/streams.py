"""Closes an API stream that loops or runs past its stop, so that the server stops writing it."""

import json
from collections.abc import AsyncIterator, Awaitable, Iterator, Sequence
from typing import Any

from whystop import formats
from whystop.formats import Format, Reader, Server
from whystop.formats.choice import Choice
from whystop.model import Interruption, Request
from whystop.model.fields import fields
from whystop.model.vocabulary import Cause, Finding
from whystop.process import faults
from whystop.scan import ChoiceScanner
from whystop.scan.loops import find_loop
from whystop.scan.tail import Tail

_EVERY = 48
"""Characters between two searches for a loop."""
_ENDINGS = {
    Finding.REPETITION_LOOP: Interruption(Cause.REPETITION),
    Finding.STOP_MISSED: Interruption(Cause.CANCELLED, "stop_guard"),
}


def guard_stream(stream: Any, *, stop: str | Sequence[str] | None = None) -> "GuardedStream":
    """Wrap a client's stream of chunks or events, sync or async, and read the result in its place.

    It yields the same chunks, and ends early, with no exception, after the one that shows a loop or text past
    a stop; its `tripped` then names the finding. `stop` replaces the stops that the request sent.
    """
    if not (hasattr(stream, "__iter__") or hasattr(stream, "__aiter__")):
        raise TypeError(f"guard_stream() takes an open stream, not {type(stream).__name__}")
    stops = None if stop is None else (stop,) if isinstance(stop, str) else tuple(stop)
    if not all(isinstance(each, str) for each in stops or ()):
        raise TypeError("stop is a string or a list of strings")
    return GuardedStream(stream, stops)


class _GuardScanner(ChoiceScanner):
    """Scans a choice as it is written. Only its end matters, so all of its parts share one tail."""

    finding: Finding | None = None

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._stops = [stop for stop in request.stops if stop]
        self._reach = max(map(len, self._stops), default=0)
        self._recent = ""
        self._stop_seen = False
        self._tail = Tail()
        self._searched = 0

    def text(self, piece: str) -> None:
        if self._stops and self.finding is None:
            super().text(piece)
            recent = self._recent + piece
            self._recent = recent[-self._reach :]
            self._stop_seen = self._stop_seen or any(stop in recent for stop in self._stops)
            if self._stop_seen and self.finish().missed_stop is not None:
                self.finding = Finding.STOP_MISSED
        self._write(piece)

    def reasoning(self, piece: str) -> None:
        self._write(piece)

    def arguments(self, call: int, piece: str) -> None:
        self._write(piece)

    def restate_arguments(self, call: int, whole: str) -> None:
        """The pieces have been searched already."""

    def _write(self, piece: str) -> None:
        self._tail.feed(piece)
        if self.finding is not Finding.STOP_MISSED and self._tail.chars >= self._searched + _EVERY:
            self._searched = self._tail.chars
            loop = find_loop(self._tail.read())
            self.finding = Finding.REPETITION_LOOP if loop is not None and loop.runaway else None


def _finding_of(choice: Choice) -> Finding | None:
    if choice.calls is not None and (loop := choice.calls.loop()) and loop.runaway:
        return Finding.REPETITION_LOOP
    return choice.scanner.finding if isinstance(choice.scanner, _GuardScanner) else None


class GuardedStream:
    """A stream under guard. Its other attributes are the stream's own."""

    def __init__(self, stream: Any, stops: tuple[str, ...] | None) -> None:
        self.tripped: Finding | None = None
        """Why the guard closed the stream, if it did."""
        self._stream = stream
        self._stops = stops
        self._chunks: Any = None
        self._reader: Reader | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_stream"), name)

    def __iter__(self) -> Iterator[Any]:
        return self

    def __aiter__(self) -> AsyncIterator[Any]:
        return self

    def __next__(self) -> Any:
        if self.tripped:
            raise StopIteration
        if self._chunks is None:
            self._chunks = iter(self._stream)
        chunk = next(self._chunks)
        self._inspect(chunk)
        return chunk

    async def __anext__(self) -> Any:
        if self.tripped:
            raise StopAsyncIteration
        if self._chunks is None:
            self._chunks = aiter(self._stream)
        chunk = await anext(self._chunks)
        if closing := self._inspect(chunk):
            await closing
        return chunk

    def __enter__(self) -> "GuardedStream":
        self._stream.__enter__()
        return self

    def __exit__(self, *exc_info: object) -> Any:
        return self._stream.__exit__(*exc_info)

    async def __aenter__(self) -> "GuardedStream":
        await self._stream.__aenter__()
        return self

    async def __aexit__(self, *exc_info: object) -> Any:
        return await self._stream.__aexit__(*exc_info)

    def _inspect(self, chunk: Any) -> Awaitable[None] | None:
        if isinstance(chunk, (str, bytes)):
            raise TypeError("guard_stream() takes the stream of chunks or events, not its text or its lines")
        try:
            self.tripped = self._finding_after(chunk)
        except Exception:
            faults.report("guard")
        if self.tripped is None:
            return None
        from whystop.runtime.cancelling import close_stream

        return close_stream(self._stream, _ENDINGS[self.tripped])

    def _finding_after(self, chunk: Any) -> Finding | None:
        chunk, reader = formats.unwrapped(chunk), self._reader
        if reader is None:
            if (sent_in := formats.of_reply(chunk)) is None:
                return None
            reader = self._reader = sent_in.reader(self._request(sent_in), scanner=_GuardScanner, block=0)
        reader.feed(chunk)
        # One connection carries every choice, so it stays open while any of them is doing well.
        findings = [_finding_of(choice) for choice in reader.choices.values() if choice.reason is None]
        if findings and all(findings) and len(reader.choices) >= reader.request.choices:
            return findings[0]
        return None

    def _request(self, sent_in: Format) -> Request:
        response = getattr(self._stream, "response", None) or getattr(self._stream, "_response", None)
        sent = getattr(getattr(response, "request", None), "content", None)
        request = sent_in.read_request(fields(json.loads(sent) if sent else None), Server("unknown"), "")
        return request._replace(stream=True, stops=request.stops if self._stops is None else self._stops)
