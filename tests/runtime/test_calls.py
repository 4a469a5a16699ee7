"""whystop's limits, and the application's odd moves, are never the call's failure."""

import asyncio
import threading

import pytest

from tests.support.cancelling import ASK, client_of, run_with_chat, two_chunks_then
from tests.support.captured import Captured, eventually
from tests.support.chat import ask_and_be_cut
from tests.support.scripted import chunk
from whystop.runtime import open_streams


def test_a_second_thread_is_turned_away(captured, server):
    more = threading.Event()
    server.will_send(two_chunks_then(more, chunk(".", "stop")))
    stream = client_of(server).chat.completions.create(**ASK, stream=True)
    next(stream), next(stream)
    reader = threading.Thread(target=list, args=(stream,))
    reader.start()
    eventually(lambda: stream._iterator.gi_running)
    with pytest.raises(ValueError, match="already executing"):
        next(stream)
    assert [watch.reading for watch in open_streams.all_open()] == [True]
    more.set()
    reader.join()
    assert captured.counts() == {"end_of_turn": 1}


def test_a_second_task_is_turned_away(captured, server):
    more = threading.Event()
    server.will_send(two_chunks_then(more, chunk(".", "stop")))

    async def use(chat):
        stream = await chat.create(**ASK, stream=True)
        await anext(stream), await anext(stream)
        first = asyncio.ensure_future(anext(stream))
        await asyncio.sleep(0)
        with pytest.raises(RuntimeError, match="already running"):
            await anext(stream)
        more.set()
        await first
        assert [each async for each in stream] == []

    run_with_chat(server, use)
    assert captured.counts() == {"end_of_turn": 1}


def test_a_provider_is_held_only_to_the_apis_contract(server):
    class Odd:
        __hash__ = None

        def __init__(self, provider):
            self._provider = provider

        def __eq__(self, other):
            raise AssertionError

        def __bool__(self):
            return False

        def __getattr__(self, name):
            if name not in ("get_tracer", "get_meter", "get_logger"):
                raise AttributeError(name)
            return getattr(self._provider, name)

    captured = Captured()
    for name in ("tracer_provider", "meter_provider", "logger_provider"):
        setattr(captured, name, Odd(getattr(captured, name)))
    captured.instrument()
    ask_and_be_cut(server)
    assert (len(captured.spans()), captured.counts(), len(captured.logs())) == (1, {"max_tokens": 1}, 1)
