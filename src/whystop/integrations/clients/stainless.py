"""The openai (from 1.0) and anthropic clients, which one generator makes, and so alike.

Every HTTP path in them funnels through `request`: `create`, `parse`, the helpers and the raw wrappers,
on clients that were built before the patch too.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from importlib import import_module
from time import time_ns
from types import ModuleType
from typing import Any, Protocol

from whystop import formats
from whystop.formats import Server
from whystop.formats.framing import stray_errors
from whystop.integrations.clients import anthropic_spans, openai_sockets
from whystop.integrations.clients.api_call import ApiCall, Pending, wrappers
from whystop.integrations.clients.background_responses import Fetch
from whystop.integrations.clients.openai_legacy import is_legacy
from whystop.integrations.clients.results import Shape, http_response, shape_of
from whystop.integrations.http_response import BodyStandIn, HttpResponse, content_of
from whystop.integrations.integration import Args, Integration, Kwargs, Original, Patch, PrivateState
from whystop.integrations.streams import Onlooker, StreamWatch
from whystop.model import Reply
from whystop.model.fields import declared
from whystop.runtime import calls, nesting
from whystop.runtime.nesting import Layer

_FETCH = re.compile(r"get /responses/[^/]+|post /responses/[^/]+/cancel")
# By a word in the name of the client's class, or of a base class. The first that fits wins.
_PROVIDERS = {
    "AzureOpenAI": "azure.ai.openai",
    "Bedrock": "aws.bedrock",
    "Vertex": "gcp.vertex_ai",
    "Anthropic": "anthropic",
}
_MOST_SERVERS = 256
_DONE = re.compile(rb"[\r\n]data: ?\[DONE\]")
_LAST_BYTES = 2048

_servers: dict[tuple[type, int], tuple[Server, object]] = {}


class _Url(Protocol):
    scheme: str
    host: str
    port: int | None


class _Client(Protocol):
    base_url: _Url


def _open(client: _Client, args: Args, kwargs: Kwargs) -> Pending | None:
    options = args[1] if len(args) > 1 else kwargs["options"]
    # A subclass's override of `request` passes the same options on.
    if not calls.wanted(Layer.CLIENT, id(options)):
        return None
    settings = options.__dict__
    method, path = settings["method"].lower(), settings["url"].partition("?")[0]
    sent_in = formats.at_path(path) if method == "post" else None
    if sent_in is None:
        is_fetch = _FETCH.fullmatch(f"{method} {path}")
        return Fetch(_server(client), stream=kwargs.get("stream") is True) if is_fetch else None
    body = declared(settings["json_data"])
    if (extra := settings.get("extra_json")) and isinstance(extra, Mapping):
        body = {**body, **extra}
    pending = _StainlessCall(sent_in, body, _server(client), path)
    if not pending.begin(Layer.CLIENT, id(options)):
        return None
    if callable(parser := settings.get("post_parser")):
        # `parse()` raises on a reply that was cut or filtered, or is not the JSON it expects.
        settings["post_parser"] = partial(pending.after, pending.before_parsing, parser)
    return pending


def _server(client: _Client) -> Server:
    url = client.base_url
    # By identity, as hashing a URL is as slow as reading it. Holding it keeps its id from being reused.
    key = (client.__class__, id(url))
    known = _servers.get(key)
    if known is None:
        if len(_servers) >= _MOST_SERVERS:
            _servers.clear()
        names = " ".join(kind.__name__ for kind in client.__class__.__mro__)
        provider = next((provider for mark, provider in _PROVIDERS.items() if mark in names), "openai")
        port = url.port or (443 if url.scheme == "https" else 80)
        known = _servers[key] = (Server(provider, url.host, port), url)
    return known[0]


class _StainlessCall(ApiCall):
    """A call of the openai or anthropic client.

    Chunks are cheaper to read than bytes. Where we cannot get at them, the bytes give the same ending.
    """

    returned = False
    _last_bytes = b""
    """The client hides stray errors, and `[DONE]`, which tells a stream with no reason from a cut one."""

    def after(self, see: Callable[[object], None], parser: object, parsed: object) -> object:
        """A `post_parser` that shows us the parsed reply before the application's own parser can raise."""
        try:
            see(parsed)
        except Exception:
            self.call.report_fault()
        return parser(parsed) if callable(parser) else parsed

    def before_parsing(self, parsed: object) -> None:
        if not (self.returned or self.read_in_full or self.reader.request.stream):
            self.read_in_full = True
            self.reader.feed(parsed)

    def _take(self, result: object) -> object:
        self.returned = True
        shape = shape_of(result)
        if shape is Shape.PARSED or self.read_in_full:
            return super()._take(result)
        response = http_response(result, shape)
        if shape is Shape.STREAM and hasattr(result, "_iterator"):
            self._follow_chunks(watch := StreamWatch(self.call), result)
        elif (content := content_of(response)) is not None:
            self.read_as_bytes().take(content)
            self.call.settle()
            return result
        else:
            (watch := StreamWatch(self.call)).belongs_to(response)
        if shape is Shape.WRAPPED and (options := getattr(result, "_options", None)) is not None:
            parser = vars(options).get("post_parser")
            vars(options)["post_parser"] = partial(self.after, partial(self._follow_chunks, watch), parser)
        if hasattr(response, "stream"):  # a test's stand-in may have none
            BodyStandIn(response, watch, partial(self._follow_bytes, watch))
        return result

    def _follow_chunks(self, watch: StreamWatch, stream: Any) -> None:
        if shape_of(stream) is Shape.STREAM and hasattr(stream, "_iterator"):
            stream._iterator = watch.follow(stream._iterator, self.reader.feed)

    def _follow_bytes(self, watch: StreamWatch, response: HttpResponse | None, pieces: object) -> object:
        if watch.reading:  # the client is parsing these bytes into chunks, which we read
            return Onlooker().follow(pieces, self._keep_last_bytes)
        self.usage_on_another_span = False  # no one else reads a body that is taken raw
        return self.follow_bytes(watch, response, pieces)

    def _keep_last_bytes(self, piece: object) -> None:
        if type(piece) is bytes:
            self._last_bytes = (self._last_bytes + piece)[-_LAST_BYTES:]
            self.call.heard_ns = time_ns()

    def finish(self) -> Reply:
        if last := self._last_bytes:
            if _DONE.search(last[-64:]):
                self.reader.said_done()
            whole_lines = last if len(last) < _LAST_BYTES else last.partition(b"\n")[2]
            for error in stray_errors(whole_lines.decode(errors="replace")):
                self.reader.feed(error)
        return super().finish()


