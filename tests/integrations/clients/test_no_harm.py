"""With whystop on and off, the server gets the same bytes and the application the same everything."""

import re
import warnings
import weakref

import anthropic
import openai
import pytest

from tests.support.apis import Api
from tests.support.captured import Captured
from tests.support.paths import PATHS, create, make_client, paths, raw_stream, stream
from tests.support.replies import body, events, script
from tests.support.scripted import DROP, HANG, Script, sse, whole


def described(value):
    """Its type, its attributes' names, and its content where that does not depend on the moment."""
    names = sorted(name for name in getattr(value, "__dict__", ()) if name != "_iterator")
    return (
        type(value),
        names,
        re.sub(r"0x[0-9a-f]+", "", repr(value)),
        type(getattr(value, "__cause__", None)),
    )


def experience(path, server, scripts, options=dict):
    server.received.clear()
    server.will_send(*scripts)

    async def use(resource):
        return [list(map(described, await path.attempt(resource, **options()))) for _ in scripts]

    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)  # these come when the collector happens to run
        got = path.run(use, server.url)
    return got, list(server.received), [(w.category, str(w.message), w.filename, w.lineno) for w in warned]


def assert_no_difference(path, server, scripts, options=dict):
    without = experience(path, server, scripts, options)
    captured = Captured().instrument()
    with_whystop = experience(path, server, scripts, options)
    for theirs, ours in zip(without, with_whystop, strict=True):
        assert ours == theirs
    assert len(captured.spans()) == len(scripts)
    return without


def odd_bodies(api):
    good = body(api)
    listed = {Api.RESPONSES: "output", Api.MESSAGES: "content"}.get(api, "choices")
    lists = (None, [], [None], [{}], [{"index": 0, "message": None, "delta": None}], "text")
    return [{}, {**good, "usage": None}, *({**good, listed: odd} for odd in lists)]


def plain_scripts(api):
    return [
        script(api, False),
        script(api, False, reason="limit"),
        script(api, False, reason="content_filter"),
        *map(whole, odd_bodies(api)),
        whole({"error": {"message": "No"}}),
        whole({"error": {"message": "No"}}, 400),
        Script([b"<html>"], content_type="text/html"),
        Script([b'{"id": ']),
        Script([b'{"id": ', DROP]),
    ]


def streamed_scripts(api):
    chunks = events(api)
    if api in (Api.CHAT, Api.COMPLETIONS):
        odd = [
            {**chunks[0], "choices": odd} for odd in (None, [], [None], [{}], [{"index": 0, "delta": None}])
        ]
    else:
        odd = [{"type": chunk["type"]} for chunk in chunks[1:4]] + [{**chunks[3], "delta": None}]
    return [
        script(api, True),
        script(api, True, reason="limit"),
        *(sse(*chunks[:3], each, *chunks[3:]) for each in odd),
        *(sse(*chunks[:length], DROP) for length in range(len(chunks) + 1)),
        sse(*chunks[:3], done=False),
        sse(*chunks[:3], b'data: {"id": ', done=False),
        sse(*chunks[:3], b"event: message_delta\ndata: {]\n\n"),
        sse(*chunks[:3], {"type": "error", "error": {"message": "No"}}),
        whole({"error": {"message": "No"}}, 400),
    ]


@pytest.mark.parametrize("path", PATHS, ids=str)
def test_any_reply(server, path):
    assert_no_difference(
        path, server, streamed_scripts(path.api) if path.streamed else plain_scripts(path.api)
    )


@pytest.mark.parametrize("path", paths(create, stream), ids=str)
def test_sentinels(server, path):
    library = anthropic if path.api is Api.MESSAGES else openai
    stop = {Api.MESSAGES: "stop_sequences", Api.RESPONSES: "tools"}.get(path.api, "stop")
    omit = getattr(library, "omit", library.NOT_GIVEN)
    options = {stop: library.NOT_GIVEN, "metadata" if path.api is Api.MESSAGES else "temperature": omit}
    _, received, _ = assert_no_difference(path, server, [script(path.api, path.streamed)], lambda: options)
    assert stop.encode() not in received[0].body


@pytest.mark.parametrize(
    "path", paths(create, stream, api=Api.CHAT) + paths(create, api=Api.MESSAGES), ids=str
)
def test_a_generator_of_messages_is_left_to_the_client(server, path):
    def options():
        return {"messages": ({"role": "user", "content": text} for text in ("one", "two"))}

    _, received, _ = assert_no_difference(path, server, [script(path.api, path.streamed)], options)
    assert b'"two"' in received[0].body


@pytest.mark.parametrize("path", [path for path in paths(stream, raw_stream) if not path.is_async], ids=str)
def test_a_dropped_stream_is_closed_and_freed_as_soon(server, path):
    server.default = sse(events(path.api)[0], HANG)

    async def use(resource):
        if path.way is stream:
            chunks = resource.create(**path.ask(), stream=True)
        else:
            chunks = resource.with_raw_response.create(**path.ask(), stream=True).parse()
        next(chunks)
        references = [weakref.ref(chunks), weakref.ref(chunks.response)]
        del chunks
        return [reference() is None for reference in references], getattr(references[1](), "is_closed", True)

    without = path.run(use, server.url)
    Captured().instrument()
    assert path.run(use, server.url) == without


def test_calls_that_generate_no_text_pass_through(captured, server):
    client, claude = make_client("OpenAI", server.url), make_client("Anthropic", server.url)
    server.default = whole({"data": [{"embedding": [0.5], "index": 0}], "input_tokens": 3})
    assert client.embeddings.create(model="m", input="Hi").data[0].embedding == [0.5]
    client.models.list()
    client.moderations.create(input="Hi")
    client.get("/chat/completions", cast_to=object)
    claude.post("/v1/messages/count_tokens", cast_to=object, body={"model": "m"})
    assert len(server.received) == 5
    assert captured.spans() == []
    assert captured.counts() == {}
