"""Reads a response of httpx or httpx2, neither of which is imported, and stands in for its body."""

import weakref
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from whystop.integrations.streams import BodyWatcher, close_through


class HttpResponse(Protocol):
    stream: Any
    """The one source of every way to read the body, sync or async."""
    headers: Mapping[str, str]
    content: bytes


def content_of(response: HttpResponse) -> bytes | None:
    """The body, if the library has read it already."""
    try:
        content = response.content
    except RuntimeError:  # `ResponseNotRead`
        return None
    return content if isinstance(content, bytes) else None


def decompressing(
    response: HttpResponse, take: Callable[[bytes], None], watch: BodyWatcher
) -> Callable[[bytes], None]:
    """Wrap `take` for bytes as they come off the wire, with a decoder of the HTTP library's own kind."""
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
            watch.ended(error)  # the application is about to get the same from its own decoder

    return decompress


class BodyStandIn:
    """Stands in for `response.stream`, at which every way to read or to close a body ends.

    `follow(response, iterator)` gives the iterator that the reader is to get.
    """

    def __init__(
        self,
        response: HttpResponse,
        watch: BodyWatcher,
        follow: Callable[[HttpResponse | None, object], object],
    ) -> None:
        self._body, self._watch, self._follow = response.stream, watch, follow
        self._response = watch.response = weakref.ref(response)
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

    def close(self) -> object:
        return close_through(self._watch, self._body.close)

    def aclose(self) -> object:
        return close_through(self._watch, self._body.aclose)
