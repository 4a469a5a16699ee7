import asyncio

import anthropic
import openai
import pytest

from tests.support.apis import Api
from tests.support.models import FRANCE
from tests.support.real_server import MODEL, real_server_url
from tests.support.repetitive import HEALTHY, trips_stream_guard
from tests.support.replies import events
from tests.support.scripted import HANG, chunk, sse
from tests.support.texts import ORDINARY, prose
from whystop.guards import guard_stream

LOOP = ["Well. ", *["I am not sure", " that this is so. "] * 40]
CHAT = {"model": "local", "messages": []}
MESSAGES = {**CHAT, "max_tokens": 999}
RESPONSES = {"model": "local", "input": "Hi"}
WAYS = {
    "chat": (Api.CHAT, lambda client: client.chat.completions.create(**CHAT, stream=True)),
    "chat helper": (Api.CHAT, lambda client: client.chat.completions.stream(**CHAT)),
    "completions": (Api.COMPLETIONS, lambda c: c.completions.create(model="local", prompt="", stream=True)),
    "responses": (Api.RESPONSES, lambda client: client.responses.create(**RESPONSES, stream=True)),
    "responses helper": (Api.RESPONSES, lambda client: client.responses.stream(**RESPONSES)),
    "messages": (Api.MESSAGES, lambda client: client.messages.create(**MESSAGES, stream=True)),
    "messages helper": (Api.MESSAGES, lambda client: client.messages.stream(**MESSAGES)),
}


def client_for(server, api=Api.CHAT, prefix=""):
    if api is Api.MESSAGES:
        return getattr(anthropic, prefix + "Anthropic")(base_url=server.url.removesuffix("/v1"), api_key="k")
    return getattr(openai, prefix + "OpenAI")(base_url=server.url, api_key="k")


def endless(api, pieces):
    """The server never ends this reply, so a test ends only if the guard closes it."""
    return sse(*events(api, pieces)[:-3], HANG)


def read(server, script, stop_in_guard=None, **request):
    server.will_send(script)
    stream = client_for(server).chat.completions.create(**CHAT, stream=True, **request)
    guarded = guard_stream(stream, stop=stop_in_guard)
    text = "".join(choice.delta.content or "" for each in guarded for choice in each.choices)
    assert guarded.response.is_closed
    return text, guarded.tripped


@pytest.mark.parametrize("way", WAYS)
def test_loop_is_closed(server, captured, way):
    api, call = WAYS[way]
    server.will_send(endless(api, LOOP))
    with call(client_for(server, api)) as stream:
        guarded = guard_stream(stream)
        assert list(guarded)
        assert (guarded.tripped, list(guarded), captured.counts()) == (
            "repetition_loop",
            [],
            {"repetition": 1},
        )
    assert captured.attributes()["whystop.finding.repetition_loop"]


@pytest.mark.parametrize("way", WAYS)
def test_async_loop_is_closed(server, captured, way):
    api, call = WAYS[way]

    async def main():
        opening = call(client_for(server, api, "Async"))
        async with opening if "helper" in way else await opening as stream:
            guarded = guard_stream(stream)
            assert [each async for each in guarded]
            assert (guarded.tripped, captured.counts()) == ("repetition_loop", {"repetition": 1})

    server.will_send(endless(api, LOOP))
    asyncio.run(main())


def test_works_with_whystop_off_and_soon(server):
    text, tripped = read(server, endless(Api.CHAT, LOOP))
    assert tripped == "repetition_loop"
    assert 300 < len(text) < 400


@pytest.mark.parametrize(
    "delta",
    [
        {"reasoning_content": "请稍等"},
        {"tool_calls": [{"index": 0, "function": {"arguments": "\n"}}]},
    ],
)
def test_loop_in_reasoning_or_arguments(server, delta):
    repeated = chunk(choices=[{"index": 0, "delta": delta}])
    assert read(server, sse(*[repeated] * 100, HANG)) == ("", "repetition_loop")


def test_stream_that_runs_past_its_own_stop(server, captured):
    pieces = ["好的。用", "户", "：", "你好", "吗", "？", "", ""]
    assert read(server, endless(Api.CHAT, pieces), stop=["用户："]) == ("好的。用户：你好", "stop_missed")
    attributes = captured.attributes()
    assert (attributes["whystop.cause"], attributes["whystop.cancellation.source"]) == (
        "cancelled",
        "stop_guard",
    )
    assert attributes["whystop.finding.stop_missed"]


def test_stop_that_the_server_was_never_sent(server):
    script = endless(Api.CHAT, ["Paris.", "\nEND", " Next", " one", "", ""])
    assert read(server, script, stop_in_guard="END") == ("Paris.\nEND Next", "stop_missed")


def test_real_server_is_left_soon_after_the_stop():
    client = openai.OpenAI(base_url=real_server_url(), api_key="k")
    question = {"messages": [{"role": "user", "content": FRANCE}], "temperature": 0, "max_tokens": 12}
    guarded = guard_stream(
        client.chat.completions.create(model=MODEL, stream=True, **question), stop="capital"
    )
    text = "".join(each.choices[0].delta.content or "" for each in guarded)
    assert (text.strip(), guarded.tripped) == ("The capital of", "stop_missed")


def test_stop_that_is_left_at_the_end_is_read_to_the_usage(server, captured):
    assert read(server, sse(*events(Api.CHAT, ["Paris.", "END", "\n"])), stop="END") == ("Paris.END\n", None)
    assert captured.attributes()["gen_ai.usage.output_tokens"] == 3


def test_ordinary_text_passes_whole(server):
    text = "\n\n".join(ORDINARY.values())
    pieces = [text[at : at + 16] for at in range(0, len(text), 16)]
    assert read(server, sse(*events(Api.CHAT, pieces))) == (text, None)


def test_rows_that_are_alike_pass_whole(server):
    text = HEALTHY["CSV: users, 100"]
    assert read(server, sse(*events(Api.CHAT, text.splitlines(keepends=True)))) == (text, None)


def test_one_empty_call_without_end(server):
    calls = [{"index": n, "id": f"c{n}", "function": {"name": "now", "arguments": "{}"}} for n in range(99)]
    chunks = [chunk(choices=[{"index": 0, "delta": {"tool_calls": [call]}}]) for call in calls]
    assert read(server, sse(*chunks, HANG)) == ("", "repetition_loop")


def test_stays_open_while_another_choice_does_well(server):
    looping = [chunk(piece) for piece in LOOP]
    other = [chunk(prose(40), index=1), chunk(".", "stop", index=1)]
    text, tripped = read(server, sse(*looping, *other, *looping, HANG), n=2)
    assert (text, tripped) == ("".join(LOOP) + prose(40) + ".", "repetition_loop")


def test_as_a_context_manager_it_closes_the_stream(server):
    server.will_send(endless(Api.CHAT, LOOP))
    with guard_stream(WAYS["chat"][1](client_for(server))) as guarded:
        next(guarded)
    assert (guarded.response.is_closed, guarded.tripped) == (True, None)


def test_what_cannot_be_guarded_is_refused():
    with pytest.raises(TypeError, match="open stream"):
        guard_stream(None)
    with pytest.raises(TypeError, match="not its text"):
        next(guard_stream(["Hello"]))
    with pytest.raises(TypeError, match="list of strings"):
        guard_stream([], stop=[1])


def test_healthy_repetition_is_never_ended():
    assert [name for name, text in HEALTHY.items() if trips_stream_guard(text)] == []
