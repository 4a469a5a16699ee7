"""Mixed generations over threads and concurrent async streams, a tenth of them cancelled or broken."""

import asyncio
import faulthandler
import gc
import os
import random
import resource
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import openai
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider

from tests.support.captured import Captured, eventually
from tests.support.paths import make_client
from whystop.process import faults
from whystop.runtime import calls

THREADS = 8
STREAMS = 1000
STREAMS_A_CLIENT = 10  # the HTTP client's pool takes quadratic time in its connections
ROUND = 2 * STREAMS
# With or without whystop, an async client keeps the connection of each stream that was dropped unread.
ROUNDS_A_CLIENT = 5
DEADLOCK_SECONDS = 600
ASK = {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 3}

# kind: (model, the cause or cancellation source that it must be counted under)
ORDINARY = {"whole": ("end", "end_of_turn"), "cut": ("limit", "max_tokens")}
TROUBLED = {
    "reset": ("resets", "stream_cut"),
    "early": ("stops-early", "stream_cut"),
    "closed": ("stalls", "consumer_closed"),
    "dropped": ("stalls", "abandoned"),
    "cancelled": ("stalls", "task_cancelled"),
    "failed": ("fails", "error"),
}
KINDS = {**ORDINARY, **TROUBLED}


class SpanCount(SpanProcessor):
    def __init__(self):
        self.seen, self._lock = Counter(), threading.Lock()

    def on_start(self, span, parent_context=None):
        self._count("started", span)

    def on_end(self, span):
        self._count("ended", span)

    def _count(self, event, span):
        with self._lock:
            self.seen[event] += span.instrumentation_scope.name == "whystop"


def request(kind):
    return {**ASK, "model": KINDS[kind][0], "max_tokens": 3 if kind == "cut" else 50}


def in_thread(clients, kind, way):
    chat, anthropic = clients
    ask = request(kind)
    if kind in ORDINARY and way == "responses":
        return chat.responses.create(model=ask["model"], input="Hi", max_output_tokens=ask["max_tokens"])
    if kind in ORDINARY and way != "stream":
        return (anthropic.messages if way == "messages" else chat.chat.completions).create(**ask)
    with suppress(openai.APIError):
        stream = chat.chat.completions.create(**ask, stream=True)
        if KINDS[kind][0] != "stalls":
            return list(stream)
        next(stream)
        if kind == "closed":
            return stream.close()
        stream.cycle = stream  # so that the garbage collector finds it, at a moment of its own choosing


async def in_task(client, kind, opened, all_open):
    stream = None
    with suppress(openai.InternalServerError):
        stream = await client.chat.completions.create(**request(kind), stream=True)
    opened()
    await all_open.wait()
    if stream is None or kind == "dropped":
        return
    with suppress(openai.APIError):
        async for _ in stream:
            if kind == "closed":
                return await stream.close()
            if kind == "cancelled":
                await anext(stream)
                asyncio.current_task().cancel()


async def concurrent_streams(clients, kinds):
    all_open, waiting, peak = asyncio.Event(), [len(kinds)], []

    def opened():
        waiting[0] -= 1
        if not waiting[0]:
            peak.append(len(calls.unsettled))
            all_open.set()

    tasks = (in_task(clients[n % len(clients)], kind, opened, all_open) for n, kind in enumerate(kinds))
    for result in await asyncio.gather(*tasks, return_exceptions=True):
        if isinstance(result, Exception):
            raise result
    return peak[0]


def draw(rng, troubled):
    kinds = rng.choices(list(troubled), k=STREAMS // 10) + rng.choices(list(ORDINARY), k=STREAMS * 9 // 10)
    rng.shuffle(kinds)
    return kinds


def run(url, generations):
    """Yields (check, what was seen, whether it passed)."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 16384), most_files))
    captured, spans = Captured(), SpanCount()
    captured.tracer_provider = TracerProvider(shutdown_on_exit=False)
    captured.tracer_provider.add_span_processor(spans)
    # On a busy machine, a stream may wait long for the other 999 to open.
    os.environ["WHYSTOP_IDLE_SECONDS"] = str(DEADLOCK_SECONDS)
    connect = partial(make_client, url=url, timeout=DEADLOCK_SECONDS)
    captured.instrument()
    clients = (connect("OpenAI"), connect("Anthropic"))
    async_clients = []
    rng, loop, expected, peak = random.Random(9), asyncio.new_event_loop(), Counter(), 0
    gc.freeze()
    # The young generations are collected every few allocations, so inside the SDK's locks too.
    gc.set_threshold(50, 5, 20)

    with ThreadPoolExecutor(THREADS) as pool:
        for number in range(generations // ROUND):
            faulthandler.dump_traceback_later(DEADLOCK_SECONDS, exit=True)
            if number % ROUNDS_A_CLIENT == 0:
                while async_clients:
                    loop.run_until_complete(async_clients.pop().close())
                async_clients = [connect("OpenAI", is_async=True) for _ in range(STREAMS // STREAMS_A_CLIENT)]
            threaded, tasks = draw(rng, [k for k in TROUBLED if k != "cancelled"]), draw(rng, TROUBLED)
            ways = rng.choices(("chat", "responses", "messages", "stream"), k=len(threaded))
            running = [pool.submit(in_thread, clients, *call) for call in zip(threaded, ways, strict=True)]
            peak = max(peak, loop.run_until_complete(concurrent_streams(async_clients, tasks)))
            while running:
                running.pop().result()
            expected.update(KINDS[kind][1] for kind in threaded + tasks)
            eventually(
                lambda: (gc.collect(), loop.run_until_complete(asyncio.sleep(0)), not calls.unsettled)[2]
            )
            captured.log_exporter.clear()
            counted = Counter()
            for point in captured.points("whystop.generations"):
                labels = point.attributes
                counted[labels.get("whystop.cancellation.source", labels["whystop.cause"])] += point.value
    faulthandler.cancel_dump_traceback_later()

    made = expected.total()
    wrong = f"; missing {expected - counted}" if counted != expected else ""
    yield "endings equal calls, kind by kind", f"{made:,} calls: {dict(counted)}{wrong}", not wrong
    yield "no span is left open", str(dict(spans.seen)), spans.seen == {"started": made, "ended": made}
    yield "streams open at once", str(peak), peak > STREAMS * 0.9
    yield "no fault of our own", str(dict(faults.counts)), not faults.counts
