"""Generations that never end by themselves, for tests of who ends them."""

import asyncio
import sys

import openai
import pytest

from tests.support.captured import eventually
from tests.support.scripted import HANG, Script, chunk, completion, sse, whole

ASK = {"model": "m", "messages": [], "max_tokens": 50}
SOURCE = "whystop.cancellation.source"
cancels_while_connecting = pytest.mark.skipif(
    sys.version_info < (3, 11), reason="anyio swallows a cancellation that comes together with its own"
)


def two_chunks_then(*steps):
    """Both come in one piece, so that reading the second never waits."""
    both = b"".join(sse(chunk("One"), chunk(" two"), done=False).steps)
    return sse(both, *steps)


def stalls(request):
    """A stream stalls after two chunks, and a plain call before its reply."""
    if request.method == "GET":
        return whole({"data": []})
    return two_chunks_then(HANG) if b'"stream"' in request.body else whole({}, before_headers=HANG)


def drips(request):
    """A stream goes on for minutes; a plain call is answered."""
    if b'"stream"' not in request.body:
        return whole(completion())
    return Script([*sse(chunk("drip "), done=False).steps, 0.02] * 10_000, content_type="text/event-stream")


def client_of(server, kind=openai.OpenAI):
    return kind(base_url=server.url, api_key="key", max_retries=0)


def run_with_chat(server, use, run=asyncio.run):
    async def main():
        async with client_of(server, openai.AsyncOpenAI) as client:
            return await use(client.chat.completions)

    return run(main())


async def connect(chat):
    """Leaves a connection in the pool, so that no cancellation meets one that is being made."""
    await chat._client.models.list()


async def after_turns(turns, act):
    """Turns of the event loop, so that a sweep meets each step of a connection."""
    for _ in range(turns):
        await asyncio.sleep(0)
    act()


def sources(captured, total=1):
    """The count for each source, once `total` generations have ended."""
    eventually(lambda: sum(captured.counts(SOURCE).values()) >= total)
    return captured.counts(SOURCE)
