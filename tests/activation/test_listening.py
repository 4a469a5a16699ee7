import asyncio
import inspect
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

import whystop
from tests.support.chat import ask, ask_and_be_cut
from tests.support.pages import example
from tests.support.scripted import HANG, chunk, completion, sse, whole


def causes(endings):
    return [ending.cause for ending in endings]


def test_capture_turns_whystop_on_and_nests(server):
    with whystop.capture() as outer:
        ask(server)
        with whystop.capture() as inner:
            ask_and_be_cut(server)
    ask(server)
    assert (causes(outer), causes(inner)) == (["end_of_turn", "max_tokens"], ["max_tokens"])
    assert inner[0].outcome == "truncated"
    assert inner[0].trace_id is None


def test_a_live_ending_says_whose_it_is(captured, server):
    client = openai.OpenAI(base_url=server.url, api_key="key")
    with whystop.workload("chat"), whystop.capture() as endings:
        client.chat.completions.create(model="m", messages=[])
        line = inspect.currentframe().f_lineno - 1
    (ending,), span = endings, captured.span()
    assert (ending.model, ending.workload, ending.call_site) == ("m", "chat", f"{__file__}:{line}")
    assert (ending.origin, int(ending.trace_id, 16)) == (
        span.attributes["whystop.origin"],
        span.context.trace_id,
    )


def test_each_block_has_its_own_tasks_and_jobs_alone(server):
    async def block(model, pool):
        client = openai.AsyncOpenAI(base_url=server.url, api_key="key")
        with whystop.capture() as endings:
            await asyncio.create_task(client.chat.completions.create(model=model, messages=[]))
            await asyncio.wrap_future(pool.submit(ask, server, model=model))
        return [ending.model for ending in endings]

    async def main():
        with ThreadPoolExecutor(1) as pool:
            return await asyncio.gather(block("a", pool), block("b", pool))

    assert asyncio.run(main()) == [["a", "a"], ["b", "b"]]


def test_a_dropped_stream_is_there_when_the_block_ends(server):
    server.will_send(sse(chunk("One"), HANG))
    client = openai.OpenAI(base_url=server.url, api_key="key")
    with whystop.capture() as endings:
        for _ in client.chat.completions.create(model="m", messages=[], stream=True):
            break
    assert causes(endings) == ["cancelled"]


def test_a_failure_passes_through_and_is_captured(server):
    with pytest.raises(openai.InternalServerError), whystop.capture() as endings:
        ask(server, whole({}, 500))
    assert causes(endings) == ["error"]


def test_when_whystop_is_kept_off_it_says_so(server, monkeypatch, caplog):
    monkeypatch.setenv("WHYSTOP_ENABLED", "0")
    with whystop.capture() as endings:
        ask(server)
    assert endings == []
    assert "no ending will be seen" in caplog.text


def test_callbacks_hear_every_thread_and_harm_nothing(server, caplog):
    def fail(ending):
        ask(server)  # which must not call it again
        raise KeyError("a secret")

    heard = []
    removers = [whystop.on_ending(fail), whystop.on_ending(heard.append)]
    assert ask_and_be_cut(server).choices[0].message.content == "It was a"
    thread = threading.Thread(target=ask, args=(server,))
    thread.start()
    thread.join()
    for remove in removers * 2:
        remove()
    ask(server)
    assert causes(heard) == ["max_tokens", "end_of_turn"]
    assert caplog.text.count("raised KeyError") == 1
    assert "a secret" not in caplog.text


def test_a_coroutine_function_is_refused():
    with pytest.raises(TypeError, match="plain function"):
        whystop.on_ending(asyncio.sleep)


def test_the_docs_retry(server):
    server.will_send(whole(completion("It was a", "length", 500)), whole(completion("It was a day.")))
    client = openai.OpenAI(base_url=server.url, api_key="key")
    names = {"whystop": whystop, "client": client, "model": "m", "messages": []}
    exec(example("in-code.md", "Act on an ending"), names)
    assert (names["limit"], names["reply"].choices[0].message.content) == (2000, "It was a day.")


def test_the_docs_callback(server, capsys):
    names = {"whystop": whystop}
    exec(example("in-code.md", "Hear of every ending"), names)
    ask(server), ask_and_be_cut(server)
    names["remove"]()
    assert capsys.readouterr().out.count("test_the_docs_callback: truncated at ") == 1
