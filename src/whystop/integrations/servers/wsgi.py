"""Follows the requests of Flask and Django.

WSGI has no message for a disconnect: a write fails, and the server closes the body unfinished.
"""

import sys
import weakref
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from whystop.context import inbound, origins
from whystop.integrations.clients.api_call import wrappers
from whystop.integrations.integration import Args, Integration, Kwargs, Original, Patch, before
from whystop.model.vocabulary import Source
from whystop.process import faults

# Any other kind of body, such as the server's own file wrapper, must reach the server as it is.
_LAZY_BODIES = ("ClosingIterator", "generator")

_streaming: "weakref.WeakKeyDictionary[object, _WsgiRequest]" = weakref.WeakKeyDictionary()
"""The request of each of Django's streaming responses, which may be closed in another task than made it."""


class _LazyBody(Protocol):
    def __iter__(self) -> Iterator[bytes]: ...

    def close(self) -> None: ...


class _WsgiRequest(inbound.Inbound):
    body: "weakref.ref[object] | None" = None

    def __init__(self, environ: dict[str, str]) -> None:
        self._environ: dict[str, str] = environ
        self._outer = inbound.current.get()

    def headers(self) -> Iterable[tuple[str, str]]:
        pairs = tuple(self._environ.items())
        return ((key[5:].replace("_", "-").lower(), value) for key, value in pairs if key.startswith("HTTP_"))

    def has_ended(self) -> bool:
        # A test client may drop the body without reading or closing it.
        return super().has_ended() or (self.body is not None and self.body() is None)

    def end(self) -> None:
        try:
            self._environ = {}  # it may hold the stream, and the stream holds us
            if inbound.current.get() is self:
                outer = self._outer
                inbound.current.set(outer if outer is not None and not outer.has_ended() else None)
            self._outer = None
            super().end()
        except Exception:
            faults.report("cancellation")


class _WsgiBody:
    __slots__ = ("__weakref__", "_body", "_items", "_request", "_unfinished")

    def __init__(self, body: _LazyBody, request: _WsgiRequest) -> None:
        self._body = body
        self._items = iter(body)
        self._request = request
        self._unfinished = False
        request.body = weakref.ref(self)

    def __getattr__(self, name: str) -> object:
        return getattr(self._body, name)

    def __iter__(self) -> Iterator[bytes]:
        return self

    def __next__(self) -> bytes:
        self._unfinished = False
        try:
            item = next(self._items)
        except StopIteration:  # a test client may never close the body
            self._request.end()
            raise
        self._unfinished = True
        return item

    def close(self) -> None:
        request = self._request
        if isinstance(sys.exc_info()[1], (KeyboardInterrupt, SystemExit)):
            request.left = Source.SHUTDOWN.value
        elif self._unfinished:
            request.disconnected()
        try:
            self._body.close()
        finally:
            request.end()


def _flask_serves(wrapped: Original, application: object, args: Args, kwargs: Kwargs) -> object:
    request = _WsgiRequest(args[0] if args else kwargs.get("environ", {}))
    # The server reads the body on this thread, so the request stays current until the body is closed.
    inbound.current.set(request)
    try:
        body = wrapped(*args, **kwargs)
    except BaseException:
        request.end()
        raise
    if type(body).__name__ in _LAZY_BODIES:
        return _WsgiBody(body, request)
    request.end()
    return body


def _flask_has_routed(application: object) -> None:
    """Note the route now, since `flask.request` is gone by the time that a streamed body runs."""
    flask, served = sys.modules["flask"], inbound.current.get()
    if served is not None and flask.has_request_context():
        request = flask.request._get_current_object()  # documented; each look through the proxy takes 1 µs
        if request.url_rule is not None:
            served.route = origins.of_route(request.method, request.url_rule.rule)


class _DjangoResponding:
    """The time in which Django's middleware and view make a response, under WSGI or ASGI."""

    def __init__(self, request: Any) -> None:
        self._request = _WsgiRequest(request.META)  # which has an ASGI request's headers too

    def __enter__(self) -> None:
        inbound.current.set(self._request)

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error is not None:
            self._request.end()

    def answered(self, response: object) -> object:
        if getattr(response, "streaming", False):
            _streaming[response], self._request.body = self._request, weakref.ref(response)
        else:
            self._request.end()
        return response


def _django_responds(handler: object, args: Args, kwargs: Kwargs) -> _DjangoResponding | None:
    """Begin a request, unless Django is mounted in an application that has begun one and has no route."""
    outer = inbound.current.get()
    is_mounted = outer is not None and not outer.has_ended() and outer.origin() is None
    return None if is_mounted else _DjangoResponding(args[0] if args else kwargs["request"])


def _django_resolves(wrapped: Original, handler: object, args: Args, kwargs: Kwargs) -> object:
    match = wrapped(*args, **kwargs)
    try:
        request, template = args[0] if args else kwargs["request"], match.route.removeprefix("^")
        if (served := inbound.current.get()) is not None:
            served.route = origins.of_route(request.method, "/" + template.removesuffix("$"))
    except Exception:
        faults.report("origin")
    return match


def _django_closes(response: object) -> None:
    if (request := _streaming.pop(response, None)) is not None:
        request.end()


_ROUTE = "the route as origin"
_FLASK = Patch("flask.app", "Flask.__call__", _flask_serves, inbound.LOST)
_FLASK_ROUTE = Patch("flask.app", "Flask.preprocess_request", before(_flask_has_routed, "origin"), _ROUTE)
_respond, _respond_async = wrappers(_django_responds)
_DJANGO = (
    Patch("django.core.handlers.base", "BaseHandler.get_response", _respond, _ROUTE),
    Patch("django.core.handlers.base", "BaseHandler.get_response_async", _respond_async, _ROUTE),
    Patch("django.core.handlers.base", "BaseHandler.resolve_request", _django_resolves, _ROUTE),
    Patch("django.http.response", "HttpResponseBase.close", before(_django_closes, "origin"), _ROUTE),
)
INTEGRATIONS = (
    Integration("flask", "flask", (_FLASK,), setting="cancellation_hooks"),
    Integration("flask", "flask", (_FLASK_ROUTE,), setting="origin_hooks"),
    Integration("django", "django", _DJANGO, setting="origin_hooks"),
)
