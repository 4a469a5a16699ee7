"""Starlette and FastAPI: sees the messages that pass anyway, and never asks for one."""

from collections.abc import Awaitable, Callable, Iterable

from whystop.context import inbound, origins, templates
from whystop.context.sources import source_of
from whystop.integrations.integration import Args, Integration, Kwargs, Original, Patch
from whystop.model.fields import Members
from whystop.model.vocabulary import Source
from whystop.process import faults

_Receive = Callable[[], Awaitable[Members]]
_Send = Callable[[Members], Awaitable[None]]

_DISCONNECTS = ("http.disconnect", "websocket.disconnect")
_LAST_MESSAGES = ("http.response.body", "http.response.pathsend", "websocket.close")


class _AsgiRequest(inbound.Inbound):
    def __init__(self, scope: Members) -> None:
        self._scope = scope
        self._headers = scope.get("headers", ())

    def headers(self) -> Iterable[tuple[str, str]]:
        # A one-shot iterable is the application's to read.
        pairs = self._headers if isinstance(self._headers, (list, tuple)) else ()
        return ((name.decode("latin-1").lower(), value.decode("latin-1")) for name, value in pairs)

    def origin(self) -> str | None:
        if self.route is None and (template := templates.of_scope(self._scope)) is not None:
            self.route = origins.of_route(self._scope.get("method", "WEBSOCKET"), template)
        return self.route

    def handler(self) -> object:
        return self._scope.get("endpoint")

    def end_with(self, error: BaseException | None) -> None:
        try:
            if self.streams and not isinstance(error, (Exception, GeneratorExit, type(None))):
                source = source_of(error)
                self.left = self.left or (None if source == Source.TASK_CANCELLED.value else source)
            self._scope, self._headers = {}, ()
            self.end()
        except Exception:
            faults.report("cancellation")


class _Channel:
    """Watches a request's messages. It is apart from the request, since `receive` holds the upload."""

    _answered = False

    def __init__(self, request: _AsgiRequest, receive: _Receive, send: _Send) -> None:
        self._request, self._receive, self._send = request, receive, send

    async def receive(self) -> Members:
        message = await self._receive()
        # Servers also send a disconnect after a whole response.
        if message.get("type") in _DISCONNECTS and not self._answered:
            self._request.disconnected()
        return message

    async def send(self, message: Members) -> None:
        if not message.get("more_body") and message.get("type") in _LAST_MESSAGES:
            self._answered = True
        try:
            await self._send(message)
        except OSError:  # how servers of ASGI 2.4 and later report a caller that has gone
            self._request.disconnected()
            raise


async def _serve(application: Original, scope: Members, receive: _Receive, send: _Send) -> object:
    # A mounted application is inside the request that its parent's router has begun.
    if scope.get("type") == "lifespan" or ("router" in scope and inbound.current.get() is not None):
        return await application(scope, receive, send)
    request = _AsgiRequest(scope)
    channel = _Channel(request, receive, send)
    outer = inbound.current.get()
    inbound.current.set(request)
    try:
        result = await application(scope, channel.receive, channel.send)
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
        (Patch("starlette.applications", "Starlette.__call__", _call, inbound.LOST, is_asgi=True),),
        setting="cancellation_hooks",
    ),
)
