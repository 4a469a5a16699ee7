"""Every orderly way out of a process: open streams end as `shutdown`, and the exit status is unchanged."""

import signal

import pytest

from tests.support.cancelling import SOURCE, stalls
from tests.support.captured import eventually
from tests.support.scripted import completion, whole
from tests.support.services import started_source

START = """
    import asyncio, os, signal, sys, time, openai
    ASK = {"model": "m", "messages": [], "stream": True}
    chat = openai.OpenAI(api_key="key").chat.completions
"""
HOLDS = "stream = chat.create(**ASK); next(stream)"
SLEEPS = """
    print("ready")
    while True:
        time.sleep(0.05)
"""
SLEEPS_HOLDING = f"    {HOLDS}{SLEEPS}"
SLEEPS_IN_LOOP = """
    for _ in chat.create(**ASK):
        print("ready")
        while True:
            time.sleep(0.05)
"""
TASKS = """
    async def read(chat, pause):
        async for _ in await chat.create(**ASK):
            begun.append(1)
            await asyncio.sleep(pause)

    async def main():
        chat = openai.AsyncOpenAI(api_key="key").chat.completions
        tasks = [asyncio.create_task(read(chat, pause)) for pause in (0, 0, 600)]
        while len(begun) < 5:
            await asyncio.sleep(0.01)
        print("ready")
        await asyncio.gather(*tasks[1:])

    begun = []
    asyncio.run(main())
"""


@pytest.fixture
def variables(server, receiver):
    server.default = stalls
    return {"WHYSTOP_ENABLED": 1, "OPENAI_BASE_URL": server.url, **receiver.variables()}


FLUSH_AT_SIGTERM = "signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))"


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGTERM, 143), (signal.SIGINT, -signal.SIGINT)], ids=["SIGTERM", "SIGINT"]
)
@pytest.mark.parametrize(("program", "streams"), [(SLEEPS_HOLDING, 1), (TASKS, 3)], ids=["sync", "async"])
def test_signal(variables, receiver, program, streams, number, status):
    """For SIGTERM, with the line that the docs give."""
    with started_source(START, FLUSH_AT_SIGTERM, program, **variables) as process:
        process.expect("ready")
        assert process.finish(number) == status
    assert receiver.counts(SOURCE) == {"shutdown": streams}
    assert len(receiver.spans()) == len(receiver.logs()) == streams
    assert "exits.py" not in process.log


def test_ctrl_c_frees_the_stream_of_a_loop(variables, receiver):
    with started_source(START, SLEEPS_IN_LOOP, **variables) as process:
        process.expect("ready")
        assert process.finish(signal.SIGINT) == -signal.SIGINT
    assert receiver.counts(SOURCE) == {"shutdown": 1}


@pytest.mark.parametrize("is_ready", [False, True], ids=["reading", "ready to run"])
def test_ctrl_c_while_the_main_task_runs_reaches_what_it_awaits_next(variables, receiver, is_ready):
    program = TASKS.replace('print("ready")', "signal.raise_signal(signal.SIGINT)")
    if is_ready:
        program = program.replace("await asyncio.sleep(pause)", "while True: await asyncio.sleep(0)")
        program = program.replace("< 5", "< 3")
    with started_source(START, program, **variables) as process:
        assert process.finish() == -signal.SIGINT
    assert receiver.counts(SOURCE) == {"shutdown": 3}


@pytest.mark.parametrize(("ending", "status"), [("pass", 0), ("1 / 0", 1), ("os._exit(4)", 4)])
def test_exit(variables, receiver, ending, status):
    with started_source(START, HOLDS, ending, **variables) as process:
        assert process.finish() == status
    assert receiver.counts(SOURCE) == {"shutdown": 1}


def test_at_exit_a_dropped_stream_is_abandoned_and_a_late_call_still_counts(variables, server, receiver):
    late = """
        import atexit, gc
        gc.disable()
        atexit.register(lambda: chat.create(**ASK).close())
        cycle = [chat.create(**ASK)]
        cycle.append(cycle)
        del cycle
    """
    with started_source(START, late, **variables) as process:
        assert process.finish() == 0
    assert receiver.counts(SOURCE) == {"abandoned": 1, "consumer_closed": 1}


@pytest.mark.parametrize("ending", ["pass", "os._exit(0)"])
def test_providers_of_the_application_get_the_last_spans(variables, receiver, ending):
    own = "from tests.hosts.service import own_providers; own_providers()"
    with started_source(START, own, HOLDS, ending, **variables) as process:
        assert process.finish() == 0
    assert receiver.counts(SOURCE) == {"shutdown": 1}
    assert len(receiver.spans()) == 1


def test_an_exit_handler_from_before_the_first_import_may_generate(variables, receiver):
    early = "import atexit; atexit.register(lambda: chat.create(**ASK).close())"
    with started_source(early, START, **variables) as process:
        assert process.finish() == 0
    assert receiver.counts(SOURCE) == {"consumer_closed": 1}


def test_what_ended_is_sent_before_a_kill(variables, server, receiver):
    """Both intervals are far longer than the test's patience, so only an early export can pass it."""
    server.default = whole(completion())
    variables["OTEL_METRIC_EXPORT_INTERVAL"] = 3_600_000
    program = """
        from whystop.export import pipeline
        pipeline._QUIET_SECONDS = 0.1
        while input():
            time.sleep(0.2)
            chat.create(model="m", messages=[])
    """
    with started_source(START, program, **variables) as process:
        for calls in (1, 2):
            print("generate", file=process.stdin, flush=True)
            eventually(lambda calls=calls: receiver.counts() == {"end_of_turn": calls})
            eventually(lambda calls=calls: len(receiver.spans()) == calls)
        assert process.finish(signal.SIGKILL) == -signal.SIGKILL
