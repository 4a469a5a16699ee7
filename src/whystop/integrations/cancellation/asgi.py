"""Starlette and FastAPI: sees the messages that pass anyway, and never asks for one."""

from collections.abc import Awaitable, Callable, Iterable

from whystop.context import inbound, origins, templates
from whystop.context.sources import source_of
from whystop.integrations.integration import Args, Integration, Kwargs, Original, Patch
from whystop.model.fields import Members
from whystop.model.vocabulary import Source
from whystop.runtime import faults

_Receive = Callable[[], Awaitable[Members]]
_Send = Callable[[Members], Awaitable[None]]

_DISCONNECTS = ("http.disconnect", "websocket.disconnect")
_LAST_MESSAGES = ("http.response.body", "http.response.pathsend", "websocket.close")


class _AsgiRequest(inbound.Inbound):
    _answered = False

    def __init__(self, scope: Members, receive: _Receive, send: _Send) -> None:
        self._scope = scope
        self._root_path = scope.get("root_path", "")
        self._headers = scope.get("headers", ())
        self._receive = receive
        self._send = send

    def headers(self) -> Iterable[tuple[str, str]]:
        # A one-shot iterable is the application's to read.
        pairs = self._headers if isinstance(self._headers, (list, tuple)) else ()
        return ((name.decode("latin-1").lower(), value.decode("latin-1")) for name, value in pairs)

    def origin(self) -> str | None:
        if self.route is None and (template := templates.of_scope(self._scope, self._root_path)) is not None:
            self.route = origins.of_route(self._scope.get("method", "WEBSOCKET"), template)
        return self.route

    def handler(self) -> object:
        return self._scope.get("endpoint")

    async def receive(self) -> Members:
        message = await self._receive()
        # Servers also send a disconnect after a whole response.
        if message.get("type") in _DISCONNECTS and not self._answered:
            self.disconnected()
        return message

    async def send(self, message: Members) -> None:
        if not message.get("more_body") and message.get("type") in _LAST_MESSAGES:
            self._answered = True
        try:
            await self._send(message)
        except OSError:  # how servers of ASGI 2.4 and later report a caller that has gone
            self.disconnected()
            raise

    def end_with(self, error: BaseException | None) -> None:
        try:
            if self.streams and not isinstance(error, (Exception, GeneratorExit, type(None))):
                source = source_of(error)
                self.left = self.left or (None if source == Source.TASK_CANCELLED.value else source)
            self.end()
        except Exception:
            faults.report("cancellation")


async def _serve(application: Original, scope: Members, receive: _Receive, send: _Send) -> object:
    # A mounted application is inside the request that its parent's router has begun.
    if scope.get("type") == "lifespan" or ("router" in scope and inbound.current.get() is not None):
        return await application(scope, receive, send)
    request = _AsgiRequest(scope, receive, send)
    outer = inbound.current.get()
    inbound.current.set(request)
    try:
        result = await application(scope, request.receive, request.send)
    except GeneratorExit:  # collected, in a context that is not this request's
        raise
    except BaseException as error:
        request.end_with(error)
        inbound.current.set(outer)
        raise
    request.end_with(None)
    inbound.current.set(outer)
    return result


def _call(wrapped: Original, application: object, args: Args, kwargs: Kwargs) -> object:
    return _serve(wrapped, *args, **kwargs)


INTEGRATIONS = (
    Integration(
        "starlette",
        "starlette",
        (Patch("starlette.applications", "Starlette.__call__", _call, inbound.LOST),),
    ),
)
