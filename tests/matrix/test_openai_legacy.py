"""openai 0.28."""

import asyncio
import gc
import warnings

import openai
import pytest

from tests.support.apis import Api
from tests.support.captured import Captured
from tests.support.replies import body, events, script
from tests.support.scripted import DROP, HANG, Script, sse, whole

RESOURCES = {Api.CHAT: openai.ChatCompletion, Api.COMPLETIONS: openai.Completion}
pytestmark = pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])


@pytest.fixture(autouse=True)
def _pointed_at_the_server(server, monkeypatch):
    monkeypatch.setattr(openai, "api_base", server.url)
    monkeypatch.setattr(openai, "api_key", "key")


def call(is_async, api=Api.CHAT, **options):
    """All that the application got, and last the exception, if there was one."""
    seen = []
    ask = {
        "model": "asked-model",
        "messages" if api is Api.CHAT else "prompt": [],
        "max_tokens": 50,
        **options,
    }

    async def main():
        seen.append(await RESOURCES[api].acreate(**ask) if is_async else RESOURCES[api].create(**ask))
        if options.get("stream") and is_async:
            async for chunk in seen[0]:
                seen.append(chunk)  # noqa: PERF401 (what came before an exception must stay)
        elif options.get("stream"):
            seen.extend(seen[0])

    try:
        asyncio.run(main())
    except Exception as error:
        seen.append(error)
    return seen


@pytest.mark.parametrize("api", RESOURCES)
@pytest.mark.parametrize("stream", [False, True])
def test_causes(captured, server, is_async, api, stream):
    server.will_send(script(api, stream), script(api, stream, reason="limit", tokens=50))
    server.will_send(whole({"error": {"code": "context_length_exceeded", "message": "Long"}}, 400))
    for _ in range(3):
        call(is_async, api, stream=stream, stop="END")
    first = captured.spans()[0].attributes
    assert (first["whystop.token.remaining"], first["server.port"]) == (47, server.server_port)
    assert captured.counts() == {"end_or_stop": 1, "max_tokens": 1, "prompt_too_long": 1}


@pytest.mark.parametrize("api", RESOURCES)
@pytest.mark.parametrize("stream", [False, True])
def test_no_difference_with_whystop_on(server, is_async, api, stream):
    chunks = events(api)
    odd = [{**body(api), "choices": choices} for choices in (None, [], [{}])]
    scripts = [script(api, stream), whole({"error": {"message": "No"}}, 400), Script([b"<html>"])]
    scripts += [sse(chunks[0], each, *chunks[1:]) if stream else whole(each) for each in odd]
    scripts += [sse(*chunks[:length], done=False) for length in range(len(chunks) + 1) if stream]

    def experience():
        server.received.clear()
        server.will_send(*scripts)
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            warnings.simplefilter("ignore", ResourceWarning)
            got = [call(is_async, api, stream=stream) for _ in scripts]
        shown = [
            [(type(v), v if isinstance(v, dict) else getattr(v, "args", None)) for v in seen] for seen in got
        ]
        return shown, list(server.received), [str(warning.message) for warning in warned]

    without = experience()
    captured = Captured().instrument()
    assert experience() == without
    assert len(captured.spans()) == len(scripts)


@pytest.mark.parametrize("last", [[], [DROP]], ids=["clean", "dropped"])
def test_a_cut_stream(captured, server, is_async, last):
    server.will_send(sse(*events(Api.CHAT)[:2], *last, done=False))
    call(is_async, stream=True)
    assert captured.counts() == {"stream_cut": 1}


def test_timeouts(captured, server, is_async):
    server.will_send(whole({}, before_headers=HANG), sse(*events(Api.CHAT)[:2], HANG))
    for _ in range(2):
        call(is_async, stream=True, request_timeout=0.3)
    assert captured.counts("whystop.cancellation.source") == {"client_timeout": 2}


@pytest.mark.parametrize("source", ["consumer_closed", "abandoned"])
def test_a_stream_that_is_left(captured, server, is_async, source):
    server.will_send(sse(*events(Api.CHAT)[:2], HANG))
    ask = {"model": "m", "messages": [], "stream": True}

    async def main():
        chunks = (
            await openai.ChatCompletion.acreate(**ask) if is_async else openai.ChatCompletion.create(**ask)
        )
        await anext(chunks) if is_async else next(chunks)
        if source == "consumer_closed":
            await chunks.aclose() if is_async else chunks.close()
        del chunks
        gc.collect()
        assert captured.counts("whystop.cancellation.source") == {source: 1}

    asyncio.run(main())


def test_azure_and_embeddings(captured, server, is_async):
    call(is_async, model=None, engine="mine", api_type="azure", api_version="1")
    server.will_send(whole({"data": []}))
    ask = {"model": "m", "input": "Hi"}
    asyncio.run(openai.Embedding.acreate(**ask)) if is_async else openai.Embedding.create(**ask)
    assert (captured.span().name, captured.attributes()["gen_ai.provider.name"]) == (
        "chat mine",
        "azure.ai.openai",
    )
