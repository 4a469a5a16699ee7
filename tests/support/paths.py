"""Every way to make a generating call with the installed openai and anthropic clients, sync and async.

Each way is written once, as a coroutine. With a sync client it never suspends, and runs with no loop.
"""

import asyncio
import gc
import inspect
from contextlib import asynccontextmanager
from functools import cache
from operator import attrgetter
from typing import NamedTuple

import anthropic
import openai

from tests.support.apis import Api

_ASKS = {
    Api.CHAT: {"messages": [{"role": "user", "content": "Hi"}]},
    Api.COMPLETIONS: {"prompt": "Hi"},
    Api.RESPONSES: {"input": "Hi"},
    Api.MESSAGES: {"messages": [{"role": "user", "content": "Hi"}]},
}


async def done(value):
    return await value if inspect.isawaitable(value) else value


@asynccontextmanager
async def entered(manager):
    if hasattr(manager.__class__, "__aenter__"):
        async with manager as value:
            yield value
    else:
        with manager as value:
            yield value


async def read(source, seen):
    """Add the source and its items to `seen`, which holds what the application got, up to any exception."""
    seen.append(source)
    if hasattr(source.__class__, "__aiter__"):
        async for item in source:
            seen.append(item)
    else:
        for item in source:
            seen.append(item)


def _reading(response, name):
    """httpx names its async methods apart."""
    is_async = any(kind.__name__ == "AsyncByteStream" for kind in response.stream.__class__.__mro__)
    return getattr(response, f"a{name}" if is_async else name)()


async def create(resource, ask, seen):
    seen.append(await done(resource.create(**ask)))


async def parse(resource, ask, seen):
    seen.append(await done(resource.parse(**ask)))


async def raw(resource, ask, seen):
    seen.append(await done(resource.with_raw_response.create(**ask)))
    seen.append(await done(seen[-1].parse()))


async def streaming_response(resource, ask, seen):
    async with entered(resource.with_streaming_response.create(**ask)) as response:
        seen += [response, await done(response.parse())]


async def stream(resource, ask, seen):
    await read(await done(resource.create(**ask, stream=True)), seen)


async def stream_helper(resource, ask, seen):
    async with entered(resource.stream(**ask)) as helper:
        await read(helper, seen)


async def stream_http_lines(resource, ask, seen):
    async with entered(await done(resource.create(**ask, stream=True))) as unread:
        await read(_reading(unread.response, "iter_lines"), seen)


async def raw_stream(resource, ask, seen):
    seen.append(await done(resource.with_raw_response.create(**ask, stream=True)))
    await read(await done(seen[-1].parse()), seen)


async def raw_stream_http_bytes(resource, ask, seen):
    response = await done(resource.with_raw_response.create(**ask, stream=True))
    await _read_joined(_reading(response.http_response, "iter_raw"), seen)


async def streaming_response_stream(resource, ask, seen):
    async with entered(resource.with_streaming_response.create(**ask, stream=True)) as response:
        await read(await done(response.parse()), seen)


async def streaming_response_lines(resource, ask, seen):
    async with entered(resource.with_streaming_response.create(**ask, stream=True)) as response:
        await read(response.iter_lines(), seen)


async def streaming_response_bytes(resource, ask, seen):
    async with entered(resource.with_streaming_response.create(**ask, stream=True)) as response:
        await _read_joined(response.iter_bytes(), seen)


async def _read_joined(source, seen):
    """Where the bytes are split is up to the network."""
    pieces = []
    try:
        await read(source, pieces)
    finally:
        seen.append(b"".join(pieces[1:]))


_PLAIN = (create, parse, raw, streaming_response)
_STREAMED = (
    stream,
    stream_helper,
    stream_http_lines,
    raw_stream,
    raw_stream_http_bytes,
    streaming_response_stream,
    streaming_response_lines,
    streaming_response_bytes,
)
_EVERY_WAY = _PLAIN + _STREAMED
_METHODS = {parse: "parse", stream_helper: "stream"}


