"""Follows the calls of gRPC's threaded server and of grpc.aio, through an interceptor on each.

grpc.aio cancels the task of a call with a bare error, whatever the reason, so the reason is worked out here.
"""

import inspect
import math
import sys
import time
import weakref
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Any, Protocol

from whystop.context import inbound, marks
from whystop.context.tasks import Task, current_task
from whystop.integrations.cancellation.anyio_scopes import in_cancelled_scope
from whystop.integrations.integration import Args, Integration, Kwargs, Original, Patch, before
from whystop.model.vocabulary import Source
from whystop.process import faults
from whystop.runtime import core

_KINDS = ("unary_unary", "unary_stream", "stream_unary", "stream_stream")
_CACHED_HANDLERS = 256
# The caller's clock runs out a little before ours: its timeout is rounded up, and takes time to arrive.
_DEADLINE_SLACK_SECONDS = 0.05
_DEADLINE_SLACK_SHARE = 0.01

_interceptors: "weakref.WeakKeyDictionary[object, _Interceptor]" = weakref.WeakKeyDictionary()


class _ServicerContext(Protocol):
    def done(self) -> bool: ...

    def time_remaining(self) -> float | None: ...


class _GrpcRequest(inbound.Inbound):
    _context: _ServicerContext | None = None

    def __init__(self, details: Any, server: "_Interceptor") -> None:
        self.route = f"gRPC {details.method}"
        self._metadata = details.invocation_metadata or ()
        self._server = server

    def headers(self) -> Iterable[tuple[str, str]]:
        return ((name, value) for name, value in self._metadata if isinstance(value, str))

    def follow_task(self, context: _ServicerContext) -> None:
        """Watch the task in which grpc.aio runs an asynchronous handler."""
        if (task := current_task()) is not None:
            self._context, self._began = context, time.monotonic()
            self._task = weakref.ref(task)  # it holds us, through its context
            task.add_done_callback(self._task_ended)

    def note_cancellation(self) -> None:
        task = None if self._context is None else self._task()
        if task is None or task.done():
            return
        if hasattr(task, "cancelling"):
            cancelled = task.cancelling() and not marks.marked(task, None)
        else:
            cancelled = task is current_task() or getattr(
                getattr(task, "_fut_waiter", None), "_cancel_requested", False
            )
        if cancelled and not in_cancelled_scope(task):
            self._caller_left()

    def _task_ended(self, task: Task) -> None:
        try:
            if self._context is not None and not self._context.done():  # it sent no status
                self._caller_left()
            self._context, self._metadata = None, ()
            self.end()
        except Exception:
            faults.report("cancellation")

    def _caller_left(self) -> None:
        if self.left is not None or self._context is None:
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
    stops_at = math.inf

    def intercept_service(self, continuation: Original, details: object) -> Any:
        """Note the call as the request that is being answered."""
        # gRPC runs the interceptors and the handler of each call in one context, which ends with it.
        try:
            if core.active is not None:  # a server keeps its interceptors after `uninstrument`
                inbound.current.set(_GrpcRequest(details, self))
        except Exception:
            faults.report("origin")
        return continuation(details)


class _AioInterceptor(_Interceptor):
    def __init__(self) -> None:
        self._watched = lru_cache(_CACHED_HANDLERS)(self._watch)

    async def intercept_service(self, continuation: Original, details: object) -> object:
        handler = await super().intercept_service(continuation, details)
        if core.active is None or not isinstance(handler, tuple):
            return handler
        try:
            return self._watched(handler)
        except TypeError:  # it holds something unhashable
            return self._watch(handler)

    def _watch(self, handler: Any) -> object:
        try:
            for kind in _KINDS:
                behaviour = getattr(handler, kind)
                # A plain function runs on a thread, where gRPC cancels nothing.
                if inspect.iscoroutinefunction(behaviour) or inspect.isasyncgenfunction(behaviour):
                    watched = _Watched(getattr(behaviour, "__func__", behaviour))
                    watched.behaviour = behaviour
                    return handler._replace(**{kind: watched})
        except Exception:
            faults.report("cancellation")
        return handler


class _Watched(partial[object]):
    """A `partial`, so that `inspect`, which gRPC asks on every call, finds what kind of function it is."""

    behaviour: Original

    def __call__(self, request: object, context: _ServicerContext) -> object:
        try:
            if isinstance(served := inbound.current.get(), _GrpcRequest):
                served.follow_task(context)
        except Exception:
            faults.report("cancellation")
        return self.behaviour(request, context)


def _build_server(wrapped: Original, server: object, args: Args, kwargs: Kwargs) -> object:
    """Put our interceptor first. `server` is None for `grpc.server`, which is a function."""
    try:
        kind, package = (_Interceptor, "grpc") if server is None else (_AioInterceptor, "grpc.aio")
        ours = type("Interceptor", (kind, sys.modules[package].ServerInterceptor), {})()
        if server is not None:
            _interceptors[server] = ours
        call = inspect.signature(wrapped).bind(*args, **kwargs)
        call.arguments["interceptors"] = (ours, *(call.arguments.get("interceptors") or ()))
        args, kwargs = call.args, call.kwargs
    except Exception:
        faults.report("origin")
    return wrapped(*args, **kwargs)


def _server_stops(server: object, grace: float | None) -> None:
    if (ours := _interceptors.get(server)) is not None:
        ours.stops_at = min(ours.stops_at, time.monotonic() + (grace or 0))


_THREADED = Patch("grpc", "server", _build_server, "the method as origin")
_AIO = (
    Patch("grpc.aio._server", "Server.__init__", _build_server, inbound.LOST),
    Patch("grpc.aio._server", "Server.stop", before(_server_stops), "the source `shutdown`"),
)
INTEGRATIONS = (
    Integration("grpcio", "grpc", (_THREADED,), setting="origin_hooks"),
    Integration("grpcio", "grpc.aio", _AIO, setting="cancellation_hooks"),
)
