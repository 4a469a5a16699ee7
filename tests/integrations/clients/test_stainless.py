"""Each path gives one span with the true cause."""

import json

import pytest

from tests.support.apis import Api
from tests.support.paths import PATHS
from tests.support.replies import events, script
from tests.support.scripted import DROP, sse, whole

PROVIDERS = {
    "OpenAI": "openai",
    "AzureOpenAI": "azure.ai.openai",
    "Anthropic": "anthropic",
    "AnthropicVertex": "gcp.vertex_ai",
}
STREAMED = [path for path in PATHS if path.streamed]


@pytest.mark.parametrize("path", PATHS, ids=str)
def test_a_natural_end_a_truncation_and_a_refused_prompt(captured, server, path):
    refusal = {"error": {"type": "invalid_request_error", "message": "prompt is too long: 9 > 8"}}
    server.will_send(script(path.api, path.streamed), script(path.api, path.streamed, reason="limit"))
    server.will_send(whole(refusal, 400))
    assert not isinstance(path.call(server.url, limit=50)[-1], Exception)
    path.call(server.url, limit=3)
    path.call(server.url)
    natural, cut, refused = (dict(span.attributes) for span in captured.spans())
    expected = {
        "whystop.cause": "end_of_turn",
        "whystop.token.remaining": 47,
        "gen_ai.provider.name": PROVIDERS[path.client],
        "gen_ai.operation.name": "text_completion" if path.api is Api.COMPLETIONS else "chat",
        "gen_ai.request.model": "asked-model",
        "gen_ai.response.model": "served-model",
        "gen_ai.usage.input_tokens": 9,
        "gen_ai.usage.output_tokens": 3,
        "server.address": "127.0.0.1",
        "server.port": server.server_port,
    }
    assert {name: natural.get(name) for name in expected} == expected
    assert (cut["whystop.cause"], cut["whystop.token.remaining"]) == ("max_tokens", 0)
    assert (refused["whystop.cause"], refused["error.type"]) == ("prompt_too_long", "BadRequestError")
    assert "whystop.token.remaining" not in refused
    assert captured.counts() == {"end_of_turn": 1, "max_tokens": 1, "prompt_too_long": 1}


@pytest.mark.parametrize("path", STREAMED, ids=str)
def test_a_stream_cut_after_every_chunk(captured, server, path):
    chunks = events(path.api)
    reason_at = len(chunks) - (path.api is not Api.RESPONSES)
    cuts = [(length, last) for length in range(len(chunks) + 1) for last in ([], [DROP])]
    server.will_send(*(sse(*chunks[:length], *last, done=False) for length, last in cuts))

    async def use(resource):
        for _ in cuts:
            await path.attempt(resource)

    path.run(use, server.url)
    causes = [span.attributes["whystop.cause"] for span in captured.spans()]
    assert causes == ["end_of_turn" if length >= reason_at else "stream_cut" for length, _ in cuts]


@pytest.mark.parametrize("path", STREAMED, ids=str)
def test_an_error_inside_a_stream(captured, server, path):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    server.will_send(sse(*events(path.api)[:3], f"event: error\ndata: {json.dumps(error)}\n\n".encode()))
    path.call(server.url)
    attributes = captured.attributes()
    assert (attributes["whystop.cause"], attributes["error.type"]) == ("error", "overloaded_error")


@pytest.mark.parametrize("path", [path for path in STREAMED if path.api is Api.CHAT], ids=str)
@pytest.mark.parametrize(("ending", "cause"), [([b"data: [DO", b"NE]\n\n"], "unknown"), ([], "stream_cut")])
def test_done_tells_a_stream_with_no_reason_from_a_cut_one(captured, server, path, ending, cause):
    server.will_send(sse(*events(Api.CHAT)[:2], *ending, done=False))
    path.call(server.url)
    assert captured.counts() == {cause: 1}
