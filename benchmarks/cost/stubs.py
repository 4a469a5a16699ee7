"""The real openai client with its `request` stubbed, so that sockets and parsing add no noise."""

import asyncio
import itertools
import random
import time
from importlib import import_module

import openai
from openai import _base_client
from openai._models import construct_type
from openai.resources.chat.completions import AsyncCompletions, Completions
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from tests.support.scripted import chunk, completion, usage

http = import_module("httpx2" if hasattr(_base_client, "httpx2") else "httpx")
URL = "http://127.0.0.1:9/v1"
_WORDS = """
    the keeper of a lighthouse on this northern coast writes down each ship that passes, and what weather
    it met. Storms come early here; some nights no lamp can be seen from two miles out, so he rings his bell
"""
_PATCHED = (
    Completions,
    AsyncCompletions,
    openai.OpenAI,
    openai.AsyncOpenAI,
    _base_client.SyncAPIClient,
    _base_client.AsyncAPIClient,
)


def words():
    """Endless prose-like pieces that never loop."""
    choose, vocabulary = random.Random(1).choice, _WORDS.split()
    return (" " + choose(vocabulary) for _ in itertools.count())


def reply_of(characters):
    pieces, text = words(), "So"
    while len(text) < characters:
        text += next(pieces)
    return construct_type(type_=ChatCompletion, value=completion(text + ".", tokens=len(text) // 5))


def chunk_of(body):
    return construct_type(type_=ChatCompletionChunk, value=body)


def stream_of(length):
    """`length` chunks of text, then the finish reason and the usage."""
    ending = [chunk(".", "stop"), {**chunk(), "choices": [], "usage": usage(length + 1)}]
    return [chunk_of(body) for body in (*map(chunk, itertools.islice(words(), length)), *ending)]


class Stubbed:
    """Build it before anything patches the client. `answer` is a reply, or an iterable of chunks."""

    def __init__(self):
        self.answer = None
        self.sync = openai.OpenAI(base_url=URL, api_key="key")
        self.asynchronous = openai.AsyncOpenAI(base_url=URL, api_key="key")
        self._loop = asyncio.new_event_loop()
        self._request = http.Request("POST", URL)

        def request(client, cast_to, options, *, stream=False, stream_cls=None):
            if stream:
                return self._stream(client, cast_to, stream_cls)
            return options.post_parser(self.answer) if options.post_parser else self.answer

        def each(stream):
            yield from self.answer

        async def async_each(stream):
            for item in self.answer:
                yield item

        async def async_request(client, cast_to, options, *, stream=False, stream_cls=None):
            return request(client, cast_to, options, stream=stream, stream_cls=stream_cls)

        _base_client.SyncAPIClient.request = request
        _base_client.AsyncAPIClient.request = async_request
        openai.Stream.__stream__ = each
        openai.AsyncStream.__stream__ = async_each

    def _stream(self, client, cast_to, kind):
        response = http.Response(200, request=self._request, stream=http.ByteStream(b""))
        return kind(cast_to=cast_to, response=response, client=client)

    def seconds_a_call(self, mode, answer, options, calls):
        self.answer = answer
        streamed = options.get("stream")

        async def asynchronously():
            create = self.asynchronous.chat.completions.create
            for _ in range(calls):
                result = await create(**options)
                if streamed:
                    async for _ in result:
                        pass

        create = self.sync.chat.completions.create
        started = time.process_time()
        if mode == "async":
            self._loop.run_until_complete(asynchronously())
        else:
            for _ in range(calls):
                result = create(**options)
                for _ in result if streamed else ():
                    pass
        return (time.process_time() - started) / calls


def patches():
    """The methods of every class that an instrumentation patches. Not all of them can unpatch."""
    return {owner: {n: v for n, v in vars(owner).items() if n in ("create", "request")} for owner in _PATCHED}


def restore(saved):
    for owner, methods in patches().items():
        for name in methods.keys() - saved[owner].keys():
            delattr(owner, name)
        for name, method in saved[owner].items():
            setattr(owner, name, method)
