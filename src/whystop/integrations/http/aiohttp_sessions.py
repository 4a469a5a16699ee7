"""aiohttp's client. Every request passes through a session's `_request`, with its redirects."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any
from urllib.parse import urljoin

import wrapt

from whystop.context.sources import source_of
from whystop.formats import Format, at_path
from whystop.integrations.http.http_call import HttpCall, Opener, wrapper
from whystop.integrations.integration import Args, Integration, Kwargs, Patch, PrivateState, before
from whystop.integrations.streams import StreamWatch, close_through
from whystop.process import faults
from whystop.runtime import calls, nesting


class _SessionCall(HttpCall):
    def _take(self, response: Any) -> object:
        self.headers_came(response.status, response.headers)
        if response.content.at_eof():  # it has no body, or a middleware has read it
            self.read_at_once(getattr(response, "_body", None) or b"")
        else:
            watch = StreamWatch(self.call)
            is_one_piece = response.status >= 300 or not self.reader.request.stream
            response.content = _WatchedContent(
                response.content, watch, self.read_as_bytes().take, is_one_piece
            )
            watch.belongs_to(response.content)
        return response


def _unread(content: Any) -> bytes:
    """The rest of a body that has all come. A public read would take it from the application."""
    held = b"".join(getattr(content, "_buffer", ())) if content.is_eof() else b""
    return held[getattr(content, "_buffer_offset", 0) :]


def _checks_status(response: Any) -> None:
    """Read a refused call's reply, which `raise_for_status=True` drops before we would be given it."""
    pending = calls.unsettled.get(call) if (call := nesting.current.get()) is not None else None
    if isinstance(pending, _SessionCall) and response.status >= 400:
        pending.headers_came(response.status, response.headers)
        pending.read_as_bytes().take(_unread(response.content))


def _reading(name: str) -> Callable[..., Awaitable[object]]:
    async def read(content: "_WatchedContent", *args: object, **kwargs: object) -> object:
        watch = content._self_watch
        watch.reading = True
        try:
            result = await getattr(content.__wrapped__, name)(*args, **kwargs)
        except BaseException as error:
            content._self_failed(error)
            raise
        content._self_took(result[0] if name == "readchunk" else result)
        return result

    return read


def _iterating(name: str) -> Callable[..., object]:
    def iterate(content: "_WatchedContent", *args: object, **kwargs: object) -> object:
        try:
            content._self_watch.bind_to_current_task(in_loop=True)
        except Exception:
            faults.report("cancellation")
        # The library's own iterator, which then calls our methods.
        return getattr(type(content.__wrapped__), name)(content, *args, **kwargs)

    return iterate


class _WatchedContent(wrapt.ObjectProxy):  # type: ignore[misc]
    """Stands in for `response.content`, the one source of every way to read the body."""

    def __init__(
        self, content: object, watch: StreamWatch, take: Callable[[bytes], None], is_one_piece: bool
    ) -> None:
        super().__init__(content)
        self._self_watch, self._self_take, self._self_is_one_piece = watch, take, is_one_piece

    read, readany, readchunk = _reading("read"), _reading("readany"), _reading("readchunk")
    readline, readuntil, readexactly = _reading("readline"), _reading("readuntil"), _reading("readexactly")
    __aiter__, iter_any = _iterating("__aiter__"), _iterating("iter_any")
    iter_chunked, iter_chunks = _iterating("iter_chunked"), _iterating("iter_chunks")

    def read_nowait(self, *args: object, **kwargs: object) -> object:
        data = self.__wrapped__.read_nowait(*args, **kwargs)
        self._self_took(data)
        return data

    def set_exception(self, *args: object, **kwargs: object) -> object:
        """The response calls it as it is closed or released. The connection knows only the real reader."""
        try:
            if self._self_is_one_piece and not self._self_watch.over and (rest := _unread(self.__wrapped__)):
                self._self_take(rest)
                self._self_watch.call.settle()
        except Exception:
            faults.report("read")
        return close_through(self._self_watch, partial(self.__wrapped__.set_exception, *args, **kwargs))

    def _self_took(self, data: bytes) -> None:
        self._self_watch.took(data, self._self_take)
        if self.__wrapped__.at_eof():
            self._self_watch.call.settle()

    def _self_failed(self, error: BaseException) -> None:
        watch = self._self_watch
        if isinstance(error, EOFError):  # `readexactly` got less than it asked for
            self._self_took(getattr(error, "partial", b""))
        elif isinstance(error, (Exception, GeneratorExit)):
            watch.ended(error)
        else:  # a cancelled read leaves the stream whole, and `wait_for` in a loop is a common way to poll it
            watch.reading = False
            try:
                watch.note_source(source_of(error))
            except Exception:
                faults.report("cancellation")


def _screen(session: object, args: Args, kwargs: Kwargs) -> Opener | None:
    if (args[0] if args else kwargs["method"]) not in ("POST", "post"):
        return None
    url = str(args[1] if len(args) > 1 else kwargs["str_or_url"])
    base = "" if "://" in url else str(getattr(session, "_base_url", None) or "")
    sent_in = at_path(base + url.partition("?")[0])
    return None if sent_in is None else partial(_open, sent_in, urljoin(base, url), kwargs)


def _open(sent_in: Format, url: str, kwargs: Kwargs) -> HttpCall | None:
    data: Any = kwargs.get("data")
    if type(data).__name__ in ("JsonPayload", "BytesPayload", "StringPayload") and hasattr(data, "decode"):
        data = data.decode(errors="replace")
    # A dict in `data` is a form.
    return (
        None
        if isinstance(data, dict)
        else _SessionCall.open(sent_in, url, data or kwargs.get("json"), kwargs.get("headers"))
    )


INTEGRATION = Integration(
    "aiohttp",
    "aiohttp",
    (
        Patch("aiohttp", "ClientSession._request", wrapper(_screen, is_async=True)),
        Patch(
            "aiohttp",
            "ClientResponse.raise_for_status",
            before(_checks_status, "read"),
            "why a call was refused",
        ),
    ),
    on_event_loop=True,
    setting="http",
    private_state=(
        PrivateState(
            lambda aiohttp: aiohttp.StreamReader(None, 1, loop=object()),
            ("_buffer", "_buffer_offset"),
            "the ending of a reply that is never read",
        ),
    ),
)
