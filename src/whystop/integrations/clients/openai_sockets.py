"""The openai client's websockets: Responses, and Realtime. Each response on a connection is one call."""

from collections import defaultdict, deque
from collections.abc import Iterator
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from whystop.formats import Format, Server
from whystop.formats.framing import json_or_none
from whystop.formats.realtime import REALTIME
from whystop.formats.responses import RESPONSES
from whystop.integrations.clients.api_call import ApiCall, Pending, wrappers
from whystop.integrations.integration import Args, Kwargs, Patch, before
from whystop.integrations.streams import StreamWatch, close_through
from whystop.model import Interruption
from whystop.model.fields import Members, fields, word
from whystop.model.vocabulary import Cause
from whystop.process import faults
from whystop.runtime import calls
from whystop.runtime.nesting import Layer

_LAST_EVENTS = (
    "response.completed",
    "response.incomplete",
    "response.failed",
    "response.cancelled",
    "response.done",
    "error",
)


class _SocketCall(ApiCall):
    watch: StreamWatch

    def _take(self, result: object) -> object:
        """Pass the result on unread, since the reply comes later as events."""
        return result


class _Socket:
    """The responses that are open on one connection."""

    def __init__(self, sent_in: Format) -> None:
        self._sent_in = sent_in
        self._session: Members = {}
        self._lanes: defaultdict[str | None, deque[_SocketCall]] = defaultdict(deque)
        """Responses answers the requests of each `stream_id` in order. Realtime names the response."""

    def begin(self, connection: Any, lane: str | None, settings: Members) -> _SocketCall | None:
        if not calls.wanted(Layer.CLIENT):
            return None
        request = getattr(getattr(connection, "_connection", None), "request", None)
        host = request and request.headers.get("Host", "").rsplit(":", 1)[0]
        response = _SocketCall(
            self._sent_in, {**self._session, **settings, "stream": True}, Server("openai", host)
        )
        if not response.begin(Layer.CLIENT):
            return None
        response.watch = StreamWatch(response.call)
        response.watch.belongs_to(connection)
        self._lanes[lane].append(response)
        return response

    def hear(self, connection: object, event: Members) -> None:
        name, whole = event.get("type"), fields(event.get("response"))
        is_realtime = self._sent_in is REALTIME
        lane = word(event.get("response_id") or whole.get("id") if is_realtime else event.get("stream_id"))
        if name in ("session.created", "session.updated"):
            self._session = {
                key: value for key, value in fields(event.get("session")).items() if key in ("model", "tools")
            }
        elif name == "input_audio_buffer.speech_started":
            for each in self._open():
                each.reader.feed(event)
        response = self._first(lane)
        if name == "error" and _refuses_a_client_event(event):
            # It leaves a running response whole, and can only be about a request that still waits.
            response = next((each for each in self._lanes.get(lane, ()) if each.reader.id is None), None)
        if response is None and name == "response.created":  # the server began it, or we did not see it sent
            response = self.begin(connection, lane, whole)
        if response is None:
            return
        response.watch.took(event, response.reader.feed)
        if name in _LAST_EVENTS:
            response.call.settle()
            self._first(lane)

    def cut(self, error: BaseException) -> None:
        for response in self._open():
            response.call.settle(Interruption(Cause.STREAM_CUT, error_type=type(error).__name__))

    def close(self) -> None:
        for response in self._open():
            close_through(response.watch)

    def _first(self, lane: str | None) -> _SocketCall | None:
        """The lane's oldest open response. Those that have ended are dropped."""
        queue = self._lanes[lane]
        while queue and queue[0].call not in calls.unsettled:
            queue.popleft()
        if queue:
            return queue[0]
        del self._lanes[lane]
        return None

    def _open(self) -> list[_SocketCall]:
        return [each for queue in tuple(self._lanes.values()) for each in tuple(queue)]


def _refuses_a_client_event(error: Members) -> bool:
    """True if this error refuses what the client sent. An error of a response has a sequence number."""
    is_refusal = (
        error.get("status") == 400 or fields(error.get("error")).get("type") == "invalid_request_error"
    )
    return is_refusal and error.get("sequence_number") is None


class _Receiving:
    """One wait for a message. A wait that is cancelled or times out leaves the connection whole."""

    def __init__(self, sent_in: Format, connection: object, args: Args, kwargs: Kwargs) -> None:
        self._connection, self._socket = connection, _socket_of(sent_in, connection)

    def __enter__(self) -> None: ...

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error is not None and "ConnectionClosed" in type(error).__name__:
            self._socket.cut(error)

    def answered(self, message: Any) -> object:
        try:
            self._socket.hear(self._connection, fields(json_or_none(message)))
        except Exception:
            faults.report("read")
        return message


_sockets: "WeakKeyDictionary[object, _Socket]" = WeakKeyDictionary()


def _socket_of(sent_in: Format, connection: object) -> _Socket:
    return _sockets.get(connection) or _sockets.setdefault(connection, _Socket(sent_in))


def _sends(connection: object, args: Args, kwargs: Kwargs) -> Pending | None:
    event = fields(args[0] if args else kwargs["event"])
    if event.get("type") != "response.create":
        return None
    return _socket_of(RESPONSES, connection).begin(connection, word(event.get("stream_id")), event)


def _closes(connection: object, *args: object, **kwargs: object) -> None:
    if (socket := _sockets.get(connection)) is not None:
        socket.close()


def patches() -> Iterator[Patch]:
    for package in ("openai.resources", "openai.resources.beta"):
        for api, sent_in in (("Responses", RESPONSES), ("Realtime", REALTIME)):
            module = f"{package}.{api.lower()}.{api.lower()}"
            for is_async, owner in enumerate((f"{api}Connection", f"Async{api}Connection")):
                patch = partial(Patch, module, optional=True)
                yield patch(f"{owner}.recv_bytes", wrappers(partial(_Receiving, sent_in))[is_async])
                yield patch(f"{owner}.close", before(_closes))
                if sent_in is RESPONSES:
                    yield patch(f"{owner}.send", wrappers(_sends)[is_async])
