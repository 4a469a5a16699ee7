import asyncio
import gc

import openai
import pytest
from opentelemetry.trace import StatusCode

from tests.support.scripted import HANG, RESET, chunk, completion, sse, usage, whole

ASK = {"model": "asked-model", "messages": [{"role": "user", "content": "Hi"}]}


@pytest.fixture
def chat(server):
    with openai.OpenAI(base_url=server.url, api_key="key", max_retries=0) as client:
        yield client.chat.completions


def run_async(server, use):
    async def main():
        async with openai.AsyncOpenAI(base_url=server.url, api_key="key", max_retries=0) as client:
            await use(client.chat.completions)

    asyncio.run(main())


def test_truncation(captured, server, chat):
    server.will_send(whole(completion("It was a", "length", 3)))
    chat.create(**ASK, max_tokens=3)
    attributes = captured.attributes()
    assert attributes["whystop.cause"] == "max_tokens"
    assert attributes["whystop.token.remaining"] == 0
    assert attributes["code.file.path"] == __file__
    assert captured.counts() == {"max_tokens": 1}
    assert captured.logs()[0].span_id == captured.span().context.span_id


def test_stream_with_usage(captured, server, chat):
    server.will_send(sse(chunk("Hi"), chunk(".", "stop"), {**chunk(), "choices": [], "usage": usage(2)}))
    list(chat.create(**ASK, max_tokens=50, stream=True))
    assert captured.attributes()["whystop.token.remaining"] == 48


@pytest.mark.parametrize("last", [[], [0.1, RESET]])
def test_stream_with_no_reason_is_cut(captured, server, chat, last):
    server.will_send(sse(chunk("Hi"), *last, done=False))
    try:
        list(chat.create(**ASK, stream=True))
    except Exception:
        assert last
    assert captured.counts() == {"stream_cut": 1}
    assert captured.span().status.status_code is StatusCode.ERROR


def test_closed(captured, server, chat):
    server.will_send(sse(chunk("Hi"), HANG))
    with chat.create(**ASK, stream=True) as stream:
        next(stream)
    assert captured.counts("whystop.cancellation.source") == {"consumer_closed": 1}


def test_abandoned(captured, server, chat):
    server.will_send(sse(chunk("Hi"), HANG))
    for _ in chat.create(**ASK, stream=True):
        break
    gc.collect()
    assert captured.counts("whystop.cancellation.source") == {"abandoned": 1}


def test_timeout(captured, server, chat):
    server.will_send(whole({}, before_headers=HANG))
    with pytest.raises(openai.APITimeoutError):
        chat.create(**ASK, timeout=0.2)
    assert captured.counts("whystop.cancellation.source") == {"client_timeout": 1}


def test_task_cancelled_in_mid_stream(captured, server):
    server.will_send(sse(chunk("Hi"), HANG))

    async def use(chat):
        stream = await chat.create(**ASK, stream=True)
        await anext(stream)
        task = asyncio.ensure_future(anext(stream))
        await asyncio.sleep(0.05)
        task.cancel()
        await asyncio.wait([task])

    run_async(server, use)
    assert captured.counts("whystop.cancellation.source") == {"task_cancelled": 1}
