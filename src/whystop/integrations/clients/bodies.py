"""Reads an HTTP response's bytes as the application does, for replies that it takes raw."""

import json
import weakref
from collections.abc import Callable
from typing import Any

from whystop.formats.format import Framing
from whystop.formats.sse import LARGEST_EVENT
from whystop.integrations.http_response import HttpResponse


class BodyReader:
    """Turns a body's bytes into JSON values for `feed`: one for each event, or one for a whole reply."""

    def __init__(self, feed: Callable[[object], None], framing: Framing | None) -> None:
        self.done = False
        """The stream has said that it is over."""
        self._feed = feed
        self._begun = self._too_large = False
        self._decoder = framing
        self._whole = bytearray()

    @property
    def dropped_any(self) -> bool:
        """Whether a part was past the size that we hold."""
        return self._too_large or (self._decoder is not None and self._decoder.oversized > 0)

    def take(self, piece: bytes) -> None:
        if not self._begun and piece.strip():
            self._begun = True
            if piece.lstrip().startswith(b"{"):  # some servers answer whole, whatever was asked
                self._decoder = None
        if self._decoder is not None:
            for event in self._decoder.feed(piece):
                self._parse(event.data)
        elif not self._too_large:
            self._too_large = len(self._whole) + len(piece) > LARGEST_EVENT
            self._whole += b"" if self._too_large else piece

    def end(self) -> None:
        last = self._decoder.finish() if self._decoder is not None else None
        self._parse(last.data if last is not None else self._whole)
        self._whole = bytearray()

    def _parse(self, data: bytes | bytearray) -> None:
        try:
            value = json.loads(data.decode("utf-8-sig" if self._decoder is None else "utf-8", "replace"))
        except (ValueError, RecursionError):
            self.done = self.done or data.startswith(b"[DONE]")
        else:
            self._feed(value)


def decompressing(
    response: HttpResponse,
    take: Callable[[bytes], None],
    broken: Callable[[Exception], None] = lambda error: None,
) -> Callable[[bytes], None]:
    """`take`, for bytes as they come off the wire. It uses a decoder of the HTTP library's own kind."""
    encoding = response.headers.get("content-encoding")
    if not encoding:
        return take
    kind: Any = type(response)
    decoder = kind(200, headers={"content-encoding": encoding})._get_content_decoder()

    def decompress(piece: bytes) -> None:
        try:
            decoded = decoder.decode(piece)
            for part in (decoded,) if isinstance(decoded, bytes) else decoded:  # httpx2 yields parts
                take(part)
        except Exception as error:
            if type(error).__name__ != "DecodingError":
                raise
            broken(error)  # the application is about to get the same from its own decoder

    return decompress


class BodyStandIn:
    """Stands in for `response.stream`, the one source of every way to read a body.

    `follow(response, iterator)` gives the iterator that the reader is to get.
    """

    def __init__(
        self, response: HttpResponse, follow: Callable[[HttpResponse | None, object], object]
    ) -> None:
        self._body = response.stream
        self._response = weakref.ref(response)
        self._follow = follow
        response.stream = self

    # httpx checks the body's class to tell a sync one from an async one.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._body.__class__  # type: ignore[no-any-return]

    # anthropic looks this up for every chunk, and `__getattr__` is slow.
    @property
    def stream_observer(self) -> object:
        return getattr(self._body, "stream_observer", None)

    def __getattr__(self, name: str) -> object:
        return getattr(object.__getattribute__(self, "_body"), name)

    def __iter__(self) -> object:
        return self._follow(self._response(), iter(self._body))

    def __aiter__(self) -> object:
        return self._follow(self._response(), aiter(self._body))
