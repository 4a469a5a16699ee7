"""The openai (from 1.0) and anthropic clients, which one generator makes, and so alike.

Every HTTP path in them funnels through `request`: `create`, `parse`, the helpers and the raw wrappers,
on clients that were built before the patch too.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from whystop.integrations.clients.bodies import BodyReader, Tap, decompressing
from whystop.integrations.clients.deferred import Fetch
from whystop.integrations.clients.exchange import Exchange, Server, wrappers
from whystop.integrations.clients.results import Shape, content_of, http_response, shape_of
from whystop.integrations.patcher import Patch
from whystop.integrations.streams import StreamWatch
from whystop.model.fields import declared
from whystop.model.vocabulary import Api
from whystop.runtime import faults, observe

_PATHS = {
    "/chat/completions": Api.CHAT,
    "/completions": Api.COMPLETIONS,
    "/responses": Api.RESPONSES,
    "/v1/messages": Api.MESSAGES,
}
_FETCH = re.compile(r"get /responses/[^/]+|post /responses/[^/]+/cancel")
# By a word in the name of the client's class, or of a base class. The first that fits wins.
_PROVIDERS = {
    "AzureOpenAI": "azure.ai.openai",
    "Bedrock": "aws.bedrock",
    "Vertex": "gcp.vertex_ai",
    "Anthropic": "anthropic",
}
_MOST_SERVERS = 256

_servers: dict[tuple[type, int], tuple[Server, object]] = {}


def _open(client: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Exchange | Fetch | None:
    options = args[1] if len(args) > 1 else kwargs["options"]
    settings = options.__dict__
    method, path = settings["method"].lower(), settings["url"].partition("?")[0]
    api = _PATHS.get(path) if method == "post" else None
    if api is None:
        is_fetch = _FETCH.fullmatch(f"{method} {path}")
        return Fetch(_server(client), stream=kwargs.get("stream") is True) if is_fetch else None
    body = declared(settings["json_data"])
    if (extra := settings["extra_json"]) and isinstance(extra, Mapping):
        body = {**body, **extra}
    outer = observe.current.get()
    if outer is not None and getattr(observe.unsettled.get(outer), "options_id", None) == id(options):
        return None  # the same request, already seen in a subclass's override
    exchange = _Exchange(api, body, _server(client))
    exchange.options_id, exchange.returned = id(options), False
    if not exchange.begin():
        return None
    if callable(parser := settings["post_parser"]):
        # `parse()` raises on a reply that was cut or filtered, or is not the JSON it expects.
        settings["post_parser"] = partial(_after, exchange.before_parsing, parser)
    return exchange


def _server(client: Any) -> Server:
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


def _after(see: Callable[[Any], None], parser: Any, parsed: Any) -> Any:
    """A `post_parser`, which the library calls with whatever it has parsed, that shows us that first."""
    try:
        see(parsed)
    except Exception:
        faults.report("read")
    return parser(parsed) if callable(parser) else parsed


class _Exchange(Exchange):
    __slots__ = ("options_id", "returned")

    options_id: int
    returned: bool

    def before_parsing(self, parsed: Any) -> None:
        if not (self.returned or self.read_in_full or self.reader.request.stream):
            self.read_in_full = True
            self.reader.feed(parsed)

    def _take(self, result: Any) -> Any:
        self.returned = True
        shape = shape_of(result)
        if shape is Shape.PARSED or self.read_in_full:
            return super()._take(result)
        response = http_response(result, shape)
        if shape is not Shape.STREAM and (content := content_of(response)) is not None:
            body = BodyReader(self.reader.feed, events=self.reader.request.stream)
            body.take(content)
            body.end()
            self.observation.settle()
            return result
        watch = StreamWatch(self.observation)
        if shape is Shape.STREAM:
            self._follow_chunks(watch, result)
        else:
            watch.belongs_to(response)
        if shape is Shape.WRAPPED:
            settings = result._options.__dict__
            settings["post_parser"] = partial(
                _after, partial(self._follow_chunks, watch), settings["post_parser"]
            )
        if hasattr(response, "stream"):  # a test's stand-in may have none
            Tap(response, partial(self._follow_bytes, watch))
            watch.follow_close(response)
        return result

    def _follow_chunks(self, watch: StreamWatch, stream: Any) -> None:
        if shape_of(stream) is Shape.STREAM:
            stream._iterator = watch.follow(stream._iterator, self.reader.feed)

    def _follow_bytes(self, watch: StreamWatch, response: Any, pieces: Any) -> Any:
        """Chunks are cheaper to read, so bytes are read only where nobody is making chunks of them."""
        if watch.reading or response is None:
            return pieces
        try:
            body = BodyReader(self.reader.feed, events=self.reader.request.stream)
            self.before_finish = body.end

            def take(piece: bytes) -> None:
                body.take(piece)
                if body.done:  # gateways stop reading here, and that is no cancellation
                    self.observation.settle()

            pieces = watch.follow(pieces, decompressing(response, take, watch.ended))
            watch.belongs_to(response)
        except Exception:
            faults.report("read")
        return pieces


def _count_retry(wrapped: Any, client: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    observation = observe.current.get()
    if observation is not None:
        observation.call.retries += 1
    return wrapped(*args, **kwargs)


def _patches() -> Iterator[Patch]:
    for library, name in (("openai", "OpenAI"), ("anthropic", "Anthropic")):
        for prefix, wrapper in zip(("", "Async"), wrappers(_open), strict=True):
            module, base = f"{library}._base_client", f"{prefix or 'Sync'}APIClient"
            yield Patch(module, f"{base}.request", wrapper)
            yield Patch(module, f"{base}._sleep_for_retry", _count_retry, optional=True)
            yield Patch(module, f"{base}._retry_request", _count_retry, optional=True)
            # OpenInference and Logfire put their wrapper here, around the method as it was when they came.
            yield Patch(f"{library}._client", f"{prefix}{name}.request", wrapper, overrides_only=True)


PATCHES = tuple(_patches())
