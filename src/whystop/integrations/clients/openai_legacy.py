"""openai 0.28: `ChatCompletion` and `Completion` inherit `create`, and their streams are plain generators."""

import sys
from collections.abc import AsyncIterator, Iterator
from inspect import isasyncgen, isgenerator
from typing import Any
from urllib.parse import urlsplit

from whystop.integrations.clients.exchange import Exchange, Server, wrappers
from whystop.integrations.patcher import Patch
from whystop.integrations.streams import StreamWatch
from whystop.model.vocabulary import Api
from whystop.runtime import faults

_APIS = {"chat.completions": Api.CHAT, "completions": Api.COMPLETIONS}


def _open(resource: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Exchange | None:
    api = _APIS.get(getattr(resource, "OBJECT_NAME", ""))
    if api is None:
        return None
    model = kwargs.get("model") or kwargs.get("engine") or kwargs.get("deployment_id")
    settings = {**dict(zip(("api_key", "api_base", "api_type"), args, strict=False)), **kwargs}
    exchange = _Exchange(api, {**kwargs, "model": model}, _server(settings))
    return exchange if exchange.begin() else None


def _server(settings: dict[str, Any]) -> Server:
    openai = sys.modules["openai"]
    is_azure = str(settings.get("api_type") or openai.api_type).lower().startswith("azure")
    provider = "azure.ai.openai" if is_azure else "openai"
    try:
        url = urlsplit(str(settings.get("api_base") or openai.api_base))
        return Server(provider, url.hostname, url.port or (443 if url.scheme == "https" else 80))
    except ValueError:  # the call is about to fail for the same reason
        return Server(provider, None, None)


class _Exchange(Exchange):
    __slots__ = ()

    def _take(self, result: Any) -> Any:
        if not (isgenerator(result) or isasyncgen(result)):
            return super()._take(result)
        watch = StreamWatch(self.observation)
        relay = _relay if isgenerator(result) else _async_relay
        stream = relay(watch.follow(result, self.reader.feed), watch)
        watch.belongs_to(stream)
        return stream


# There is no object whose iterator could be swapped, so the application gets a generator of ours.
def _relay(chunks: Any, watch: StreamWatch) -> Iterator[Any]:
    try:
        yield from chunks
    except GeneratorExit:
        _closed(watch)
        raise


async def _async_relay(chunks: Any, watch: StreamWatch) -> AsyncIterator[Any]:
    try:
        async for chunk in chunks:
            yield chunk
    except GeneratorExit:
        _closed(watch)
        raise


def _closed(watch: StreamWatch) -> None:
    try:
        watch.closed()
    except Exception:
        faults.report("close")


PATCHES = tuple(
    Patch("openai.api_resources.abstract.engine_api_resource", f"EngineAPIResource.{name}", wrapper)
    for name, wrapper in zip(("create", "acreate"), wrappers(_open), strict=True)
)
