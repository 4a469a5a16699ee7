"""asyncio and anyio: each canceller, against each place where its cancellation can land."""

import asyncio
import contextlib
import sys
from functools import partial

import anyio
import openai
import pytest
import uvloop
from opentelemetry.trace import StatusCode

import whystop
from tests.support.cancelling import (
    ASK,
    SOURCE,
    client_of,
    connect,
    run_with_chat,
    sources,
    stalls,
    two_chunks_then,
)
from tests.support.captured import Captured
from tests.support.scripted import chunk

if sys.version_info < (3, 11):
    from exceptiongroup import ExceptionGroup

SOON, NEVER = 0.05, 600
since_3_11 = pytest.mark.skipif(sys.version_info < (3, 11), reason="asyncio.timeout and TaskGroup")


@pytest.fixture(autouse=True)
def _stalling(server):
    server.default = stalls


async def opened(chat):
    stream = await chat.create(**ASK, stream=True)
    await anext(stream)
    return stream


async def plain_call(chat):
    await connect(chat)
    return partial(chat.create, **ASK)


async def reading(chat):
    stream = await opened(chat)

    async def work():
        async for _ in stream:
            pass

    return work


async def awaiting_something_else(chat):
    stream = await opened(chat)

    async def work():
        async for _ in stream:
            await asyncio.sleep(NEVER)

    return work


async def awaiting_inside_with(chat):
    stream = await opened(chat)

    async def work():
        async with stream:
            async for _ in stream:
                await asyncio.sleep(NEVER)

    return work


async def fail_soon():
    await asyncio.sleep(SOON)
    raise ValueError


async def cancel_soon(awaitable, cancel=asyncio.Task.cancel):
    task = asyncio.ensure_future(awaitable)
    await asyncio.sleep(SOON)
    cancel(task)
    with pytest.raises(asyncio.CancelledError) as caught:
        await task
    assert caught.value.args == ()


CANCELLERS = []


def gives(source, raises=None, marks=()):
    def register(canceller):
        CANCELLERS.append(pytest.param(canceller, source, raises, id=canceller.__name__, marks=marks))
        return canceller

    return register


@gives("task_cancelled")
async def plain_cancel(work):
    await cancel_soon(work())


@gives("circuit_breaker")
async def whystop_cancel(work):
    await cancel_soon(work(), partial(whystop.cancel, source="circuit_breaker"))


@gives("circuit_breaker")
async def whystop_cancel_through_gather_and_wait_for(work):
    async def outer():
        await asyncio.gather(asyncio.wait_for(work(), NEVER))

    await cancel_soon(outer(), partial(whystop.cancel, source="circuit_breaker"))


@gives("deadline", asyncio.TimeoutError)
async def wait_for(work):
    await asyncio.wait_for(work(), SOON)


@gives("deadline", asyncio.TimeoutError)
async def outer_wait_for(work):
    await asyncio.wait_for(asyncio.wait_for(work(), NEVER), SOON)


@gives("task_cancelled")
async def wait_for_that_does_not_fire(work):
    await cancel_soon(asyncio.wait_for(work(), NEVER))


@gives("task_cancelled")
async def cancel_after_a_wait_for_fired(work):
    async def patient():
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(asyncio.sleep(NEVER), 0.001)
        survived.set()
        await work()

    survived = asyncio.Event()
    task = asyncio.create_task(patient())
    await survived.wait()
    await cancel_soon(task)


@gives("task_cancelled")
async def cancel_after_a_shielded_wait_for_fired(work):
    task = asyncio.create_task(work())
    with pytest.raises(asyncio.TimeoutError):
        await asyncio.wait_for(asyncio.shield(task), SOON)
    await cancel_soon(task)


@gives("deadline", TimeoutError, since_3_11)
async def timeout(work):
    async with asyncio.timeout(SOON):
        await work()


@gives("deadline", TimeoutError, since_3_11)
async def outer_timeout(work):
    async with asyncio.timeout(SOON), asyncio.timeout(NEVER):
        await work()


@gives("deadline", TimeoutError, since_3_11)
async def inner_timeout(work):
    async with asyncio.timeout(NEVER), asyncio.timeout(SOON):
        await work()


@gives("deadline", TimeoutError, since_3_11)
async def timeout_through_gather(work):
    async with asyncio.timeout(SOON):
        await asyncio.gather(asyncio.sleep(NEVER), work(), return_exceptions=True)


@gives("deadline", TimeoutError, since_3_11)
async def timeout_through_task_group(work):
    async with asyncio.timeout(SOON), asyncio.TaskGroup() as group:
        group.create_task(work())


@gives("deadline", TimeoutError, since_3_11)
async def timeout_through_anyio_group(work):
    async with asyncio.timeout(SOON), anyio.create_task_group() as group:
        group.start_soon(work)


@gives("task_cancelled", marks=since_3_11)
async def timeout_that_does_not_fire(work):
    async def guarded():
        async with asyncio.timeout(NEVER):
            await work()

    await cancel_soon(guarded())


@gives("sibling_failed", ExceptionGroup, since_3_11)
async def sibling(work):
    async with asyncio.TaskGroup() as group:
        group.create_task(work())
        group.create_task(fail_soon())


@gives("sibling_failed", ExceptionGroup, since_3_11)
async def child_of_the_generating_task(work):
    async with asyncio.TaskGroup() as group:
        group.create_task(fail_soon())
        await work()


@gives("sibling_failed", ExceptionGroup, since_3_11)
async def block_of_the_group(work):
    async with asyncio.TaskGroup() as group:
        group.create_task(work())
        await fail_soon()


