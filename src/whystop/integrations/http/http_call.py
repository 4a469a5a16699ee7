"""A generation as an HTTP library sees it: all that httpx, urllib3 and aiohttp have in common."""

import json
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from typing import TypeVar
from urllib.parse import unquote, urlsplit

from whystop.formats import Format, Server, read_error
from whystop.formats.framing import json_or_none
from whystop.integrations.body_reader import BodyReader, EncodedBodyReader
from whystop.integrations.clients.api_call import ApiCall, wrappers
from whystop.integrations.errors import interruption_of
from whystop.integrations.integration import Args, Kwargs, Original, Wrapper
from whystop.model import Generation, Interruption, Reply
from whystop.process import faults
from whystop.runtime import calls, core, nesting
from whystop.runtime.nesting import Layer
from whystop.sinks import credentials
from whystop.sinks.settled import SentRequest

_LARGEST_REQUEST = 64 * 2**20
_LARGEST_KEPT = 2 * 2**20
_GZIP = b"\x1f\x8b"
_Kind = TypeVar("_Kind", bound="HttpCall")
Opener = Callable[[], "HttpCall | None"]


class HttpCall(ApiCall):
    _status = 200
    _encoding = ""
    _said: object = None
    """The body of a reply that has an error's status."""

    @classmethod
    def open(
        cls: type[_Kind], sent_in: Format, url: str, body: object, headers: Mapping[str, object] | None = None
    ) -> _Kind | None:
        """Begin the call that `body`, which is JSON, decoded or not, asks for. It may ask for none."""
        if not (calls.wanted(Layer.HTTP) and core.active and core.active.settings.http):
            # A client's own call, which this request is part of, knows only the arguments that it was given.
            if (outer := nesting.current.get()) is not None and outer.running and outer.layer is Layer.CLIENT:
                _note_sent(outer, url, headers, body)
            return None
        asked = body if isinstance(body, dict) else _decoded(body, sent_in)
        if not (isinstance(asked, dict) and sent_in.is_request(asked)):
            return None
        try:
            server, path = _locate(url.partition("?")[0], sent_in.provider)
        except ValueError:  # the library is about to refuse the URL too
            return None
        pending = cls(sent_in, asked, server, path)
        if not pending.begin(Layer.HTTP):
            return None
        _note_sent(pending.call, url, headers, body)
        return pending

    def headers_came(self, status: int, headers: Mapping[str, str]) -> None:
        self._status, self._encoding = status, headers.get("content-encoding", "")
        self.reader.headers = headers

    def read_as_bytes(self) -> BodyReader:
        kind = partial(EncodedBodyReader, self._encoding) if self._encoding else BodyReader
        if self._status < 300:
            self._body = kind(self.reader.feed, self.reader.request.stream, self.call.settle)
        else:
            self._body = kind(partial(setattr, self, "_said"), streamed=False)
        return self._body

    def read_at_once(self, content: bytes) -> None:
        self.read_as_bytes().take(content)
        self.call.settle()

    def interrupted_by(self, error: BaseException) -> Interruption:
        # The library was told to raise on an error's status.
        status = getattr(getattr(error, "response", None), "status_code", getattr(error, "status", None))
        if type(status) is int and status >= 300:
            self._status = status
        return interruption_of(error, in_http_library=True)

    def finish(self) -> Reply:
        body = self._body
        if self._status < 300:
            reply = super().finish()
            if body is not None and body.unreadable:
                self.call.partly_read = True
                return Reply((Generation(),))
            return reply
        if body is not None:
            body.end()
        self._body = self.call.first_chunk_ns = None
        # The status stands, however the application then leaves the response.
        said = read_error(self._status, self._said, self.reader.headers)
        failed = Generation(claim=said.cause, error_type=said.error_type)
        return Reply((failed,) * len(self.reader.finish().interrupted().generations), error=said)


def _note_sent(call: calls.Call, url: str, headers: Mapping[str, object] | None, body: object) -> None:
    if call.runtime.settings.keep:
        if isinstance(body, dict):  # as aiohttp is about to encode it
            body = json.dumps(body, default=str)
        content = _unzipped(body.encode(errors="replace") if isinstance(body, str) else body)
        kept = (
            bytes(content)
            if isinstance(content, (bytes, bytearray)) and len(content) <= _LARGEST_KEPT
            else b""
        )
        call.sent = SentRequest(credentials.address(url), credentials.meaningful(dict(headers or ())), kept)


def _unzipped(body: object) -> object:
    if isinstance(body, memoryview) and body.nbytes <= _LARGEST_REQUEST:
        body = body.tobytes()
    if isinstance(body, (bytes, bytearray)) and body.startswith(_GZIP):
        with suppress(zlib.error):
            body = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, _LARGEST_REQUEST + 1)
    return body


def _decoded(body: object, sent_in: Format) -> object:
    body = _unzipped(body)
    if not isinstance(body, (bytes, bytearray, str)) or len(body) > _LARGEST_REQUEST:
        if body is not None and not sent_in.telltales:
            faults.report_unobserved(
                f"a request to a path of the {sent_in.name} API is not observed, "
                f"as its body is a stream, a form or larger than {_LARGEST_REQUEST >> 20} MB"
            )
        return None
    if sent_in.telltales:
        encoded = body.encode(errors="replace") if isinstance(body, str) else body
        if not any(telltale in encoded for telltale in sent_in.telltales):
            return None
    return json_or_none(body)


@lru_cache(maxsize=256)
def _locate(url: str, provider: str) -> tuple[Server, str]:
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return Server(provider, parts.hostname, port), unquote(parts.path)


def wrapper(screen: Callable[..., Opener | None], is_async: bool = False) -> Wrapper:
    """Make the wrapper for a function that sends a request.

    `screen` takes its instance and arguments, and turns a request away by its method and path alone.
    """
    send = wrappers(lambda opener, args, kwargs: opener())[is_async]

    def request(wrapped: Original, instance: object, args: Args, kwargs: Kwargs) -> object:
        try:
            opener = screen(instance, args, kwargs)
        except Exception:
            faults.report("request")
            opener = None
        return wrapped(*args, **kwargs) if opener is None else send(wrapped, opener, args, kwargs)

    return request
