"""`vllm serve`. The engine alone would not do here: it sees no rejected request, and no parsed tool call.

So the request and the reply are read as a client reads them, through vLLM's own option for middleware. Then
the engine's word on each choice replaces the server's, which hides a full context, a stop or an abort.
"""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from contextvars import ContextVar
from typing import Any

from whystop.context import relay
from whystop.integrations.errors import interruption_of
from whystop.integrations.http.relayed_call import CALLER_LEFT, RelayedCall, as_text, format_of
from whystop.integrations.integration import Patch, before
from whystop.integrations.vllm.outputs import OutputReader
from whystop.model import Generation, Reply
from whystop.model.fields import Members
from whystop.model.vocabulary import Cause
from whystop.process import faults

_Outputs = AsyncGenerator[object, None]
_Receive = Callable[[], Awaitable[Members]]
_Send = Callable[[Members], Awaitable[None]]


class ServedCall(RelayedCall):
    _engine: tuple[OutputReader, ...] = ()
    """One for each prompt of the request."""

    def follow(self, outputs: _Outputs, reader: OutputReader) -> _Outputs:
        self._engine += (reader,)
        return self._shown_to(reader, outputs)

    async def _shown_to(self, reader: OutputReader, outputs: _Outputs) -> _Outputs:
        async with aclosing(outputs):  # closing it is what aborts the request
            async for output in outputs:
                try:
                    reader.feed(output)
                except Exception:
                    faults.report("vllm")
                yield output

    def finish(self) -> Reply:
        reply = super().finish()
        seen = [
            (each, reader.request.limit) for reader in self._engine for each in reader.finish().generations
        ]
        # They differ where one reply took several turns, as with built-in tools.
        if reply.error is not None or len(seen) != len(reply.generations):
            return reply
        pairs = zip(reply.generations, seen, strict=True)
        return reply._replace(generations=tuple(self._corrected(said, *known) for said, known in pairs))

    def _corrected(self, said: Generation, seen: Generation, limit: int | None) -> Generation:
        request, claim, stop = self.reader.request, seen.claim, seen.matched_stop
        if seen.counted is not None:
            said = said._replace(tokens=seen.counted, tokens_estimated=False, tokens_whole=True)
        if seen.output.loop and not said.output.loop:  # a parser may hold back the text that loops
            said = said._replace(output=said.output._replace(loop=seen.output.loop))
        if claim is None:
            return said
        # The server adds stop tokens of its own, which end a turn.
        is_callers = stop in (*request.stops, *(f"token_id:{each}" for each in request.stop_token_ids))
        if claim is Cause.END_OF_TURN or (claim is Cause.STOP_SEQUENCE and not is_callers):
            claim, stop = Cause.TOOL_CALL if said.tool_call else Cause.END_OF_TURN, None
        elif claim is Cause.MAX_TOKENS and request.limit is None:
            said = said._replace(limit=limit)
        elif claim is Cause.MAX_TOKENS and limit != request.limit:
            claim = Cause.SERVER_LIMIT
        return said._replace(claim=claim, claim_inferred=False, exact=True, matched_stop=stop)


class _Served:
    """One HTTP request. It sees the messages that pass anyway, and never asks for one."""

    pending: ServedCall | None = None

    def __init__(self, scope: Members, receive: _Receive, send: _Send) -> None:
        self._scope, self._receive, self._send = scope, receive, send
        self._format = format_of(scope.get("method", ""), scope["path"])
        self._upload: list[bytes] = []

    async def receive(self) -> Members:
        self._see(message := await self._receive())
        return message

    async def send(self, message: Members) -> None:
        try:
            await self._send(message)
        except OSError:  # how servers of ASGI 2.4 and later report a caller that has gone
            self._see({"type": "http.disconnect"})
            raise
        self._see(message)

    def _see(self, message: Members) -> None:
        try:
            if self.pending is not None:
                self._see_reply(self.pending, message)
            elif self._format is not None and message["type"] == "http.request":
                self._upload.append(message.get("body", b""))
                if not message.get("more_body"):
                    body, self._upload = b"".join(self._upload), []
                    self.pending = ServedCall.of(self._format, self._url(), self._scope["headers"], body)
        except Exception:
            faults.report("vllm")

    def _see_reply(self, pending: ServedCall, message: Members) -> None:
        if message["type"] == "http.response.start":
            pending.see_head(message["status"], dict(as_text(message.get("headers", ()))))
        elif message["type"] == "http.response.body":
            pending.see_piece(message.get("body", b""))
            if not message.get("more_body"):
                pending.call.settle()
        elif message["type"] == "http.disconnect":
            pending.call.settle(CALLER_LEFT)

    def _url(self) -> str:
        host, port = self._scope.get("server") or ("", None)  # a Unix socket has no port
        address = "localhost" if port is None else f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        return f"{self._scope['scheme']}://{address}{self._scope['path']}"


_served: ContextVar[_Served | None] = ContextVar("whystop.vllm", default=None)


class ObservingMiddleware:
    def __init__(self, app: Callable[[Members, _Receive, _Send], Awaitable[None]]) -> None:
        self._app = app

    async def __call__(self, scope: Members, receive: _Receive, send: _Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        served = _Served(scope, receive, send)
        token = _served.set(served)
        interruption = CALLER_LEFT  # nothing else makes the server drop a reply halfway, and raise no error
        try:
            await self._app(scope, served.receive, served.send)
        except BaseException as error:
            interruption = interruption_of(error)
            raise
        finally:
            if served.pending is not None:
                served.pending.call.settle(interruption)
            _served.reset(token)


def call_being_served() -> ServedCall | None:
    """Give the server's call whose reply will tell this prompt's ending, if there is one."""
    served = _served.get()
    if served is None:
        return None
    if served.pending is None or served.pending.reader.request.background:
        relay.note()
        return None
    return served.pending


def _add_middleware(_: None, args: Any, *more: object, **named: object) -> None:
    if (name := f"{__name__}.{ObservingMiddleware.__name__}") not in args.middleware:
        args.middleware = [name, *args.middleware]


PATCH = Patch(
    "vllm.entrypoints.launchers.app",
    "build_app",
    before(_add_middleware, "vllm"),
    "a server's callers and errors",
)