def make_client(name, url, is_async=False, **options):
    library = anthropic if name.startswith("Anthropic") else openai
    root = url.removesuffix("/v1")
    settings = {
        "OpenAI": {"base_url": url, "api_key": "key"},
        "AzureOpenAI": {"azure_endpoint": root, "api_key": "key", "api_version": "2025-04-01"},
        "Anthropic": {"base_url": root, "api_key": "key"},
        "AnthropicVertex": {"base_url": url, "access_token": "key", "region": "r", "project_id": "p"},
    }[name]
    prefix = "Async" * is_async
    # Loading the root certificates takes longer than most of these tests, and loopback has no TLS.
    http = getattr(library, f"Default{prefix}HttpxClient")(verify=False)
    return getattr(library, prefix + name)(**{**settings, "max_retries": 0, "http_client": http, **options})


class Path(NamedTuple):
    client: str
    resource: str
    api: Api
    way: object
    is_async: bool

    def __str__(self):
        return f"{'Async' * self.is_async}{self.client}.{self.resource}-{self.way.__name__}"

    @property
    def streamed(self):
        return self.way in _STREAMED

    def ask(self, limit=50, **options):
        name = "max_output_tokens" if self.api is Api.RESPONSES else "max_tokens"
        return {"model": "asked-model", **_ASKS[self.api], name: limit, **options}

    def run(self, use, url, **client_options):
        """Run the coroutine function `use` on this path's resource."""

        async def main():
            async with entered(make_client(self.client, url, self.is_async, **client_options)) as client:
                return await use(attrgetter(self.resource)(client))

        # Old clients leave a broken stream to the collector. If that runs while httpcore holds the lock of
        # the same pool, httpcore deadlocks, with or without whystop.
        gc.disable()
        try:
            if self.is_async:
                return asyncio.run(main())
            main().send(None)
        except StopIteration as end:
            return end.value
        finally:
            gc.enable()
        raise AssertionError("a sync client suspended")

    def call(self, url, client_options=None, **options):
        """All that the application got, and last the exception, if there was one."""
        return self.run(lambda resource: self.attempt(resource, **options), url, **(client_options or {}))

    async def attempt(self, resource, **options):
        seen = []
        try:
            await self.way(resource, self.ask(**options), seen)
        except Exception as error:
            seen.append(error)
        return seen


_RESOURCES = (
    ("OpenAI", "chat.completions", Api.CHAT, _EVERY_WAY),
    ("OpenAI", "beta.chat.completions", Api.CHAT, (parse, stream_helper)),
    ("OpenAI", "completions", Api.COMPLETIONS, _EVERY_WAY),
    ("OpenAI", "responses", Api.RESPONSES, _EVERY_WAY),
    ("OpenAI", "beta.responses", Api.RESPONSES, (create, stream)),
    ("AzureOpenAI", "chat.completions", Api.CHAT, (create, raw, stream)),
    ("AzureOpenAI", "completions", Api.COMPLETIONS, (create,)),
    ("AzureOpenAI", "responses", Api.RESPONSES, (create,)),
    ("Anthropic", "messages", Api.MESSAGES, _EVERY_WAY),
    ("Anthropic", "beta.messages", Api.MESSAGES, (create, parse, raw, stream, stream_helper)),
    ("AnthropicVertex", "messages", Api.MESSAGES, (create, stream)),
)


_unconnected = cache(lambda name: make_client(name, "http://127.0.0.1/v1"))


def _exists(client, resource, way):
    try:
        attrgetter(f"{resource}.{_METHODS.get(way, 'create')}")(_unconnected(client))
    except AttributeError:
        return False
    return True


PATHS = [
    Path(client, resource, api, way, is_async)
    for client, resource, api, ways in _RESOURCES
    for way in ways
    if _exists(client, resource, way)
    for is_async in (False, True)
]


def paths(*ways, api=None):
    """Those of the two main clients' main resources."""
    main = [path for path in PATHS if path.client in ("OpenAI", "Anthropic") and "beta" not in path.resource]
    return [path for path in main if path.way in ways and api in (None, path.api)]
