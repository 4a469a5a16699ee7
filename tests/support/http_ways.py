"""Every way to post JSON and read the answer with the HTTP libraries, each written once as a coroutine."""

import asyncio
import json
from contextlib import asynccontextmanager
from functools import partial
from importlib import import_module
from typing import NamedTuple

import aiohttp
import requests
import urllib3

from tests.support.paths import done, entered

JSON = {"content-type": "application/json"}


async def each(source, may_be_async=True):
    if may_be_async and hasattr(source.__class__, "__aiter__"):
        async for item in source:
            yield item
    else:
        for item in source:
            yield item


async def until_empty(read):
    while piece := await done(read()):
        yield piece


async def once(read):
    yield await done(read())


@asynccontextmanager
async def _httpx(library, kind, stream, url, body, timeout):
    async with entered(getattr(import_module(library), kind)(verify=False, timeout=timeout)) as client:
        if stream:
            async with entered(client.stream("POST", url, json=body)) as response:
                yield response
        else:
            yield await done(client.post(url, json=body))


@asynccontextmanager
async def _requests(stream, url, body, timeout):
    with requests.post(url, json=body, stream=stream, timeout=timeout) as response:
        yield response


@asynccontextmanager
async def _urllib3(preload, url, body, timeout):
    with urllib3.PoolManager(retries=False, timeout=timeout) as pool:
        response = pool.request("POST", url, body=json.dumps(body), headers=JSON, preload_content=preload)
        with response:
            yield response


@asynccontextmanager
async def _aiohttp(url, body, timeout):
    limits = aiohttp.ClientTimeout(sock_read=timeout)
    async with aiohttp.ClientSession(timeout=limits) as session, session.post(url, json=body) as response:
        yield response


async def _chunks(response):
    async for piece, _ in response.content.iter_chunks():
        yield piece


async def _exactly(response):
    try:
        while True:
            yield await response.content.readexactly(50)
    except asyncio.IncompleteReadError as end:
        yield end.partial


class Way(NamedTuple):
    name: str
    post: object
    pieces: object
    """From the response, an iterable of its body."""
    in_pieces: bool = True

    def __str__(self):
        return self.name

    def run(self, url, body, use=None, timeout=60):
        """All that the application got, and last the class of the exception, if there was one."""
        seen = []

        async def main():
            async with self.post(url, body, timeout) as response:
                seen.append(response.__class__.__name__)
                if use is not None:
                    return await use(response, each(self.pieces(response)))
                seen.append(b"")
                async for piece in each(self.pieces(response)):
                    seen[-1] += piece if isinstance(piece, bytes) else piece.encode()

        try:
            asyncio.run(main())
        except Exception as error:
            seen.append(type(error))
        return seen


def _httpx_ways(library):
    sync, asynchronous = (partial(_httpx, library, kind) for kind in ("Client", "AsyncClient"))
    return (
        Way(f"{library}-post", partial(sync, False), lambda r: [r.content], False),
        Way(f"{library}-bytes", partial(sync, True), lambda r: r.iter_bytes()),
        Way(f"{library}-async-post", partial(asynchronous, False), lambda r: [r.content], False),
        Way(f"{library}-async-lines", partial(asynchronous, True), lambda r: r.aiter_lines()),
    )


WAYS = (
    *_httpx_ways("httpx"),
    *_httpx_ways("httpx2"),
    Way("requests-post", partial(_requests, False), lambda r: [r.content], False),
    Way("requests-content", partial(_requests, True), lambda r: r.iter_content(7)),
    Way("urllib3-preloaded", partial(_urllib3, True), lambda r: [r.data], False),
    Way("urllib3-read", partial(_urllib3, False), lambda r: once(r.read), False),
    Way("urllib3-read-some", partial(_urllib3, False), lambda r: until_empty(partial(r.read, 9))),
    Way("urllib3-lines", partial(_urllib3, False), iter),
    Way("aiohttp-read", _aiohttp, lambda r: once(r.read), False),
    Way("aiohttp-lines", _aiohttp, lambda r: r.content),
    Way("aiohttp-any", _aiohttp, lambda r: r.content.iter_any()),
    Way("aiohttp-chunked", _aiohttp, lambda r: r.content.iter_chunked(9)),
    Way("aiohttp-chunks", _aiohttp, _chunks),
    Way("aiohttp-exactly", _aiohttp, _exactly),
)
IN_PIECES = [way for way in WAYS if way.in_pieces]
BY_NAME = {way.name: way for way in WAYS}
ONE_OF_EACH = [BY_NAME[name] for name in ("httpx-bytes", "requests-content", "aiohttp-any")]
