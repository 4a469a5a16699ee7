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

from whystop.context.sources import source_of
from whystop.integrations.errors import interruption_of
from whystop.model import Interruption
from whystop.model.vocabulary import Cause, Source
from whystop.process import background, faults
from whystop.runtime.calls import Call
from whystop.runtime.cancelling import closing_as
from whystop.runtime.open_streams import OpenStream

_Feed = Callable[[Any], None]
_CLIENT_LIBRARIES = ("httpx", "httpcore", "openai.", "anthropic.")


class StreamWatch(OpenStream):
    """Settles a call when its stream ends, however that happens."""

    __slots__ = ("_handling", "_owner")

    def __init__(self, call: Call) -> None:
        self._owner: weakref.ref[object] | None = None
        # A stream may live wholly inside an `except` block, whose exception is then not what ended it.
        self._handling = _identity(sys.exc_info()[1])
        super().__init__(call)

    def follow(self, iterator: object, feed: _Feed) -> Any:
        """Give a stand-in for a sync or async iterator, which shows each item to `feed`."""
        chunks = _stand_in(iterator, self, feed)
        self.belongs_to(chunks)
        return chunks

    def belongs_to(self, owner: object) -> None:
        """The stream is abandoned once `owner` is collected. A later owner replaces an earlier one."""
        self._owner = weakref.ref(owner, self._collected)

    def took(self, chunk: object, feed: _Feed) -> object:
        if self.over:
            return chunk
        now, call = time_ns(), self.call
        before, self.last_ns = self.last_ns, now
        if call.first_chunk_ns is None:
            call.first_chunk_ns = now
        try:
            if now > call.next_look_ns:
                call.note_output(before)
            feed(chunk)
        except Exception:
            call.report_fault()
        self.reading = False
        return chunk

    def closed(self) -> None:
        if self.over or (self._owner is not None and self._owner() is None):
            return  # the library is tidying up after a collection, which gives the ending
        error = sys.exc_info()[1]
        if _identity(error) == self._handling:
            error = None
        if self.reading and (_inside_read() or _caught_by_library(error)):
            return  # the read gives the ending
        self.call.settle(closing_as.get() or Interruption(Cause.CANCELLED, self._closed_by(error)))

    def ended(self, error: BaseException) -> None:
        if self.over or _was_turned_away(error):
            return
        if isinstance(error, (StopIteration, StopAsyncIteration)):
            self.call.settle()
        elif isinstance(error, GeneratorExit):  # a task was dropped in mid-read
            self.end_unread()
        else:
            self.call.settle(interruption_of(error, mid_reply=True))

    def _closed_by(self, error: BaseException | None) -> str:
        if error is None or isinstance(error, GeneratorExit):
            return self.suspected() or Source.CONSUMER_CLOSED.value
        if isinstance(error, Exception):
            return self.suspected() or Source.CONSUMER_ERROR.value
        source = source_of(error)
        return (self.suspected() or source) if source == Source.TASK_CANCELLED.value else source

    def _collected(self, _: object) -> None:
        if not self.over:
            named = closing_as.get()
            background.submit(partial(self.call.settle, named) if named else self.end_unread)

    def forget(self) -> None:
        super().forget()
        self._owner = None  # its callback holds us, and with it we would wait for the cycle collector


class Onlooker:
    """Takes the place of a watch for a body that is only looked at, and whose end settles no call."""

    reading = False
    response: object = None

    def __init__(self, at_end: Callable[[], None] = lambda: None) -> None:
        self._at_end = at_end

    def follow(self, iterator: object, feed: _Feed) -> object:
        return _stand_in(iterator, self, feed)

    def took(self, chunk: object, feed: _Feed) -> object:
        try:
            feed(chunk)
        except Exception:
            faults.report("read")
        return chunk

    def ended(self, error: BaseException) -> None:
        if isinstance(error, (StopIteration, StopAsyncIteration)):
            self.took(None, lambda _: self._at_end())

    def closed(self) -> None: ...

    def bind_to_current_task(self, in_loop: bool) -> None: ...


BodyWatcher = StreamWatch | Onlooker


def _stand_in(iterator: object, watch: BodyWatcher, feed: _Feed) -> object:
    return (_AsyncChunks if hasattr(iterator, "__anext__") else _SyncChunks)(iterator, watch, feed)


class _Chunks:
    """Stands in for an iterator. A generator here would change when the library's own is closed."""

    # One tuple, since `__getattr__` makes reading any attribute of this class slow.
    __slots__ = ("__weakref__", "_parts")

    def __init__(self, inner: Any, watch: BodyWatcher, feed: _Feed) -> None:
        self._parts = (inner, watch, feed)

    # openai closes the iterator only if `inspect.isasyncgen` accepts it.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._parts[0])

    def __getattr__(self, name: str) -> object:
        inner, watch, _ = self._parts
        found = getattr(inner, name)
        # With no response to watch, closing the iterator is the only way to close the stream.
        if name in ("close", "aclose") and watch.response is None:
            return partial(close_through, watch, found)
        return found


class _SyncChunks(_Chunks):
    __slots__ = ()

    def __iter__(self) -> "_SyncChunks":
        return self

    def __next__(self) -> object:
        inner, watch, feed = self._parts
        watch.reading = True
        try:
            return watch.took(next(inner), feed)
        except BaseException as error:
            watch.ended(error)
            raise


class _AsyncChunks(_Chunks):
    __slots__ = ()

    def __aiter__(self) -> "_AsyncChunks":
        try:
            self._parts[1].bind_to_current_task(in_loop=True)
        except Exception:
            faults.report("cancellation")
        return self

    async def __anext__(self) -> object:
        inner, watch, feed = self._parts
        watch.reading = True
        try:
            return watch.took(await inner.__anext__(), feed)
        except BaseException as error:
            watch.ended(error)
            raise


_READS = (_SyncChunks.__next__.__code__, _AsyncChunks.__anext__.__code__)


def _inside_read() -> bool:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code not in _READS:
        frame = frame.f_back
    return frame is not None


def _was_turned_away(error: BaseException) -> bool:
    """True if a generator raised this because it has another reader."""
    # A generator refuses a second reader before any of its code has run, and the first one reads on.
    trace = error.__traceback__
    return type(error) in (ValueError, RuntimeError) and trace is not None and trace.tb_next is None


def _caught_by_library(error: BaseException | None) -> bool:
    """True if a client library's own frame is handling this error."""
    # While an exception is thrown into an async generator, the frames that await it are off the stack.
    trace = None if error is None else error.__traceback__
    return bool(trace and trace.tb_frame.f_globals.get("__name__", "").startswith(_CLIENT_LIBRARIES))


def _identity(error: BaseException | None) -> object:
    """Identify one raising of an exception."""
    # Holding the exception would hold its frames, and the stream in them. An id alone is soon reused.
    trace = None if error is None else error.__traceback__
    return trace and (id(error), trace.tb_frame.f_code, trace.tb_lasti)


def close_through(watch: BodyWatcher, close: Callable[[], object] = lambda: None) -> object:
    """Tell the watch that the stream is being closed, and close it."""
    try:
        watch.closed()
    except Exception:
        faults.report("close")
    return close()
