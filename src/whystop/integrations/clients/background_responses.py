"""Background responses. Creating one gives a span alone; its final state is counted when first fetched."""

import os
import threading
from collections import OrderedDict

from whystop.context import origins, surroundings
from whystop.context.surroundings import Surroundings
from whystop.formats import Server
from whystop.formats.reasons import read_reason
from whystop.formats.responses import RESPONSES
from whystop.integrations.body_reader import BodyReader
from whystop.integrations.clients.results import Shape, http_response, shape_of
from whystop.integrations.http_response import BodyStandIn, HttpResponse, content_of, decompressing
from whystop.integrations.streams import Onlooker
from whystop.model import Generation, Reply, Request
from whystop.model.fields import Members, fields, word
from whystop.model.vocabulary import Cause
from whystop.process import faults
from whystop.runtime import calls
from whystop.runtime.calls import Call
from whystop.runtime.nesting import Layer

_REMEMBERED = 10_000


_Creator = tuple[Request, Surroundings]

_lock = threading.RLock()
_known: OrderedDict[str, _Creator | None] = OrderedDict()
"""The call that created each response, by id, or None once it has been counted. The latest comes last."""


def created(call: Call, reply: Reply) -> Reply:
    """The reply to record for the call that created a background response."""
    if reply.id is None:
        return reply
    (generation, *_) = reply.generations
    if generation.claim is Cause.QUEUED:
        # The request or the agent will have ended by the time of the fetch, so its name is kept.
        feature = None if call.origin is None else origins.Feature(call.origin)
        around = Surroundings(
            call.around.workload, feature=feature, site=call.around.site, chain=call.around.chain
        )
        with _lock:
            _remember(reply.id, _known.get(reply.id, (call.request, around)))
    elif not _is_first_to_count(reply.id):  # a poll overtook the stream
        return Reply((Generation(generation.finish_reason, Cause.QUEUED),), reply.id, reply.model)
    return reply


def _is_first_to_count(response_id: str) -> bool:
    with _lock:
        first = _known.get(response_id, True) is not None
        _remember(response_id, None)
        return first


def _remember(response_id: str, creator: _Creator | None) -> None:
    _known[response_id] = creator
    _known.move_to_end(response_id)
    if len(_known) > _REMEMBERED:
        _known.popitem(last=False)


class Fetch:
    """A `retrieve` or a `cancel`. It is no generation, so it has no span unless it brings a final state."""

    def __init__(self, server: Server, stream: bool) -> None:
        self._server = server
        self._stream = stream

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exc_info: object) -> None:
        pass

    def answered(self, result: object) -> object:
        try:
            shape = shape_of(result)
            if shape is Shape.PARSED:
                self._see(result)
            else:
                self._read_body(http_response(result, shape))
        except Exception:
            faults.report("read")
        return result

    def _read_body(self, response: HttpResponse) -> None:
        body = BodyReader(self._see, self._stream)
        if (content := content_of(response)) is not None:
            body.take(content)
            body.end()
        else:
            take = decompressing(response, body.take, onlooker := Onlooker(body.end))
            BodyStandIn(response, onlooker, lambda _, pieces: onlooker.follow(pieces, take))

    def _see(self, value: object) -> None:
        response = fields(fields(value).get("response") or value)
        response_id, status = word(response.get("id")), read_reason(response.get("status"))
        if response_id is None or status is None or status.claim is Cause.QUEUED:
            return
        creator = _known.get(response_id)
        if (creator is not None or response.get("background") is True) and _is_first_to_count(response_id):
            self._count(response, creator)

    def _count(self, response: Members, creator: _Creator | None) -> None:
        # A response repeats the settings that it was asked for with.
        request, around = creator or (RESPONSES.read_request(response, self._server, ""), None)
        reader = RESPONSES.reader(request._replace(stream=False))
        reader.feed(response)
        fetching = surroundings.here()
        around = around and around._replace(captures=fetching.captures)
        call = calls.begin(request, reader, Layer.CLIENT, around=around or fetching)
        if call is not None:
            call.start_ns -= _nanoseconds_taken(response)
            call.settle()


def _nanoseconds_taken(response: Members) -> int:
    """Give the response's duration by the server's clock, since the fetch says nothing of how long it ran."""
    began, ended = response.get("created_at"), response.get("completed_at")
    if (
        isinstance(began, (int, float))
        and isinstance(ended, (int, float))
        and 0 < began < ended < began + 1e6
    ):
        return int((ended - began) * 1e9)
    return 0


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)
