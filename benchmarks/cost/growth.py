"""How whystop's cost grows: with the output, with the prompt, and with the length of an open stream."""

import gc
import itertools
import json
import site
import sysconfig
import time
import tracemalloc

import whystop
from benchmarks.cost import sdk, stubs
from benchmarks.cost.cpu import ASK, STOPS, STREAM
from tests.support.scripted import chunk

ROUNDS = 30
WHOLE = {**ASK, "max_tokens": 100_000, "stop": STOPS}
CASES = {
    "2 KB": (stubs.reply_of(2_000), WHOLE, 20),
    "20 KB": (stubs.reply_of(20_000), WHOLE, 10),
    "200 KB": (stubs.reply_of(200_000), WHOLE, 2),
    "500 chunks": (stubs.stream_of(500), {**STREAM, **WHOLE}, 2),
    "5,000 chunks": (stubs.stream_of(5_000), {**STREAM, **WHOLE}, 1),
    "1 MB prompt": (
        stubs.reply_of(2_000),
        {**WHOLE, "messages": [{"role": "user", "content": "x" * 2**20}]},
        20,
    ),
}
TEXTS = {
    "prose": lambda: stubs.words(),
    "CJK and emoji": lambda: (chr(0x4E00 + number * 7919 % 20_000) + "🙂" for number in itertools.count()),
    "JSON": lambda: itertools.chain("[", (f'{{"n":{number}}},' for number in itertools.count())),
}


def added_micros(client, plain, patched):
    best = {}
    for _ in range(ROUNDS):
        for case, (on, setup) in itertools.product(CASES, ((False, plain), (True, patched))):
            stubs.restore(setup)
            best[case, on] = min(best.get((case, on), 1e9), client.seconds_a_call("sync", *CASES[case]))
    return {case: (best[case, True] - best[case, False]) * 1e6 for case in CASES}


def kilobytes_held(client, text):
    """The most that an open stream holds up to its 10,000th chunk, and up to its 100,000th."""
    one = stubs.chunk_of(chunk("a"))

    def chunks():
        for piece in TEXTS[text]():
            one.choices[0].delta.__dict__["content"] = piece
            yield one

    client.answer = chunks()
    wants = {"response_format": {"type": "json_object"}} if text == "JSON" else {}
    gc.collect()
    tracemalloc.start()
    most, held = 0, []
    with client.sync.chat.completions.create(**{**STREAM, **WHOLE}, **wants) as stream:
        for count, _ in enumerate(itertools.islice(stream, 100_000), 1):
            most = max(most, tracemalloc.get_traced_memory()[0])
            if count in (10_000, 100_000):
                held.append(most / 1024)
    tracemalloc.stop()
    return held


def pth_micros():
    def once():
        started = time.perf_counter()
        site.addpackage(sysconfig.get_path("purelib"), "whystop.pth", set())
        return time.perf_counter() - started

    return min(once() for _ in range(100)) * 1e6


if __name__ == "__main__":
    sdk.set_up()
    stubbed = stubs.Stubbed()
    unpatched = stubs.patches()
    whystop.instrument()
    micros = added_micros(stubbed, unpatched, stubs.patches())
    kilobytes = {text: kilobytes_held(stubbed, text) for text in TEXTS}
    print(json.dumps({"micros": micros, "kilobytes": kilobytes, "pth": pth_micros()}))
