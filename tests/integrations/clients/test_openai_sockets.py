"""Responses and Realtime over a real websocket, through the real client."""

import pytest

from tests.support.apis import Api
from tests.support.replies import events
from tests.support.websocket_talk import talk

ASK = {"type": "response.create", "model": "m", "input": "Hi", "max_output_tokens": 99}
SHORT = {**ASK, "max_output_tokens": 3}
WHOLE, CUT = events(Api.RESPONSES), events(Api.RESPONSES, reason="limit")
REFUSED = [{"type": "error", "status": 400, "error": {"code": "context_length_exceeded"}}]

both_ways = pytest.mark.parametrize("is_async", [False, True])


def endings(captured):
    names = ("whystop.cause", "whystop.cancellation.source")
    return [" ".join(filter(None, map(span.attributes.get, names))) for span in captured.spans()]


@both_ways
def test_each_response_of_a_connection(captured, is_async):
    talk(is_async, "responses", [ASK, SHORT, ASK, ASK], [*WHOLE, *CUT, *REFUSED, *WHOLE[:3]])
    assert endings(captured) == ["end_of_turn", "max_tokens", "prompt_too_long", "cancelled consumer_closed"]
    assert captured.spans()[1].attributes["server.address"] == "127.0.0.1"


@both_ways
def test_a_connection_that_drops_in_mid_reply(captured, is_async):
    talk(is_async, "responses", [ASK], WHOLE[:3], drop=True)
    assert endings(captured) == ["stream_cut"]


def test_an_error_about_another_event_leaves_the_response_whole(captured):
    talk(False, "responses", [ASK], [*WHOLE[:3], *REFUSED, *WHOLE[3:]])
    talk(False, "responses", [ASK], [*WHOLE[:3], {"type": "error", "status": 500, "error": {}}])
    assert endings(captured) == ["end_of_turn", "error"]


def test_lanes_that_interleave(captured):
    first, second = (
        [{**event, "stream_id": lane} for event in own] for lane, own in (("a", WHOLE), ("b", CUT))
    )
    talk(
        False,
        "responses",
        [{**ASK, "stream_id": "a"}, {**SHORT, "stream_id": "b"}],
        [*first[:2], *second, *first[2:]],
    )
    assert endings(captured) == ["max_tokens", "end_of_turn"]


def spoken(name, status, *between, **details):
    response = {"id": name, "max_output_tokens": 40, "status": "in_progress"}
    last = {
        **response,
        "status": status,
        "status_details": details,
        "usage": {"output_tokens": 40 if "max" in name else 9},
    }
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_audio.delta", "response_id": name, "delta": "AAAA"},
        {"type": "response.output_audio_transcript.delta", "response_id": name, "delta": "Hello there."},
        *between,
        {"type": "response.done", "response": last},
    ]


@both_ways
def test_realtime(captured, is_async):
    script = [
        {"type": "session.created", "session": {"model": "voice"}},
        *spoken("whole", "completed", {"type": "error", "error": {"code": "of_another_event"}}),
        *spoken("interrupted", "cancelled", reason="turn_detected"),
        *spoken(
            "talked over",
            "cancelled",
            {"type": "input_audio_buffer.speech_started"},
            reason="client_cancelled",
        ),
        *spoken("cancelled", "cancelled", reason="client_cancelled"),
        *spoken("max", "incomplete", reason="max_output_tokens"),
        *spoken("failed", "failed", error={"type": "server_error"}),
        *spoken("dropped", "")[:2],
    ]
    talk(is_async, "realtime", [], script, drop=True)
    sound, suspect = (
        ["end_of_turn", "paused", "paused"],
        ["cancelled consumer_closed", "max_tokens", "error", "stream_cut"],
    )
    assert endings(captured) == sound + suspect
    assert [span.attributes["whystop.suspect"] for span in captured.spans()] == [False] * 3 + [True] * 4
    assert captured.spans()[0].name == "chat voice"
