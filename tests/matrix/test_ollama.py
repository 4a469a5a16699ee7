"""Ollama's real client against its real server."""

import asyncio

import ollama
import pytest

from tests.support.ollama_server import MODEL, ollama_server

QUESTION = "What is the capital of France?"


@pytest.fixture(scope="module")
def url():
    with ollama_server() as running:
        yield running


@pytest.fixture(params=["chat", "generate", "chat-stream", "generate-async-stream"])
def ask(request, captured, url):
    way = request.param.split("-")
    prompt = [{"role": "user", "content": QUESTION}] if way[0] == "chat" else QUESTION

    async def read(options):
        async for _ in await ollama.AsyncClient(url).generate(MODEL, prompt, stream=True, options=options):
            pass

    def ask(**options):
        if "async" in way:
            asyncio.run(read(options))
        else:
            list(getattr(ollama.Client(url), way[0])(MODEL, prompt, stream="stream" in way, options=options))
        return captured.spans()[-1].attributes

    return ask


def test_endings(captured, ask):
    natural = ask(num_predict=60)
    assert (natural["whystop.cause"], natural["whystop.suspect"]) == ("end_of_turn", False)
    cut = ask(num_predict=3)
    assert (cut["whystop.cause"], cut["whystop.token.generated"]) == ("max_tokens", 3)
    # Ollama says `stop` for both.
    assert ask(num_predict=60, stop=[" is"])["whystop.cause"] == "end_or_stop"
    assert sum(captured.counts().values()) == 3


def test_a_stream_that_is_closed(captured, url):
    stream = ollama.Client(url).generate(MODEL, QUESTION, stream=True)
    next(stream)
    stream.close()
    assert captured.attributes()["whystop.cancellation.source"] == "consumer_closed"


def test_a_missing_model_is_an_error_and_loading_one_is_no_generation(captured, url):
    ollama.Client(url).generate(MODEL)
    with pytest.raises(ollama.ResponseError):
        ollama.Client(url).generate("missing", QUESTION)
    assert captured.counts() == {"error": 1}
    assert captured.attributes()["http.response.status_code"] == 404
