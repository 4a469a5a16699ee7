import json

import pytest

from tests.support.apis import Api
from tests.support.cancelling import ASK, client_of
from tests.support.replies import events
from tests.support.scripted import chunk, completion, sse, whole
from whystop.formats import chat
from whystop.process import faults

HUGE = "x" * 20 * 2**20


def test_a_last_event_past_our_limit(captured, server):
    *first, last = events(Api.RESPONSES)
    server.will_send(sse(*first, {**last, "image": HUGE}, done=False))
    responses = client_of(server).responses.with_streaming_response
    with responses.create(model="m", input="", stream=True) as raw:
        assert sum(map(len, raw.iter_bytes())) > len(HUGE)
    attributes = captured.attributes()
    assert attributes["whystop.cause"] == "unknown"
    assert "could not read" in attributes["whystop.summary"]


def test_an_earlier_event_past_our_limit_keeps_the_servers_word(captured, server):
    server.will_send(sse(chunk('{"a": "'), chunk(HUGE), chunk('"}', "stop")))
    completions = client_of(server).chat.completions.with_streaming_response
    with completions.create(**ASK, stream=True, response_format={"type": "json_object"}) as raw:
        raw.read()
    assert [captured.attributes()[f"whystop.{name}"] for name in ("cause", "suspect")] == [
        "end_of_turn",
        False,
    ]


def test_a_whole_reply_past_our_limit(captured, server):
    server.will_send(whole(completion(HUGE)))
    with client_of(server).chat.completions.with_streaming_response.create(**ASK) as raw:
        assert json.loads(raw.read())["id"]
    assert captured.counts() == {"unknown": 1}


@pytest.mark.parametrize("leaves", [False, True])
def test_a_fault_in_reading_a_chunk_is_no_cut_and_no_cancellation(captured, server, monkeypatch, leaves):
    monkeypatch.setattr(chat.ChatReader, "feed", lambda *arguments: 1 / 0)
    server.will_send(sse(chunk("Hi.", "stop")))
    with client_of(server).chat.completions.create(**ASK, stream=True) as stream:
        next(stream) if leaves else list(stream)
    assert (captured.counts(), faults.counts) == ({"unknown": 1}, {"read": 1})
    faults.counts.clear()
