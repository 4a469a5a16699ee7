"""One request and its reply: all that the clients, and their sync and async paths, have in common."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from whystop.formats import READERS, read_request
from whystop.integrations.clients import deferred
from whystop.integrations.errors import interruption_of
from whystop.integrations.patcher import Wrapper
from whystop.model import Reply
from whystop.model.vocabulary import Api
from whystop.runtime import encodings, faults, observe

_USAGE_IS_OPT_IN = (Api.CHAT, Api.COMPLETIONS)


class Server(NamedTuple):
    provider: str
    address: str | None
    port: int | None


class Exchange:
    """As a context manager, it makes the call's span current, and records a request that raises."""

    __slots__ = ("_counter", "before_finish", "observation", "read_in_full", "reader")

    observation: observe.Observation

    def __init__(self, api: Api, body: Mapping[str, Any], server: Server) -> None:
        request = read_request(api, body, *server)
        self._counter = encodings.counter(request.model)
        self.reader = READERS[api](request, self._counter)
        self.read_in_full = False
        """Whatever is raised from here on is about the application's use of the reply."""
        self.before_finish: Callable[[], object] | None = None
        if request.stream and api in _USAGE_IS_OPT_IN and "stream_options" not in body:
            self._counter.load_soon()

    def begin(self) -> bool:
        observation = observe.begin(self.reader.request, self)
        if observation is not None:
            self.observation = observation
        return observation is not None

    def __enter__(self) -> None:
        self.observation.__enter__()

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.observation.__exit__()
        if error is not None:
            self.observation.settle(None if self.read_in_full else interruption_of(error))

    def answered(self, result: Any) -> Any:
        """What the application is to get. Never raises."""
        try:
            return self._take(result)
        except Exception:
            faults.report("read")
            self.observation.settle()
            return result

    def _take(self, result: Any) -> Any:
        if not self.read_in_full:
            self.reader.feed(result)
        self.observation.settle()
        return result

    def finish(self) -> Reply:
        before, self.before_finish = self.before_finish, None
        if before is not None:
            before()
            if not self.reader.request.stream:  # the pieces of a whole reply are no chunks
                self.observation.call.first_chunk_ns = None
        reply = self.reader.finish()
        if reply.generations[0].tokens_estimated:
            self._counter.load_soon()
        if self.reader.request.background:
            return deferred.created(self.observation.call, reply)
        return reply


Opener = Callable[[Any, tuple[Any, ...], dict[str, Any]], Exchange | deferred.Fetch | None]
"""Takes a call's instance, args and kwargs. Gives None for a call that generates nothing."""


def wrappers(opener: Opener) -> tuple[Wrapper, Wrapper]:
    """The sync and the async wrapper for a function that makes a request."""

    def begin(instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            return opener(instance, args, kwargs) if observe.wanted() else None
        except Exception:
            faults.report("request")
            return None

    def request(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        exchange = begin(instance, args, kwargs)
        if exchange is None:
            return wrapped(*args, **kwargs)
        with exchange:
            result = wrapped(*args, **kwargs)
        return exchange.answered(result)

    async def async_request(
        wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        exchange = begin(instance, args, kwargs)
        if exchange is None:
            return await wrapped(*args, **kwargs)
        with exchange:
            result = await wrapped(*args, **kwargs)
        return exchange.answered(result)

    return request, async_request
