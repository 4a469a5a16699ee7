"""Every way out of a process: open streams end as `shutdown`, and the exit status is as without whystop."""

import signal

import pytest

from tests.support.cancelling import SOURCE, stalls
from tests.support.programs import run_python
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


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=lambda number: number.name)
@pytest.mark.parametrize(("program", "streams"), [(SLEEPS_IN_LOOP, 1), (TASKS, 3)], ids=["sync", "async"])
def test_signal(variables, receiver, program, streams, number):
    with started_source(START, program, **variables) as process:
        process.expect("ready")
        assert process.finish(number) == -number
    assert receiver.counts(SOURCE) == {"shutdown": streams}
    assert len(receiver.spans()) == len(receiver.logs()) == streams
    assert "exits.py" not in process.log


def test_ctrl_c_while_the_main_task_runs_reaches_what_it_awaits_next(variables, receiver):
    program = TASKS.replace('print("ready")', "signal.raise_signal(signal.SIGINT)")
    with started_source(START, program, **variables) as process:
        assert process.finish() == -signal.SIGINT
    assert receiver.counts(SOURCE) == {"shutdown": 3}


def test_sigterm_that_a_wait_for_a_process_lock_sleeps_through(variables, receiver):
    """Sent to another thread, it leaves the main one asleep, as when a pool's worker loses a race."""
    waits = """
        import multiprocessing, threading
        lock = multiprocessing.get_context("fork").Lock()
        lock.acquire()
        threading.Timer(0.5, signal.raise_signal, [signal.SIGTERM]).start()
        with lock:
            pass
    """
    with started_source(START, HOLDS, waits, **variables) as process:
        assert process.finish() == -signal.SIGTERM
    assert receiver.counts(SOURCE) == {"shutdown": 1}


@pytest.mark.parametrize(
    "generate",
    [
        "await openai.AsyncOpenAI(api_key='key').chat.completions.create(**ASK)",
        "await asyncio.to_thread(chat.create, **ASK)",
    ],
    ids=["in a task", "in a thread"],
)
def test_sigterm_that_an_idle_event_loop_sleeps_through(variables, receiver, generate):
    """The handler is older than the loop. Sent to another thread, the signal leaves the main one asleep."""
    idles = f"""
        import threading

        def terminate():
            idle.wait()
            time.sleep(0.5)
            signal.raise_signal(signal.SIGTERM)

        idle = threading.Event()
        threading.Thread(target=terminate).start()

        async def main():
            stream = {generate}
            idle.set()
            await asyncio.sleep(600)

        asyncio.run(main())
    """
    with started_source(START, HOLDS, idles, **variables) as process:
        assert process.finish() == -signal.SIGTERM
    assert receiver.counts(SOURCE) == {"shutdown": 2}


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


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), signal.SIGTERM); time.sleep(600)"], ids=len)
def test_providers_of_the_application_get_the_last_spans(variables, receiver, ending):
    own = "from tests.processes.service import own_providers; own_providers()"
    with started_source(START, own, HOLDS, ending, **variables) as process:
        assert process.finish() == (0 if ending == "pass" else -signal.SIGTERM)
    assert receiver.counts(SOURCE) == {"shutdown": 1}
    assert len(receiver.spans()) == 1


@pytest.mark.parametrize("first", [True, False], ids=["before whystop", "after whystop"])
def test_the_handler_of_the_application_stays_and_decides_even_if_it_chains(variables, receiver, first):
    handler = """
        import signal, sys

        def leave(number, frame):
            if callable(previous):
                previous(number, frame)
            sys.exit(5)

        previous = signal.signal(signal.SIGTERM, leave)
    """
    parts = (handler, START, HOLDS) if first else (START, HOLDS, handler)
    with started_source(*parts, SLEEPS, **variables) as process:
        process.expect("ready")
        assert process.finish(signal.SIGTERM) == 5
    assert receiver.counts(SOURCE) == {"shutdown": 1}


def test_an_ignored_signal_stays_ignored():
    run_python("""
        import os, signal
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        import whystop.auto
        os.kill(os.getpid(), signal.SIGTERM)
    """)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT"])
def test_a_handler_that_was_set_from_c_stays(variables, name):
    register = f"import faulthandler, signal; faulthandler.register(signal.{name})"
    twice = f"for act in (int, __import__('whystop').uninstrument): act(); signal.raise_signal(signal.{name})"
    with started_source(register, START, HOLDS, twice, **variables) as process:
        assert process.finish() == 0
    assert process.log.count("Current thread") == 2


@pytest.mark.parametrize("exports", [True, False])
def test_the_handler_is_plain_to_see_and_only_there_with_something_to_flush(variables, exports):
    program = f"""
        import _signal, whystop
        assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
        {HOLDS}
        assert type(_signal.signal) is type(_signal.getsignal) is type(len)
        assert type(signal.signal) is type(signal.getsignal) is type(lambda: 0)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
        print(getattr(signal.getsignal(signal.SIGTERM), "__name__", "default"))
        whystop.uninstrument()
        assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    """
    if not exports:
        del variables["OTEL_EXPORTER_OTLP_ENDPOINT"]
    with started_source(START, program, **variables) as process:
        process.expect("flush_and_terminate" if exports else "default")
        assert process.finish() == 0, process.log


def test_sigterm_where_only_another_thread_generates(variables, receiver):
    program = """
        from concurrent.futures import ThreadPoolExecutor
        stream = ThreadPoolExecutor().submit(chat.create, **ASK).result()
    """
    with started_source(START, program, SLEEPS, **variables) as process:
        process.expect("ready")
        assert process.finish(signal.SIGTERM) == -signal.SIGTERM
    assert receiver.counts(SOURCE) == {"shutdown": 1}


def test_sigterm_kills_a_child_that_never_generated_even_inside_c(variables, receiver):
    child = """
        ready, tell = os.pipe()
        if (pid := os.fork()) == 0:
            os.write(tell, b"x")
            sum(range(10**15))
        os.read(ready, 1)
        time.sleep(0.1)
        os.kill(pid, signal.SIGTERM)
        assert os.waitstatus_to_exitcode(os.wait()[1]) == -signal.SIGTERM
    """
    with started_source(START, HOLDS, child, **variables) as process:
        assert process.finish() == 0, process.log
    assert receiver.counts(SOURCE) == {"shutdown": 1}


MISSES_THE_NEXT_SIGNAL = """
    def leave_the_main_thread_asleep(pid, number, kill=os.kill):
        os.kill = kill
        time.sleep(0.5)
        signal.raise_signal(number)

    os.kill = leave_the_main_thread_asleep
"""


@pytest.mark.parametrize(
    ("before", "after"),
    [("", ""), (MISSES_THE_NEXT_SIGNAL, "time.sleep(600)")],
    ids=["and then exits", "and then sleeps through it"],
)
def test_sigterm_while_the_main_thread_records(variables, server, receiver, before, after):
    server.default = whole(completion())
    interrupted = """
        from opentelemetry import trace
        from opentelemetry.sdk.trace import SpanProcessor, TracerProvider

        class Terminator(SpanProcessor):
            def on_end(self, span):
                signal.raise_signal(signal.SIGTERM)

        trace.set_tracer_provider(TracerProvider())
        trace.get_tracer_provider().add_span_processor(Terminator())
        chat.create(model="m", messages=[])
    """
    with started_source(START, before, interrupted, after, **variables) as process:
        assert process.finish() == -signal.SIGTERM
    assert receiver.counts() == {"end_of_turn": 1}
