"""One ending for each generation that is posted with an HTTP library, however it is read or left."""

import asyncio
import gc
import gzip

import aiohttp
import httpx
import pytest
import requests

import whystop
from tests.integrations.http.posts import ending, post, unfinished
from tests.support.http_ways import BY_NAME, IN_PIECES, ONE_OF_EACH, WAYS
from tests.support.native import CHAT, CUT_AT_THE_LIMIT, GEMINI, OLLAMA, WIRES, facts, root
from tests.support.programs import free_port
from tests.support.scripted import DROP, HANG, Script, chunk, sse, whole

every_way = pytest.mark.parametrize("way", WAYS, ids=str)
in_pieces = pytest.mark.parametrize("way", IN_PIECES, ids=str)
one_of_each = pytest.mark.parametrize("way", ONE_OF_EACH, ids=str)


@one_of_each
@pytest.mark.parametrize("stream", [False, True])
def test_every_format(captured, server, way, stream):
    for wire in WIRES:
        post(way, server, wire.script(stream), wire, stream)
        span = captured.spans()[-1]
        assert facts(span) == CUT_AT_THE_LIMIT, wire
        assert span.attributes["gen_ai.provider.name"] == wire.provider
        assert span.attributes["gen_ai.request.model"] == "asked-model"
        assert (span.attributes["server.address"], span.attributes["server.port"]) == server.server_address
    assert captured.counts() == {"max_tokens": len(WIRES)}


@every_way
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("compressed", [False, True])
def test_every_way_to_read(captured, server, way, stream, compressed):
    script = GEMINI.script(stream)
    if compressed:
        script.steps, script.headers = [gzip.compress(b"".join(script.steps))], {"Content-Encoding": "gzip"}
    post(way, server, script, GEMINI, stream)
    assert facts(captured.span()) == CUT_AT_THE_LIMIT


@every_way
@pytest.mark.parametrize("then", [[], [DROP]], ids=["clean", "dropped"])
def test_stream_that_ends_early(captured, server, way, then):
    post(way, server, unfinished(then))
    assert ending(captured) == ("stream_cut", None)


@every_way
def test_timeout_in_mid_reply(captured, server, way):
    post(way, server, unfinished([HANG]), timeout=0.05)
    assert ending(captured) == ("cancelled", "client_timeout")


@one_of_each
def test_timeout_before_the_reply(captured, server, way):
    post(way, server, Script([], before_headers=HANG), timeout=0.05)
    assert ending(captured) == ("cancelled", "client_timeout")


@one_of_each
def test_refused_connection_is_no_timeout(captured, way):
    way.run(f"http://127.0.0.1:{free_port()}/api/chat", OLLAMA.ask())
    assert ending(captured) == ("error", None)


@in_pieces
@pytest.mark.parametrize(("error", "source"), [(None, "consumer_closed"), (KeyError, "consumer_error")])
def test_left_early(captured, server, way, error, source):
    kept = []

    async def leave(response, pieces):
        kept.append(pieces)
        await anext(pieces)
        if error:
            raise error

    post(way, server, unfinished([HANG]), use=leave)
    assert ending(captured) == ("cancelled", source)


@one_of_each
def test_cancelled_by_name(captured, server, way):
    async def cancel(response, pieces):
        await anext(pieces)
        await whystop.cancel(response, source="breaker")

    post(way, server, unfinished([HANG]), use=cancel)
    assert ending(captured) == ("cancelled", "breaker")


@pytest.mark.parametrize("name", ["httpx-async-lines", "httpx-async-post", "aiohttp-lines", "aiohttp-read"])
@pytest.mark.parametrize("answered", [False, True])
def test_deadline(captured, server, name, answered):
    server.will_send(unfinished([HANG]) if answered else Script([], before_headers=HANG))
    way = BY_NAME[name]

    async def read():
        async with way.post(root(server) + "/api/chat", OLLAMA.ask(True), 60) as response:
            async for _ in way.pieces(response):
                pass

    with pytest.raises(asyncio.TimeoutError):
        asyncio.run(asyncio.wait_for(read(), 0.2))
    assert ending(captured) == ("cancelled", "deadline")


def test_dropped_response_is_abandoned_and_freed_at_once(captured, server):
    server.will_send(unfinished([HANG]))
    gc.disable()
    try:
        response = requests.post(root(server) + "/api/chat", json=OLLAMA.ask(True), stream=True)
        response.raw.read(5)
        del response
        assert ending(captured) == ("cancelled", "abandoned")
    finally:
        gc.enable()


@every_way
def test_error_status_is_read_for_its_cause(captured, server, way):
    post(way, server, whole({"error": {"message": "The prompt is too long"}}, 400))
    assert ending(captured) == ("prompt_too_long", None)


@one_of_each
def test_error_status_stands_though_its_body_is_never_read(captured, server, way):
    async def give_up(response, pieces):
        response.raise_for_status()

    post(way, server, whole({"error": "busy"}, 503), use=give_up)
    assert ending(captured) == ("error", None)
    assert captured.attributes()["error.type"] == "503"


def test_libraries_that_raise_on_the_status_themselves(captured, server):
    server.default, url = whole({}, 429), root(server) + "/api/chat"

    async def with_aiohttp():
        async with aiohttp.ClientSession(raise_for_status=True) as session:
            await session.post(url, json=OLLAMA.ask())

    with pytest.raises(aiohttp.ClientResponseError):
        asyncio.run(with_aiohttp())
    hooks = {"response": [httpx.Response.raise_for_status]}
    with pytest.raises(httpx.HTTPStatusError), httpx.Client(verify=False, event_hooks=hooks) as client:
        client.post(url, json=OLLAMA.ask())
    assert [span.attributes["error.type"] for span in captured.spans()] == ["429", "429"]


@pytest.mark.parametrize("name", ["requests-post", "aiohttp-read"])
def test_redirect_that_is_followed_is_one_call(captured, server, name):
    server.will_send(whole({}, 307, headers={"Location": "/moved/api/chat"}))
    post(BY_NAME[name], server, OLLAMA.script(False), stream=False)
    assert ending(captured) == ("max_tokens", None)


@pytest.mark.parametrize(("encoding", "cause"), [("gzip", "max_tokens"), ("unheard-of", "unknown")])
def test_body_that_the_application_does_not_decompress_is_not_cut(captured, server, encoding, cause):
    body = gzip.compress(b"".join(OLLAMA.script(True).steps))
    server.will_send(Script([body], headers={"Content-Encoding": encoding}))
    requests.post(root(server) + "/api/chat", json=OLLAMA.ask(True), stream=True).raw.read()
    assert ending(captured) == (cause, None)


@one_of_each
def test_done_with_no_reason_is_no_cut(captured, server, way):
    post(way, server, sse(chunk("It was")), CHAT)
    assert ending(captured) == ("unknown", None)


@pytest.mark.parametrize(
    "reply", [whole({"model": "m", "answer": "Hi"}), Script([b"Hi"])], ids=["JSON", "text"]
)
def test_another_services_api_chat_is_not_a_cut_stream(captured, server, reply):
    server.will_send(reply)
    requests.post(root(server) + "/api/chat", json={"model": "m", "messages": [{"content": "Hi"}]})
    assert ending(captured) == ("unknown", None)
