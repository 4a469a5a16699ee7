"""urllib3, and so requests and botocore. Every request passes through a pool's `urlopen`."""

import weakref
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, Protocol
from urllib.parse import urlsplit

from whystop.formats import Format, at_path
from whystop.integrations.http.http_call import HttpCall, Opener, wrapper
from whystop.integrations.integration import Args, Integration, Kwargs, Patch
from whystop.integrations.streams import StreamWatch, close_through
from whystop.process import faults
from whystop.runtime import calls

_SENT_AGAIN = (301, 302, 307, 308)

_redirected: "ContextVar[tuple[str, _PoolCall | None]]" = ContextVar("whystop.redirected", default=("", None))
"""The path that a call was redirected to. requests or a pool manager follows it with a new `urlopen`."""


class _Pool(Protocol):
    scheme: str
    host: str
    port: int | None


class _PoolCall(HttpCall):
    preloaded = True

    def follow_redirect(self) -> None:
        if self.call.stream is not None:
            self.call.stream.forget()
        self.call.stream = None
        self.headers_came(200, {})

    def _take(self, response: Any) -> object:
        self.headers_came(response.status, response.headers)
        if response.status in _SENT_AGAIN:
            # Unless it is followed, it ends with its status once the response is dropped.
            StreamWatch(self.call).belongs_to(response)
            _redirected.set((urlsplit(response.headers.get("location", "")).path, self))
            return response
        history = getattr(response.retries, "history", ())
        self.call.retries = sum(not attempt.redirect_location for attempt in history)
        if self.preloaded:
            self.read_at_once(response.data or b"")
        else:
            (watch := StreamWatch(self.call)).belongs_to(response)
            watch.response = weakref.ref(response)
            response.whystop_reading = watch, self.read_as_bytes().take
            response.__class__ = _observed(response.__class__)
        return response


@cache
def _observed(plain: Any) -> type:
    """The class that a response has while its body is read.

    A patch on the library's own class would tax every download. Methods set on the instance would hold it in
    a cycle, and its connection open.
    """

    def reading(name: str) -> Callable[..., object]:
        def read(response: Any, *args: object, **kwargs: object) -> object:
            watch, take = response.whystop_reading
            method = getattr(plain, name)
            if watch.reading or watch.over:  # `stream` is calling it
                return method(response, *args, **kwargs)
            watch.reading = True
            try:
                data = method(response, *args, **kwargs)
            except BaseException as error:
                watch.ended(error)
                raise
            watch.took(data or b"", take)
            _settle_if_read(response, watch, data, args[0] if args else kwargs.get("amt"))
            return data

        return read

    def iterating(name: str) -> Callable[..., object]:
        def iterate(response: Any, *args: object, **kwargs: object) -> object:
            watch, take = response.whystop_reading
            pieces = getattr(plain, name)(response, *args, **kwargs)
            if not (watch.reading or watch.over):
                pieces = watch.follow(pieces, take)
                watch.belongs_to(response)
            return pieces

        return iterate

    def close(response: Any) -> object:
        return close_through(response.whystop_reading[0], partial(plain.close, response))

    def finalize(response: object) -> None:
        # As a file, it closes itself when it is collected, but the application has not closed it.
        response.__class__ = plain
        plain.__del__(response)

    methods = {name: reading(name) for name in ("read", "read1") if hasattr(plain, name)}
    methods |= {name: iterating(name) for name in ("stream", "read_chunked")}
    named = {"__module__": plain.__module__, "close": close, "__del__": finalize}
    return type(plain)(plain.__name__, (plain,), named | methods)  # type: ignore[no-any-return]


def _settle_if_read(response: Any, watch: StreamWatch, data: object, asked: object) -> None:
    try:
        # Out of a compressed body, more may come after the socket has been read to its end.
        more_may_come = asked is not None and data and "content-encoding" in response.headers
        if response.isclosed() and asked != 0 and not more_may_come:
            watch.call.settle()
    except Exception:
        faults.report("read")


def _screen(pool: _Pool, args: Args, kwargs: Kwargs) -> Opener | None:
    if (args[0] if args else kwargs["method"]) not in ("POST", "post"):
        return None
    url = args[1] if len(args) > 1 else kwargs["url"]
    sent_in = at_path(url.partition("?")[0])
    return None if sent_in is None else partial(_open, sent_in, pool, url, args, kwargs)


def _open(sent_in: Format, pool: _Pool, url: str, args: Args, kwargs: Kwargs) -> HttpCall | None:
    if url.startswith("/"):  # a proxy is sent the whole URL
        host = f"[{pool.host}]" if ":" in pool.host else pool.host
        url = f"{pool.scheme}://{host}:{pool.port or ''}{url}"
    path, pending = _redirected.get()
    if pending is not None:
        _redirected.set(("", None))
    if pending is not None and pending.call in calls.unsettled and path == urlsplit(url).path:
        pending.follow_redirect()
    else:
        body, headers = (
            args[at] if len(args) > at else kwargs.get(name) for at, name in ((2, "body"), (3, "headers"))
        )
        pending = _PoolCall.open(sent_in, url, body, headers)
    if pending is not None:
        pending.preloaded = kwargs.get("preload_content", True)
    return pending


INTEGRATION = Integration(
    "urllib3", "urllib3", (Patch("urllib3", "HTTPConnectionPool.urlopen", wrapper(_screen)),), setting="http"
)
