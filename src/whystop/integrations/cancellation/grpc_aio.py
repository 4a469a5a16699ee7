"""grpc.aio servers. gRPC cancels the task of a call with a bare error, whatever the reason."""

import inspect
import math
import sys
import time
import weakref
from collections.abc import Iterable
from functools import cache, lru_cache, partial
from typing import Any

from whystop.context import inbound
from whystop.integrations.cancellation import marks
from whystop.integrations.cancellation.anyio_scopes import in_cancelled_scope
from whystop.integrations.patcher import Patch, before
from whystop.model.vocabulary import Source
from whystop.runtime import faults, observe

_KINDS = ("unary_unary", "unary_stream", "stream_unary", "stream_stream")
_CACHED_HANDLERS = 256
# The caller's clock runs out a little before ours: its timeout is rounded up, and takes time to arrive.
_DEADLINE_SLACK_SECONDS = 0.05
_DEADLINE_SLACK_SHARE = 0.01

_interceptors: "weakref.WeakKeyDictionary[Any, _Interceptor]" = weakref.WeakKeyDictionary()


class _Call(inbound.Inbound):
    _followed = False

    def __init__(self, context: Any, server: "_Interceptor") -> None:
        self._context = context
        self._server = server
        self._task = weakref.ref(marks.current_task())  # it holds us, through its context
        self._began = time.monotonic()

    def headers(self) -> Iterable[tuple[str, str]]:
        metadata = self._context.invocation_metadata() or ()
        return ((name, value) for name, value in metadata if isinstance(value, str))

    def generation_begins(self) -> None:
        if self._followed:
            return
        self._followed, task = True, self._task()
        if task is None or task.done():
            self.end()
        elif (running := marks.current_task()) is not None and running.get_loop() is task.get_loop():
            task.add_done_callback(self._task_ended)
        else:
            task.get_loop().call_soon_threadsafe(task.add_done_callback, self._task_ended)

    def note_cancellation(self) -> None:
        task = self._task()
        if task is None or task.done():
            return
        if hasattr(task, "cancelling"):
            cancelled = task.cancelling() and not marks.marked(task, None)
        else:
            cancelled = task is marks.current_task() or getattr(task._fut_waiter, "_cancel_requested", False)
        if cancelled and not in_cancelled_scope(task):
            self._caller_left()

    def _task_ended(self, task: Any) -> None:
        try:
            if not self._context.done():  # it sent no status
                self._caller_left()
            self.end()
        except Exception:
            faults.report("cancellation")

    def _caller_left(self) -> None:
        if self.left is not None:
            return
        now, remaining = time.monotonic(), self._context.time_remaining()
        slack = _DEADLINE_SLACK_SECONDS + _DEADLINE_SLACK_SHARE * (now - self._began)
        if remaining is not None and remaining <= slack:
            self.left = Source.DEADLINE.value
        elif now >= self._server.stops_at:
            self.left = Source.SHUTDOWN.value
        else:
            self.disconnected()


class _Interceptor:
    def __init__(self) -> None:
        self.stops_at = math.inf
        self._watched = lru_cache(_CACHED_HANDLERS)(self._watch)

    async def intercept_service(self, continuation: Any, details: Any) -> Any:
        handler = await continuation(details)
        # A server keeps its interceptors, so this one outlives `uninstrument`.
        if observe.telemetry is None or not isinstance(handler, tuple):
            return handler
        try:
            return self._watched(handler)
        except TypeError:  # it holds something unhashable
            return self._watch(handler)

    def _watch(self, handler: Any) -> Any:
        try:
            for kind in _KINDS:
                behaviour = getattr(handler, kind)
                # A plain function runs on a thread, where gRPC cancels nothing.
                if inspect.iscoroutinefunction(behaviour) or inspect.isasyncgenfunction(behaviour):
                    watched = _Watched(getattr(behaviour, "__func__", behaviour))
                    watched.behaviour, watched.server = behaviour, self
                    return handler._replace(**{kind: watched})
        except Exception:
            faults.report("cancellation")
        return handler


class _Watched(partial[Any]):
    """A `partial`, so that `inspect`, which gRPC asks on every call, finds what kind of function it is."""

    behaviour: Any
    server: _Interceptor

    def __call__(self, request: Any, context: Any) -> Any:
        try:
            inbound.current.set(_Call(context, self.server))  # each call has a task, and so a context
        except Exception:
            faults.report("cancellation")
        return self.behaviour(request, context)


@cache
def _interceptor_class() -> type[_Interceptor]:
    return type("Interceptor", (_Interceptor, sys.modules["grpc.aio._interceptor"].ServerInterceptor), {})


def _build_server(wrapped: Any, server: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    try:
        call = inspect.signature(wrapped).bind(*args, **kwargs)
        ours = _interceptors[server] = _interceptor_class()()
        call.arguments["interceptors"] = (ours, *(call.arguments["interceptors"] or ()))
        args, kwargs = call.args, call.kwargs
    except Exception:
        faults.report("cancellation")
    return wrapped(*args, **kwargs)


def _server_stops(server: Any, grace: float | None) -> None:
    if (ours := _interceptors.get(server)) is not None:
        ours.stops_at = min(ours.stops_at, time.monotonic() + (grace or 0))


PATCHES = (
    Patch("grpc.aio._server", "Server.__init__", _build_server, optional=True),
    Patch("grpc.aio._server", "Server.stop", before(_server_stops), optional=True),
)
