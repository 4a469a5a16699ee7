"""anyio cancels and shields its own scopes as it connects, and a real cancellation may land among them."""

import asyncio
import contextlib

import anyio
import pytest

import whystop
from tests.support.cancelling import (
    ASK,
    after_turns,
    cancels_while_connecting,
    run_with_chat,
    sources,
    stalls,
)


def fail():
    raise ValueError


async def breaker(call, turns):
    task = asyncio.create_task(call())
    await after_turns(turns, lambda: whystop.cancel(task, source="breaker"))
    await asyncio.wait([task])


async def deadline(call, turns):
    with anyio.CancelScope() as scope:
        expiry = asyncio.create_task(after_turns(turns, lambda: setattr(scope, "deadline", 0)))
        await call()
    await expiry


async def sibling_failed(call, turns):
    with contextlib.suppress(Exception):
        async with anyio.create_task_group() as group:
            group.start_soon(call)
            group.start_soon(after_turns, turns, fail)


@cancels_while_connecting
@pytest.mark.parametrize("turns", range(2, 12))
@pytest.mark.parametrize("canceller", [breaker, deadline, sibling_failed])
def test_source_at_each_step_of_a_connection(captured, server, canceller, turns):
    server.default = stalls

    async def use(chat):
        # The client's first call does its set-up on a thread, which would use up the turns.
        await whystop.cancel(await chat.create(**ASK, stream=True), source="warm_up")
        await canceller(lambda: chat.create(**ASK), turns)

    run_with_chat(server, use)
    assert sources(captured, 2) == {"warm_up": 1, canceller.__name__: 1}
