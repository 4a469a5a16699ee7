"""One request and its reply: all that the clients, and their sync and async paths, have in common."""

from collections.abc import Callable
from typing import Protocol

from opentelemetry.context import get_current

from whystop.formats import Format, Server
from whystop.formats.history import read_history
from whystop.integrations.body_reader import BodyReader
from whystop.integrations.clients import background_responses
from whystop.integrations.errors import interruption_of
from whystop.integrations.http_response import HttpResponse, decompressing
from whystop.integrations.integration import Args, Kwargs, Original, Wrapper
from whystop.integrations.streams import StreamWatch
from whystop.model import Interruption, Reply
from whystop.model.fields import Members
from whystop.model.history import RecentTurns
from whystop.process import faults
from whystop.runtime import calls, encodings
from whystop.runtime.nesting import Layer
from whystop.sinks import peers


class ApiCall:
    """One call to an API. Entering it makes its span current, and leaving it records any exception."""

    call: calls.Call
    read_in_full = False
    """Whatever is raised from here on is about the application's use of the reply."""
    usage_on_another_span = False
    _body: BodyReader | None = None

    def __init__(self, sent_in: Format, body: Members, server: Server, path: str = "") -> None:
        request = sent_in.read_request(body, server, path)
        self._asked: Members | None = body
        self._counter = encodings.counter(request.model)
        self.reader = sent_in.reader(request, self._counter)
        if request.stream and sent_in.usage_is_opt_in and "stream_options" not in body:
            self._counter.load_soon()

    def begin(self, layer: Layer, subject: object = None) -> bool:
        asked, self._asked = self._asked, None  # a stream must not hold the prompt
        history = RecentTurns() if asked is None else read_history(asked)
        self.usage_on_another_span = peers.is_traced_already(get_current())
        call = calls.begin(self.reader.request, self, layer, subject)
        if call is not None:
            self.call, call.history = call, history
        return call is not None

    def __enter__(self) -> None:
        self.call.__enter__()

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.call.__exit__()
        if error is not None:
            self.call.settle(None if self.read_in_full else self.interrupted_by(error))

    def interrupted_by(self, error: BaseException) -> Interruption:
        return interruption_of(error)

    def answered(self, result: object) -> object:
        """What the application is to get. It raises only what a signal handler raises."""
        try:
            return self._take(result)
        except Exception:
            try:
                self.call.report_fault()
            finally:
                self.call.settle()
            return result

    def _take(self, result: object) -> object:
        if not self.read_in_full:
            self.reader.feed(result)
        self.call.settle()
        return result

    def read_as_bytes(self) -> BodyReader:
        """Make the reader that takes the reply's bytes. Settling the call ends it."""
        self._body = BodyReader(self.reader.feed, self.reader.request.stream, self.call.settle)
        return self._body

    def follow_bytes(self, watch: StreamWatch, response: HttpResponse | None, pieces: object) -> object:
        """Give `BodyStandIn` the iterator that the application is to read a body from."""
        if response is None:
            return pieces
        try:
            pieces = watch.follow(pieces, decompressing(response, self.read_as_bytes().take, watch))
            watch.belongs_to(response)
        except Exception:
            self.call.report_fault()
        return pieces

    def has_ended(self) -> bool:
        if self._body is not None:
            self._body.catch_up()
        return self.reader.has_ended()

    def count_output(self) -> int:
        if self._body is not None and self.reader.request.stream:
            self._body.catch_up()
        return self.reader.pieces()

    def finish(self) -> Reply:
        if self._body is not None:
            self._body.end()
            self.call.partly_read |= self._body.dropped_any
            if self._body.done:
                self.reader.said_done()
            if not self.reader.request.stream:  # the pieces of a whole reply are no chunks
                self.call.first_chunk_ns = None
        reply = self.reader.finish()
        if self.usage_on_another_span:
            reply = reply._replace(usage_on_another_span=True)
        if reply.generations[0].tokens_estimated:
            self._counter.load_soon()
        if self.reader.request.background:
            return background_responses.created(self.call, reply)
        return reply


class Pending(Protocol):
    """A request that is about to be sent."""

    def __enter__(self) -> None: ...

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None: ...

    def answered(self, result: object) -> object: ...


def wrappers(opener: Callable[..., Pending | None]) -> tuple[Wrapper, Wrapper]:
    """The sync and the async wrapper for a function that makes a request.

    `opener` takes the instance, args and kwargs, and gives None for a request that is not to be observed.
    """

    def begin(instance: object, args: Args, kwargs: Kwargs) -> Pending | None:
        try:
            return opener(instance, args, kwargs)
        except Exception:
            faults.report("request")
            return None

    def request(wrapped: Original, instance: object, args: Args, kwargs: Kwargs) -> object:
        pending = begin(instance, args, kwargs)
        if pending is None:
            return wrapped(*args, **kwargs)
        with pending:
            result = wrapped(*args, **kwargs)
        return pending.answered(result)

    async def async_request(wrapped: Original, instance: object, args: Args, kwargs: Kwargs) -> object:
        pending = begin(instance, args, kwargs)
        if pending is None:
            return await wrapped(*args, **kwargs)
        with pending:
            result = await wrapped(*args, **kwargs)
        return pending.answered(result)

    return request, async_request
