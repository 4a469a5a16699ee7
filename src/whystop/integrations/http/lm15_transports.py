"""lm15, of which DSPy carries a copy as its default engine. It speaks HTTP on sockets of its own."""

import weakref
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from whystop.formats import at_path
from whystop.integrations.http.http_call import HttpCall, Opener, wrapper
from whystop.integrations.integration import Args, Integration, Kwargs, Patch, PrivateState
from whystop.integrations.streams import StreamWatch, close_through


class _TransportCall(HttpCall):
    def _take(self, response: Any) -> object:
        self.headers_came(response.status, {name.lower(): value for name, value in response.headers})
        if not (hasattr(response, "_chunks") and hasattr(response, "_release")):
            self.call.partly_read = True
            self.call.settle()
            return response
        watch, release = StreamWatch(self.call), response._release
        response._chunks = watch.follow(response._chunks, self.read_as_bytes().take)
        response._release = lambda *args: close_through(watch, partial(release, *args))
        watch.response = weakref.ref(response)
        return response


def _screen(transport: object, args: Args, kwargs: Kwargs) -> Opener | None:
    request = args[0] if args else kwargs["request"]
    sent_in = at_path(request.url.partition("?")[0]) if request.method == "POST" else None
    return (
        None
        if sent_in is None
        else partial(_TransportCall.open, sent_in, request.url, request.body, request.headers)
    )


def _sample(transports: str, _: ModuleType) -> object:
    return import_module(transports).TransportResponse(
        status=200, reason="OK", headers=[], http_version="HTTP/1.1", chunks=iter(()), release=print
    )


def _integration(name: str, transports: str) -> Integration:
    """Declare one copy of lm15, by its public package, so that `doctor` sees if the transports move."""
    on_async = wrapper(_screen, is_async=True)
    return Integration(
        name,
        name,
        (
            Patch(transports, "StdlibTransport.stream", wrapper(_screen), "sync calls"),
            Patch(transports, "StdlibAsyncTransport._do_stream", on_async, "async calls"),
        ),
        generates=True,
        setting="http",
        private_state=(
            PrivateState(partial(_sample, transports), ("_chunks", "_release"), "how each reply ended"),
        ),
    )


INTEGRATIONS = (
    _integration("lm15", "lm15.transports"),
    # An older DSPy has no engine of its own, and calls through LiteLLM.
    _integration("dspy", "dspy._vendor.lm15.transports")._replace(
        applies=lambda _: find_spec("dspy.lm15") is not None
    ),
)