@gives("task_cancelled", marks=since_3_11)
async def group_is_cancelled(work):
    async def outer():
        async with asyncio.TaskGroup() as group:
            group.create_task(work())

    await cancel_soon(outer())


@gives("deadline", TimeoutError)
async def anyio_fail_after(work):
    with anyio.fail_after(SOON), anyio.fail_after(NEVER):
        await work()


@gives("deadline")
async def anyio_move_on_after_around_a_group(work):
    with anyio.move_on_after(SOON):
        async with anyio.create_task_group() as group:
            group.start_soon(work)


@gives("task_cancelled")
async def anyio_scope_cancelled_by_hand(work):
    with anyio.fail_after(NEVER):
        async with anyio.create_task_group() as group:
            group.start_soon(work)
            await asyncio.sleep(SOON)
            group.cancel_scope.cancel()


@gives("sibling_failed", ExceptionGroup)
async def anyio_sibling(work):
    async with anyio.create_task_group() as group:
        group.start_soon(work)
        group.start_soon(fail_soon)


@gives("sibling_failed", ExceptionGroup)
async def anyio_child_of_the_generating_task(work):
    async with anyio.create_task_group() as group:
        group.start_soon(fail_soon)
        await work()


def cancel(server, canceller, prepare, raises, run=asyncio.run):
    async def use(chat):
        work = await prepare(chat)
        with pytest.raises(raises) if raises else contextlib.nullcontext():
            await canceller(work)
        await asyncio.sleep(0)

    run_with_chat(server, use, run)


@pytest.mark.parametrize("prepare", [plain_call, reading, awaiting_something_else, awaiting_inside_with])
@pytest.mark.parametrize(("canceller", "source", "raises"), CANCELLERS)
def test_source(captured, server, canceller, source, raises, prepare):
    cancel(server, canceller, prepare, raises)
    assert sources(captured) == {source: 1}
    assert (captured.span().status.status_code is StatusCode.ERROR) == (source == "deadline")


@pytest.mark.parametrize(("canceller", "source", "raises"), CANCELLERS)
def test_source_on_uvloop(captured, server, canceller, source, raises):
    for prepare in (reading, awaiting_something_else):
        cancel(server, canceller, prepare, raises, uvloop.run)
    assert sources(captured, 2) == {source: 2}


def test_with_the_hooks_off_the_plainer_source_is_given(monkeypatch, server):
    monkeypatch.setenv("WHYSTOP_CANCELLATION_HOOKS", "off")
    captured = Captured().instrument()
    cancel(server, wait_for, reading, asyncio.TimeoutError)
    assert sources(captured) == {"task_cancelled": 1}


def test_a_timeout_inside_the_loop_is_not_blamed_for_leaving_it(captured, server):
    async def use(chat):
        async with await chat.create(**ASK, stream=True) as stream:
            async for _ in stream:
                with pytest.raises(asyncio.TimeoutError):
                    await asyncio.wait_for(asyncio.sleep(NEVER), 0.001)
                with anyio.move_on_after(0.001):
                    await asyncio.sleep(NEVER)
                break

    run_with_chat(server, use)
    assert sources(captured) == {"consumer_closed": 1}


@pytest.mark.parametrize(("rest", "source"), [(chunk(".", "stop"), None), (chunk("."), "consumer_closed")])
def test_reading_on_after_a_timeout_clears_it(captured, server, rest, source):
    server.will_send(two_chunks_then(rest))

    async def use(chat):
        async with await opened(chat) as stream:
            with anyio.move_on_after(SOON):
                async for _ in stream:
                    await asyncio.sleep(NEVER)
            await anext(stream)

    run_with_chat(server, use)
    assert sources(captured) == {source: 1}


def test_a_task_that_survives_a_cancellation_is_not_blamed_on_it_twice(captured, server):
    async def use(chat):
        async def worker():
            for work in works:
                with contextlib.suppress(asyncio.CancelledError):
                    started.set()
                    await work()
                getattr(task, "uncancel", int)()

        started = asyncio.Event()
        works = [await plain_call(chat), await reading(chat)]
        task = asyncio.create_task(worker())
        for stop in (partial(whystop.cancel, source="stop_button"), asyncio.Task.cancel):
            await started.wait()
            started.clear()
            await asyncio.sleep(SOON)
            stop(task)
        await task

    run_with_chat(server, use)
    assert [span.attributes[SOURCE] for span in captured.spans()] == ["stop_button", "task_cancelled"]


def test_a_wait_for_in_the_clean_up_after_a_cancellation_is_a_deadline(captured, server):
    async def use(chat):
        async def tidy():
            try:
                await asyncio.sleep(NEVER)
            finally:
                with pytest.raises(asyncio.TimeoutError):
                    await asyncio.wait_for(chat.create(**ASK), SOON)

        await cancel_soon(tidy())

    run_with_chat(server, use)
    assert sources(captured) == {"deadline": 1}


def test_the_client_timeout_is_not_a_deadline_though_anyio_delivers_it(captured, server):
    async def use(chat):
        with pytest.raises(openai.APITimeoutError):
            [_ async for _ in await chat.create(**ASK, stream=True, timeout=0.5)]

    run_with_chat(server, use)
    assert sources(captured) == {"client_timeout": 1}


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run])
def test_loop_teardown(captured, server, run):
    kept = []

    async def main():
        chat = client_of(server, openai.AsyncOpenAI).chat.completions
        for prepare in (plain_call, reading, awaiting_something_else, awaiting_inside_with):
            work = await prepare(chat)
            kept.append(asyncio.create_task(work()))
        kept.append(await opened(chat))

    run(main())
    kept.clear()
    assert sources(captured, 5) == {"shutdown": 5}
