import asyncio
import inspect
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

import whystop
from tests.support.chat import ask, ask_and_be_cut
from tests.support.scripted import chunk, sse
from whystop.context.workloads import current


def name():
    return current.get().name


def test_nests_and_restores(captured, server):
    with whystop.workload("outer"):
        with pytest.raises(KeyError), whystop.workload("inner"):  # noqa: PT012
            ask(server)
            raise KeyError
        ask(server)
    ask(server)
    assert [span.attributes["whystop.workload"] for span in captured.spans()] == ["inner", "outer", "default"]


def test_expected_truncation_is_complete_and_has_no_finding(captured, server):
    with whystop.workload("titles", expect_truncation=True):
        ask(server, sse(chunk("A title that", "length")), stream=True, max_tokens=64)
    ask_and_be_cut(server)
    expected = captured.spans()[0].attributes
    assert (expected["whystop.cause"], expected["whystop.suspect"]) == ("max_tokens", False)
    assert "whystop.summary" not in expected
    assert captured.counts("whystop.outcome") == {"complete": 1, "truncated": 1}


def test_a_stream_keeps_the_workload_it_was_opened_in(captured, server):
    server.will_send(sse(chunk("Hi.", "stop")))
    client = openai.OpenAI(base_url=server.url, api_key="key")
    with whystop.workload("chat"):
        stream = client.chat.completions.create(model="m", messages=[], stream=True)
    list(stream)
    assert captured.counts("whystop.workload") == {"chat": 1}


def test_threads_keep_their_own_even_with_one_shared_instance():
    shared, together = whystop.workload("shared"), threading.Barrier(8)

    def work(own):
        with whystop.workload(own):
            with shared:
                together.wait()
                inside = name()
            together.wait()
            return inside, name()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, "abcdefgh")) == [("shared", own) for own in "abcdefgh"]


def test_tasks_keep_their_own_and_pass_it_on():
    async def work(own):
        with whystop.workload(own):
            await asyncio.sleep(0)
            return name(), await asyncio.to_thread(name)

    async def main():
        return await asyncio.gather(work("a"), work("b"))

    assert asyncio.run(main()) == [("a", "a"), ("b", "b")]


def test_decorates_functions_and_coroutines():
    @whystop.workload("plain")
    def plain(suffix):
        """Kept."""
        return name() + suffix

    @whystop.workload("coroutine")
    async def coroutine():
        await asyncio.sleep(0)
        return name()

    assert (plain("!"), asyncio.run(coroutine()), name()) == ("plain!", "coroutine", "default")
    assert (plain.__doc__, str(inspect.signature(plain))) == ("Kept.", "(suffix)")
    assert inspect.iscoroutinefunction(coroutine)


def test_a_decorated_generator_does_not_leak_to_its_consumer():
    closed_in = []

    @whystop.workload("steps")
    def steps():
        try:
            sent = yield name()
            with whystop.workload(sent):
                yield name()
                yield name()
        finally:
            closed_in.append(name())

    running = steps()
    seen = [next(running), name(), running.send("sent"), name(), next(running)]
    running.close()
    assert (seen, closed_in) == (["steps", "default", "sent", "default", "sent"], ["steps"])


def test_a_decorated_async_generator_does_not_leak_to_its_consumer():
    closed_in = []

    @whystop.workload("steps")
    async def steps():
        try:
            while True:
                await asyncio.sleep(0)
                yield name()
        finally:
            closed_in.append(name())

    async def main():
        running = steps()
        seen = [await anext(running), name(), await anext(running)]
        await running.aclose()
        return seen

    assert (asyncio.run(main()), closed_in) == (["steps", "default", "steps"], ["steps"])


def test_the_decorator_without_a_name_is_refused():
    with pytest.raises(TypeError, match="takes a name"):
        whystop.workload(name)
