"""openai 0.28: `ChatCompletion` and `Completion` inherit `create`, and their streams are plain generators."""

import sys
from collections.abc import AsyncIterator, Iterator
from inspect import isasyncgen, isgenerator
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from whystop import formats
from whystop.formats import Server
from whystop.integrations.clients.api_call import ApiCall, wrappers
from whystop.integrations.integration import Args, Integration, Kwargs, Patch
from whystop.integrations.streams import StreamWatch, close_through
from whystop.runtime import calls
from whystop.runtime.nesting import Layer

_PATHS = {"chat.completions": "/chat/completions", "completions": "/completions"}


def _open(resource: object, args: Args, kwargs: Kwargs) -> ApiCall | None:
    sent_in = formats.at_path(_PATHS.get(getattr(resource, "OBJECT_NAME", ""), ""))
    if sent_in is None or not calls.wanted(Layer.CLIENT, id(kwargs)):
        return None
    model = kwargs.get("model") or kwargs.get("engine") or kwargs.get("deployment_id")
    settings = {**dict(zip(("api_key", "api_base", "api_type"), args, strict=False)), **kwargs}
    pending = _LegacyCall(sent_in, {**kwargs, "model": model}, _server(settings))
    return pending if pending.begin(Layer.CLIENT, id(kwargs)) else None


def _server(settings: Kwargs) -> Server:
    openai = sys.modules["openai"]
    is_azure = str(settings.get("api_type") or openai.api_type).lower().startswith("azure")
    provider = "azure.ai.openai" if is_azure else "openai"
    try:
        url = urlsplit(str(settings.get("api_base") or openai.api_base))
        return Server(provider, url.hostname, url.port or (443 if url.scheme == "https" else 80))
    except ValueError:  # the call is about to fail for the same reason
        return Server(provider, None, None)


class _LegacyCall(ApiCall):
    def _take(self, result: object) -> object:
        if not (isgenerator(result) or isasyncgen(result)):
            return super()._take(result)
        watch = StreamWatch(self.call)
        relay = _relay if isgenerator(result) else _async_relay
        stream = relay(watch.follow(result, self.reader.feed), watch)
        watch.belongs_to(stream)
        return stream


# There is no object whose iterator could be swapped, so the application gets a generator of ours.
def _relay(chunks: Any, watch: StreamWatch) -> Iterator[object]:
    try:
        yield from chunks
    except GeneratorExit:
        close_through(watch)
        raise


async def _async_relay(chunks: Any, watch: StreamWatch) -> AsyncIterator[object]:
    try:
        async for chunk in chunks:
            yield chunk
    except GeneratorExit:
        close_through(watch)
        raise


def is_legacy(openai: ModuleType) -> bool:
    return str(getattr(openai, "__version__", "")).startswith("0.")


_PATCHES = tuple(
    Patch("openai.api_resources.abstract.engine_api_resource", f"EngineAPIResource.{name}", wrapper)
    for name, wrapper in zip(("create", "acreate"), wrappers(_open), strict=True)
)
INTEGRATIONS = (Integration("openai", "openai", _PATCHES, generates=True, applies=is_legacy),)
