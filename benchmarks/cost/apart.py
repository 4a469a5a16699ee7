"""Added µs for what is held against whystop itself: raw bytes, tiktoken, and calls that are not sampled."""

import itertools
import json
import os
import tempfile
import time
from pathlib import Path

import openai
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF, ParentBased

import whystop
from benchmarks.cost import sdk, stubs
from benchmarks.cost.cpu import CASES, CHUNKS, ROUNDS, STREAM
from tests.support import gpt2_encoding
from tests.support.scripted import chunk, sse
from whystop.process import background
from whystop.runtime import encodings


def added_micros(measure):
    """`measure` takes the number of chunks. The call's own cost cancels out."""
    best = {}
    for _ in range(ROUNDS):
        for switch in (whystop.uninstrument, whystop.instrument):
            switch()
            for chunks in (1, 1, 1 + CHUNKS):
                best[switch, chunks] = min(best.get((switch, chunks), 1e9), measure(chunks))
    whystop.uninstrument()
    off, on = (
        best[switch, 1 + CHUNKS] - best[switch, 1] for switch in (whystop.uninstrument, whystop.instrument)
    )
    return (on - off) / CHUNKS * 1e6


def raw_bytes():
    events = sse(*map(chunk, itertools.islice(stubs.words(), 1 + CHUNKS)), chunk(".", "stop")).steps
    sending = []
    transport = stubs.http.MockTransport(lambda request: stubs.http.Response(200, content=iter(sending)))
    client = openai.OpenAI(
        base_url=stubs.URL, api_key="key", http_client=stubs.http.Client(transport=transport)
    )

    def measure(chunks):
        sending[:] = events[:chunks] + events[-2:]
        started = time.process_time()
        with client.chat.completions.with_streaming_response.create(**STREAM) as response:
            for _ in response.iter_bytes():
                pass
        return time.process_time() - started

    return added_micros(measure)


def parsed(client, model):
    streams = {chunks: stubs.stream_of(chunks)[:-1] for chunks in (1, 1 + CHUNKS)}
    return added_micros(
        lambda chunks: client.seconds_a_call("sync", streams[chunks], {**STREAM, "model": model}, 2)
    )


def with_tiktoken(client):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TIKTOKEN_CACHE_DIR"] = folder
        gpt2_encoding.put_on_disk(Path(folder))
        encodings.counter("gpt2").load_soon()
        assert background.wait(60)
    assert encodings.counter("gpt2")("Hello there") == 2
    return parsed(client, "gpt2")


def by_sampling(client):
    """A short reply, with the same metrics either way."""
    providers = {
        "A sampled call": TracerProvider(),
        "An unsampled call": TracerProvider(ParentBased(ALWAYS_OFF)),
    }
    best = {}
    for _ in range(ROUNDS):
        for name in (None, *providers):
            whystop.uninstrument()
            if name is not None:
                whystop.instrument(tracer_provider=providers[name])
            best[name] = min(
                best.get(name, 1e9), *(client.seconds_a_call("sync", *CASES["short"]) for _ in "ab")
            )
    whystop.uninstrument()
    return {name: (best[name] - best[None]) * 1e6 for name in providers}


if __name__ == "__main__":
    sdk.set_up()
    micros = {"A raw chunk": raw_bytes()}  # before the client is stubbed
    stubbed = stubs.Stubbed()
    micros |= {"A parsed chunk": parsed(stubbed, "a-model"), "A chunk, with tiktoken": with_tiktoken(stubbed)}
    print(json.dumps(micros | by_sampling(stubbed)))