def _count_retry(wrapped: Original, client: object, args: Args, kwargs: Kwargs) -> object:
    if (call := nesting.current.get()) is not None:
        call.retries += 1
    return wrapped(*args, **kwargs)


def _patches(library: str, client: str) -> Iterator[Patch]:
    for prefix, wrapper in zip(("", "Async"), wrappers(_open), strict=True):
        module, base = f"{library}._base_client", f"{prefix or 'Sync'}APIClient"
        yield Patch(module, f"{base}.request", wrapper)
        yield Patch(
            module, f"{base}._sleep_for_retry", _count_retry, "the count of retries", f"{base}._retry_request"
        )
        # OpenInference and Logfire put their wrapper here, around the method as it was when they came.
        yield Patch(library, f"{prefix}{client}.request", wrapper, overrides_only=True)


def _sample_response(library: ModuleType) -> object:
    kind = next(kind for kind in library.DefaultHttpxClient.__mro__ if kind.__module__.startswith("httpx"))
    return import_module(kind.__module__.partition(".")[0]).Response(200)


def _sample_stream(client: str, library: ModuleType) -> object:
    with getattr(library, client)(api_key="unused") as sample:
        return library.Stream(cast_to=object, response=_sample_response(library), client=sample)


def _sample_options(library: ModuleType) -> object:
    return library._models.FinalRequestOptions.construct(method="post", url="/")


def _integration(library: str, client: str, *more: Patch) -> Integration:
    return Integration(
        library,
        library,
        (*_patches(library, client), *more),
        generates=True,
        private_state=(
            PrivateState(_sample_options, ("json_data", "extra_json", "post_parser"), "a request's settings"),
            PrivateState(partial(_sample_stream, client), ("_iterator",), "the cheap way to read streams"),
            PrivateState(_sample_response, ("_get_content_decoder",), "compressed replies that are read raw"),
        ),
    )


INTEGRATIONS = (
    _integration("openai", "OpenAI", *openai_sockets.patches())._replace(
        applies=lambda openai: not is_legacy(openai)
    ),
    _integration("anthropic", "Anthropic", *anthropic_spans.PATCHES),
)
