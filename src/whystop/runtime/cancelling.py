"""`whystop.cancel`. It cancels and closes in the same way whether whystop is on or off.

It also has to work where whystop could not start, so what needs OpenTelemetry is imported once it is on.
"""

import contextvars
import inspect
import sys
from collections.abc import Awaitable, Callable, Generator
from contextlib import suppress
from typing import Any

from whystop.context.tasks import Task, running_loop
from whystop.model import Interruption
from whystop.model.vocabulary import Cause
from whystop.process import faults
from whystop.runtime import core

# Where the clients' streams, stream helpers and raw wrappers keep their HTTP response.
_RESPONSE_ATTRIBUTES = ("response", "http_response", "_response")
_POOLED_ATTRIBUTES = ("raw", "_raw_stream")
"""The attributes in which requests and botocore keep the urllib3 response."""

closing_as: contextvars.ContextVar[Interruption | None] = contextvars.ContextVar(
    "whystop.closing_as", default=None
)
"""Set while `whystop.cancel` closes a generator, so that the streams inside it get the same source."""

_closing: set[object] = set()
"""An event loop holds its tasks only weakly."""


def cancel(target: Any, *, source: str) -> Awaitable[None]:
    """Cancel an asyncio task, or close a stream, and record `source` as the one who did.

    A stream may be sync or async, a `.stream()` helper, a raw response, or a generator that reads one.
    It acts without being awaited; await the result to wait until the task has ended or the stream is closed.
    """
    if not isinstance(source, str) or not source:
        raise TypeError('cancel() takes a name, as in whystop.cancel(task, source="circuit_breaker")')
    source = str.__str__(source)  # the value, where it is a member of a string enum
    if getattr(target, "whystop_cause", None) is Cause.CANCELLED:  # `guards.CancelCriteria`
        target.cancel(source)
        return _Finished(None)
    asyncio = sys.modules.get("asyncio")
    if asyncio is None or not asyncio.isfuture(target):
        return close_stream(target, Interruption(Cause.CANCELLED, source))
    if target.get_loop() is running_loop():
        _cancel_task(target, source)
    elif not target.done():
        target.get_loop().call_soon_threadsafe(_cancel_task, target, source)
    return _Finished(target)


def close_stream(stream: object, interruption: Interruption) -> Awaitable[None]:
    """End the generation with `interruption`, unless it has ended, and close `stream` as `cancel` does."""
    response = _holding(stream, _RESPONSE_ATTRIBUTES, "aiter_raw")
    close = _closer(stream, response)
    is_async = inspect.iscoroutinefunction(close) or inspect.isasyncgen(stream)
    if is_async:
        import asyncio

        loop = asyncio.get_running_loop()
    pooled = _holding(stream, _POOLED_ATTRIBUTES, "release_conn")
    if core.active is not None and (beneath := pooled if response is None else response) is not None:
        from whystop.runtime import open_streams

        for open_stream in open_streams.all_open():
            if open_stream.response is not None and open_stream.response() is beneath:
                open_stream.call.settle(interruption)
    if not is_async:
        _wake_reader(response, pooled)
        # In the caller's own context, in which a generator may have variables to reset.
        token = closing_as.set(interruption)
        try:
            close()
        finally:
            closing_as.reset(token)
        return _Finished(None)
    context = contextvars.copy_context()
    context.run(closing_as.set, interruption)
    task: asyncio.Future[None] = context.run(lambda: asyncio.ensure_future(close(), loop=loop))
    _closing.add(task)
    task.add_done_callback(_closing.discard)
    return task


def _cancel_task(task: Task, source: str) -> None:
    if core.active is not None and not task.done():
        from whystop.runtime import open_streams

        try:
            open_streams.cancelling(task, source)
        except Exception:
            faults.report("cancellation")
    task.cancel()


def _holding(stream: object, attributes: tuple[str, ...], method: str) -> Any:
    """The stream itself, or the first of its attributes, that has this method."""
    candidates = (stream, *(getattr(stream, name, None) for name in attributes))
    return next((candidate for candidate in candidates if hasattr(candidate, method)), None)


def _closer(stream: Any, response: Any) -> Callable[[], Any]:
    owner = stream if hasattr(stream, "close") or hasattr(stream, "aclose") else response
    if owner is None:
        raise TypeError(f"cancel() takes an asyncio task or an open stream, not {type(stream).__name__}")
    if owner is response:  # it has both methods, and only one of them works
        is_sync = any(kind.__name__ == "SyncByteStream" for kind in response.stream.__class__.__mro__)
    else:
        is_sync = hasattr(owner, "close")
    close: Callable[[], Any] = owner.close if is_sync else owner.aclose
    return close


def _wake_reader(response: Any, pooled: Any) -> None:
    """Shut down a response's socket."""
    # Closing a socket neither wakes a thread that is reading it nor, until it wakes, tells the server.
    if pooled is not None:
        with suppress(AttributeError, OSError, RuntimeError, ValueError):  # before urllib3 2.3, or closed
            pooled.shutdown()
    if response is None or response.is_closed or response.http_version != "HTTP/1.1":
        return
    import socket

    try:
        connection = response.extensions["network_stream"].get_extra_info("socket")
        # Not the method of `SSLSocket`, which would take the TLS state from under the reader.
        socket.socket.shutdown(connection, socket.SHUT_RDWR)
    except (KeyError, TypeError, OSError):  # a transport with no socket, or one that is closed already
        pass


class _Finished:
    """An awaitable that, unlike a coroutine, gives no warning if it is never awaited."""

    def __init__(self, task: Task | None) -> None:
        self._task = task

    def __await__(self) -> Generator[object, None, None]:
        if self._task is not None:
            yield from sys.modules["asyncio"].wait([self._task]).__await__()
