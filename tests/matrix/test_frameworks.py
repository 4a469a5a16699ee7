"""Real LangChain and LiteLLM on top of the openai client."""

import asyncio

from tests.support import no_call_outs  # noqa: F401

# isort: split
import litellm
import pydantic
import pytest
from langchain_openai import ChatOpenAI

from tests.support.apis import Api
from tests.support.captured import Captured
from tests.support.replies import events, script
from tests.support.scripted import sse


async def listed(chunks):
    return [chunk async for chunk in chunks]


def langchain(url, is_async, stream, **options):
    model = ChatOpenAI(
        model="asked-model", base_url=url, api_key="key", max_tokens=3, max_retries=0, **options
    )
    if stream:
        messages = asyncio.run(listed(model.astream("Hi"))) if is_async else list(model.stream("Hi"))
    else:
        messages = [asyncio.run(model.ainvoke("Hi")) if is_async else model.invoke("Hi")]
    return [message.text for message in messages]


def langchain_with_headers(url, is_async, stream):
    return langchain(url, is_async, stream, include_response_headers=True)


def langchain_responses(url, is_async, stream):
    return langchain(url, is_async, stream, use_responses_api=True)


def lite(url, is_async, stream):
    ask = {
        "model": "openai/asked-model",
        "api_base": url,
        "api_key": "key",
        "max_tokens": 3,
        "stream": stream,
    }
    ask["messages"] = [{"role": "user", "content": "Hi"}]

    async def main():
        result = await litellm.acompletion(**ask)
        return await listed(result) if stream else result

    result = asyncio.run(main()) if is_async else litellm.completion(**ask)
    if stream:
        return [chunk.choices[0].delta.content or "" for chunk in result]
    return [result.choices[0].message.content]


FRAMEWORKS = {
    langchain: Api.CHAT,
    langchain_with_headers: Api.CHAT,
    langchain_responses: Api.RESPONSES,
    lite: Api.CHAT,
}
each_framework = pytest.mark.parametrize("framework", FRAMEWORKS)
sync_and_async = pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])


@each_framework
@sync_and_async
@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
def test_a_truncation_is_seen_once_and_nothing_else_changes(server, framework, is_async, stream):
    server.default = script(FRAMEWORKS[framework], stream, reason="limit")
    without = framework(server.url, is_async, stream)
    captured = Captured().instrument()
    assert framework(server.url, is_async, stream) == without
    assert "".join(without) == "It was a"
    assert server.received[0] == server.received[1]
    assert captured.counts() == {"max_tokens": 1}


@each_framework
@sync_and_async
def test_a_clean_early_end_is_a_cut(captured, server, framework, is_async):
    api = FRAMEWORKS[framework]
    server.will_send(sse(*events(api)[: 3 if api is Api.CHAT else -1], done=False))
    if framework is lite:
        with pytest.raises(Exception, match="before a finish_reason"):
            framework(server.url, is_async, True)
    else:  # LangChain hides it
        assert "".join(framework(server.url, is_async, True)) == "It was a"
    assert captured.counts() == {"stream_cut": 1}


def test_structured_output_that_is_cut_points_at_the_application(captured, server):
    class Answer(pydantic.BaseModel):
        city: str

    server.will_send(script(Api.CHAT, False, ['{"city": "Par'], "limit"))
    model = ChatOpenAI(model="asked-model", base_url=server.url, api_key="key", max_tokens=3)
    with pytest.raises(Exception, match="length limit"):
        model.with_structured_output(Answer).invoke("Hi")
    attributes = captured.attributes()
    assert (attributes["whystop.cause"], attributes["code.file.path"]) == ("max_tokens", __file__)
