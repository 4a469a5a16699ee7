"""A stream's lifetime: read to its end, broken, closed, or left behind.

The application keeps the library's own stream object; only the iterator inside it is replaced. Nothing
here holds that object, so it is freed, and its connection closed, exactly when it would have been.
"""

import sys
import weakref
from collections.abc import Callable
from functools import partial
from time import time_ns
from types import FrameType
from typing import Any

import wrapt

from whystop import background, faults
from whystop.hooks.cancellation import source_of
from whystop.hooks.errors import interruption_of
from whystop.observe import Observation
from whystop.records import Interruption
from whystop.vocabulary import Cause, Source

_open: set["StreamWatch"] = set()
_ABANDONED = Interruption(Cause.CANCELLED, Source.ABANDONED.value)


class StreamWatch:
    """Settles an observation when its stream ends, however that happens."""

    __slots__ = ("_handling", "_owner", "last_ns", "observation", "reading")

    def __init__(self, observation: Observation) -> None:
        self.observation = observation
        self.last_ns = time_ns()
        self.reading = False
        self._owner: weakref.ref[Any] | None = None
        # A stream may live wholly inside an `except` block, whose exception is then not to blame.
        self._handling = id(sys.exc_info()[1])
        observation.on_settled = partial(_open.discard, self)
        _open.add(self)
        background.start()

    def follow(self, iterator: Any, feed: Callable[[Any], None]) -> Any:
        """A stand-in for a sync or async iterator, which shows each item to `feed`."""
        kind = _AsyncChunks if hasattr(iterator, "__anext__") else _SyncChunks
        chunks = kind(iterator, self, feed)
        self.belongs_to(chunks)
        return chunks

    def belongs_to(self, owner: object) -> None:
        """The stream is abandoned once `owner` is collected. A later owner replaces an earlier one."""
        self._owner = weakref.ref(owner, lambda _: background.submit(self.abandon))

    def follow_close(self, response: Any) -> None:
        """Every way of closing a stream ends at its HTTP response's body, so that is where we watch."""
        response.stream = _Body(response.stream, self)

    def abandon(self) -> None:
        self.observation.settle(_ABANDONED, self.last_ns)

    def closed(self) -> None:
        if (self._owner is not None and self._owner() is None) or _inside_read(self):
            return  # the library is tidying up; the read or the collection gives the ending
        error = sys.exc_info()[1]
        if error is None or id(error) == self._handling or isinstance(error, GeneratorExit):
            source = Source.CONSUMER_CLOSED.value
        else:
            source = Source.CONSUMER_ERROR.value if isinstance(error, Exception) else source_of(error)
        self.observation.settle(Interruption(Cause.CANCELLED, source))

    def ended(self, error: BaseException) -> None:
        clean = isinstance(error, (StopIteration, StopAsyncIteration))
        self.observation.settle(None if clean else interruption_of(error, mid_reply=True))


class _Chunks:
    """Not a generator: a second one would change when, and in what order, the library's own is closed."""

    __slots__ = ("__weakref__", "_feed", "_inner", "_watch")

    def __init__(self, inner: Any, watch: StreamWatch, feed: Callable[[Any], None]) -> None:
        self._inner = inner
        self._watch = watch
        self._feed = feed

    # openai closes the iterator only if `inspect.isasyncgen` accepts it.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._inner)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def _took(self, chunk: Any) -> Any:
        watch = self._watch
        watch.last_ns = now = time_ns()
        watch.reading = False
        call = watch.observation.call
        if call.first_chunk_ns is None:
            call.first_chunk_ns = now
        try:
            self._feed(chunk)
        except Exception:
            faults.report("read")
        return chunk


class _SyncChunks(_Chunks):
    __slots__ = ()

    def __iter__(self) -> "_SyncChunks":
        return self

    def __next__(self) -> Any:
        self._watch.reading = True
        try:
            return self._took(next(self._inner))
        except BaseException as error:
            self._watch.ended(error)
            raise


class _AsyncChunks(_Chunks):
    __slots__ = ()

    def __aiter__(self) -> "_AsyncChunks":
        return self

    async def __anext__(self) -> Any:
        self._watch.reading = True
        try:
            return self._took(await self._inner.__anext__())
        except BaseException as error:
            self._watch.ended(error)
            raise


_READS = (_SyncChunks.__next__.__code__, _AsyncChunks.__anext__.__code__)


def _inside_read(watch: StreamWatch) -> bool:
    frame: FrameType | None = sys._getframe(1) if watch.reading else None
    while frame is not None and frame.f_code not in _READS:
        frame = frame.f_back
    return frame is not None


class _Body(wrapt.ObjectProxy):  # type: ignore[misc]
    def __init__(self, body: Any, watch: StreamWatch) -> None:
        super().__init__(body)
        self._self_watch = watch

    def __aiter__(self) -> Any:
        return self.__wrapped__.__aiter__()

    def close(self) -> Any:
        self._self_closing()
        return self.__wrapped__.close()

    def aclose(self) -> Any:
        self._self_closing()
        return self.__wrapped__.aclose()

    def _self_closing(self) -> None:
        try:
            self._self_watch.closed()
        except Exception:
            faults.report("close")


def _abandon_idle() -> None:
    now = time_ns()
    for watch in tuple(_open):
        if (
            not watch.reading
            and now - watch.last_ns > watch.observation.telemetry.settings.idle_seconds * 1e9
        ):
            watch.abandon()


background.chores.append(_abandon_idle)
