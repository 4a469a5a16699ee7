"""Replies that the application takes as bytes, as gateways do."""

import gc
import gzip
import pickle

import pytest

from tests.support.apis import Api
from tests.support.paths import (
    done,
    entered,
    make_client,
    paths,
    raw,
    raw_stream_http_bytes,
    streaming_response,
    streaming_response_lines,
)
from tests.support.replies import events, script
from tests.support.scripted import HANG, Script, chunk, sse

LINES = paths(streaming_response_lines, api=Api.CHAT) + paths(streaming_response_lines, api=Api.MESSAGES)
ASK = {"model": "asked-model", "messages": []}


def in_small_pieces(body, **options):
    return Script([body[at : at + 7] for at in range(0, len(body), 7)], **options)


@pytest.mark.parametrize(
    "path", LINES + paths(raw, streaming_response, raw_stream_http_bytes, api=Api.CHAT), ids=str
)
@pytest.mark.parametrize("encoding", ["identity", "gzip"])
def test_a_body_in_any_pieces_and_compressed(captured, server, path, encoding):
    body = b"".join(script(path.api, path.streamed, reason="limit").steps)
    body = gzip.compress(body) if encoding == "gzip" else body
    server.will_send(in_small_pieces(body, headers={"Content-Encoding": encoding}))
    path.call(server.url, limit=3)
    assert captured.counts() == {"max_tokens": 1}


@pytest.mark.parametrize("path", LINES, ids=str)
def test_a_body_that_cannot_be_decompressed(captured, server, path):
    server.will_send(Script([b"not gzip at all", HANG], headers={"Content-Encoding": "gzip"}))
    assert isinstance(path.call(server.url)[-1], Exception)
    assert captured.counts() == {"stream_cut": 1}


@pytest.mark.parametrize("path", LINES, ids=str)
def test_a_whole_reply_to_a_request_for_a_stream(captured, server, path):
    server.will_send(script(path.api, False))
    path.call(server.url)
    assert captured.counts() == {"end_of_turn": 1}


def read_lines(path, server, until):
    async def use(resource):
        async with entered(resource.with_streaming_response.create(**path.ask(), stream=True)) as response:
            lines = response.iter_lines()
            while until not in await (anext(lines) if path.is_async else done(next(lines))):
                pass

    path.run(use, server.url)


@pytest.mark.parametrize("path", LINES, ids=str)
def test_leaving_the_lines_early(captured, server, path):
    server.will_send(sse(*events(path.api)[:3], HANG))
    read_lines(path, server, until="It")
    assert captured.counts("whystop.cancellation.source") == {"consumer_closed": 1}


@pytest.mark.parametrize("path", paths(streaming_response_lines, api=Api.CHAT), ids=str)
def test_leaving_at_done_is_no_cancellation(captured, server, path):
    server.will_send(sse(chunk("It"), b"data: [DONE]\n\n", HANG))
    read_lines(path, server, until="[DONE]")
    assert captured.counts() == {"unknown": 1}


def test_a_raw_stream_that_is_never_read(captured, server):
    server.default = sse(chunk("It"), HANG)
    chat = make_client("OpenAI", server.url).chat.completions
    with chat.with_streaming_response.create(**ASK, stream=True):
        pass
    chat.with_raw_response.create(**ASK, stream=True)
    gc.collect()
    assert captured.counts("whystop.cancellation.source") == {"consumer_closed": 1, "abandoned": 1}


def test_the_stream_outlives_its_wrapper_and_is_parsed_once(captured, server):
    server.will_send(script(Api.CHAT, True))
    wrapper = make_client("OpenAI", server.url).chat.completions.with_raw_response.create(**ASK, stream=True)
    stream = wrapper.parse()
    assert wrapper.parse() is stream
    del wrapper
    gc.collect()
    assert len(list(stream)) == 5
    assert captured.counts() == {"end_of_turn": 1}


def test_a_response_that_was_read_still_pickles_and_knows_its_time(captured, server):
    with make_client("OpenAI", server.url).chat.completions.with_streaming_response.create(**ASK) as response:
        text = response.json()["choices"][0]["message"]["content"]
    assert text in pickle.loads(pickle.dumps(response.http_response)).text
    assert response.elapsed.total_seconds() > 0
    assert "gen_ai.response.time_to_first_chunk" not in captured.attributes()
    assert captured.counts() == {"end_of_turn": 1}


def test_a_post_by_hand(captured, server):
    client = make_client("OpenAI", server.url)
    http_response = type(client.models.with_raw_response.list().http_response)
    for kind in (object, http_response):
        client.post("/chat/completions", cast_to=kind, body=ASK)
    assert captured.counts() == {"end_of_turn": 2}
