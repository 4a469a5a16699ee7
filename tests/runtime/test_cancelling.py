"""`whystop.cancel` on each kind of stream. test_tasks.py has it on tasks."""

import asyncio
import contextlib
import enum
import inspect
import threading

import anthropic
import openai
import pytest

import whystop
from tests.support.cancelling import ASK, client_of, run_with_chat, sources, stalls, two_chunks_then
from tests.support.captured import Captured
from tests.support.scripted import HANG, chunk, sse
from whystop.guards.cancel import CancelCriteria
from whystop.model import Interruption
from whystop.model.vocabulary import Cause
from whystop.runtime.cancelling import close_stream

# Each gives a stream, or a context manager that does.
OPENERS = {
    "stream": lambda client: client.chat.completions.create(**ASK, stream=True),
    "helper": lambda client: client.chat.completions.stream(**ASK),
    "raw": lambda client: client.chat.completions.with_raw_response.create(**ASK, stream=True),
    "streaming": lambda client: client.chat.completions.with_streaming_response.create(**ASK, stream=True),
    "responses helper": lambda client: client.responses.stream(model="m", input="Hi"),
    "anthropic stream": lambda client: client.messages.create(**ASK, stream=True),
    "anthropic helper": lambda client: client.messages.stream(**ASK),
}


@pytest.fixture(autouse=True)
def _stalling(server):
    server.default = stalls


@pytest.fixture(params=["on", "off"])
def expect(request):
    """Checks what was recorded, and that nothing was when whystop is off."""
    captured = Captured()
    if request.param == "on":
        captured.instrument()

    def check(source):
        if request.param == "on":
            assert sources(captured) == {source: 1}
        else:
            assert captured.spans() == []

    return check


def http_response(target):
    return next(
        getattr(target, name) for name in ("response", "http_response", "_response") if hasattr(target, name)
    )


@pytest.mark.parametrize("kind", OPENERS)
def test_sync(expect, server, kind):
    server.default = sse(HANG)
    with contextlib.ExitStack() as stack:
        client = client_of(server, anthropic.Anthropic if "anthropic" in kind else openai.OpenAI)
        target = OPENERS[kind](stack.enter_context(client))
        if hasattr(target, "__enter__"):
            target = stack.enter_context(target)
        whystop.cancel(target, source="stop_button")
        assert http_response(target).is_closed
        whystop.cancel(target, source="again")
    expect("stop_button")


@pytest.mark.parametrize("kind", OPENERS)
def test_async(expect, server, kind):
    server.default = sse(HANG)

    async def main():
        async with contextlib.AsyncExitStack() as stack:
            client = client_of(
                server, anthropic.AsyncAnthropic if "anthropic" in kind else openai.AsyncOpenAI
            )
            target = OPENERS[kind](await stack.enter_async_context(client))
            target = await (target if inspect.isawaitable(target) else stack.enter_async_context(target))
            await whystop.cancel(target, source="stop_button")
            assert http_response(target).is_closed
            await whystop.cancel(target, source="again")

    asyncio.run(main())
    expect("stop_button")


def test_an_async_stream_is_closed_without_an_await(expect, server):
    async def use(chat):
        stream = await chat.create(**ASK, stream=True)
        asyncio.get_running_loop().call_soon(lambda: whystop.cancel(stream, source="stop_button"))
        with contextlib.suppress(openai.APIConnectionError):
            [_ async for _ in stream]
        assert stream.response.is_closed

    run_with_chat(server, use)
    expect("stop_button")


def test_a_thread_that_waits_for_a_chunk_is_woken(expect, server):
    with client_of(server) as client:
        stream = client.chat.completions.create(**ASK, stream=True)
        next(stream), next(stream)
        threading.Timer(0.1, whystop.cancel, [stream], {"source": "stop_button"}).start()
        with pytest.raises(openai.APIConnectionError):
            next(stream)
    expect("stop_button")


@pytest.mark.parametrize("closes", [True, False])
def test_a_generator_that_hides_the_stream(expect, server, closes):
    def words(stream):
        with stream if closes else contextlib.nullcontext():
            yield from stream

    with client_of(server) as client:
        generator = words(client.chat.completions.create(**ASK, stream=True))
        next(generator)
        whystop.cancel(generator, source="stop_button")
        assert list(generator) == []
    expect("stop_button")


def test_an_async_generator_that_hides_the_stream(expect, server):
    async def use(chat):
        async def words():
            async with await chat.create(**ASK, stream=True) as stream:
                async for piece in stream:
                    yield piece

        generator = words()
        await anext(generator)
        await whystop.cancel(generator, source="stop_button")

    run_with_chat(server, use)
    expect("stop_button")


def test_a_task_from_another_thread_with_an_enum(expect, server):
    class Who(str, enum.Enum):
        OPERATOR = "operator"

    async def use(chat):
        task = asyncio.create_task(chat.create(**ASK))
        while not server.received:
            await asyncio.sleep(0.01)
        await (await asyncio.to_thread(whystop.cancel, task, source=Who.OPERATOR))
        assert task.cancelled()

    run_with_chat(server, use)
    expect("operator")


def test_after_the_finish_reason_it_is_no_cancellation(captured, server):
    server.will_send(two_chunks_then(chunk(".", "stop"), HANG))
    with client_of(server) as client:
        stream = client.chat.completions.create(**ASK, stream=True)
        next(stream), next(stream), next(stream)
        whystop.cancel(stream, source="stop_button")
    assert captured.counts() == {"end_of_turn": 1}


def test_the_criterion_that_cancels_generate():
    criteria = CancelCriteria()
    whystop.cancel(criteria, source="stop_button")
    assert criteria.whystop_source == "stop_button"


def test_a_guard_gives_its_own_cause(captured, server):
    with client_of(server) as client:
        close_stream(client.chat.completions.create(**ASK, stream=True), Interruption(Cause.REPETITION))
    assert captured.counts() == {"repetition": 1}


@pytest.mark.parametrize(
    ("target", "source", "message"),
    [(iter([]), "x", "not list_iterator"), (None, "x", "not NoneType"), (None, "", "takes a name")],
)
def test_misuse(target, source, message):
    with pytest.raises(TypeError, match=message):
        whystop.cancel(target, source=source)
