"""Added CPU for whystop, one rival and the bare SDK: in one process, in interleaved rounds, best of each."""

import gc
import json
import os
import sys
from unittest import mock

from opentelemetry import trace

from benchmarks.cost import sdk, stubs
from benchmarks.cost.rivals import TURN_ON
from whystop.sinks.series import NO_SPAN, Series

ROUNDS = 40
CHUNKS = 500
ASK = {"model": "a-model", "messages": [{"role": "user", "content": "Tell me of lighthouses."}]}
STOPS = ["\nUser:", "</answer>", "END OF REPORT"]
STREAM = {**ASK, "max_tokens": 1000, "stop": STOPS, "stream": True, "stream_options": {"include_usage": True}}
CASES = {
    "short": (stubs.reply_of(30), {**ASK, "max_tokens": 1000, "temperature": 0.7}, 30),
    "2 KB": (stubs.reply_of(2048), {**ASK, "max_tokens": 1000, "temperature": 0.7, "stop": STOPS}, 30),
    "one chunk": (stubs.stream_of(1), STREAM, 15),
    "stream": (stubs.stream_of(1 + CHUNKS), STREAM, 2),
}


def bare_sdk(client, processor, case):
    """A function that emits whystop's span and measurements for this case straight through the SDK."""
    measured = []

    def note(series, amount, *rest):
        # As whystop, it offers no exemplar for nearly all ordinary calls.
        measured.append((series._public, amount, series.labels, NO_SPAN))

    processor.keep = True
    with mock.patch.object(Series, "record", note):
        client.seconds_a_call("sync", *case[:2], 1)
    processor.keep = False
    model = processor.spans.pop()
    assert measured
    assert not model.attributes["whystop.suspect"], dict(model.attributes)
    tracer, attributes = trace.get_tracer("bare"), dict(model.attributes)

    def emit():
        with tracer.start_as_current_span(model.name, kind=model.kind, attributes=attributes):
            for record, *measurement in measured:
                record(*measurement)

    return emit


def emitting(emit, plain):
    sync, asynchronous = (plain[owner]["request"] for owner in list(plain)[-2:])

    def request(*args, **kwargs):
        emit()
        return sync(*args, **kwargs)

    def async_request(*args, **kwargs):
        emit()
        return asynchronous(*args, **kwargs)

    changed = dict(zip(list(plain)[-2:], ({"request": request}, {"request": async_request}), strict=True))
    return {**plain, **changed}


def main(rival):
    # A rival in the same process would otherwise relieve whystop of the standard metrics.
    os.environ["WHYSTOP_STANDARD_METRICS"] = "on"
    provider, processor, _ = sdk.set_up()
    client = stubs.Stubbed()
    setups = {"plain": stubs.patches()}
    for name in (rival, "whystop"):
        stubs.restore(setups["plain"])
        TURN_ON[name](provider, processor)
        setups[name] = stubs.patches()
        processor.keep = True
        client.seconds_a_call("sync", *CASES["short"][:2], 1)
        assert len(processor.spans) == 1, f"{name} made {len(processor.spans)} spans of one call"
        processor.spans.clear()
    bare = {
        name: emitting(bare_sdk(client, processor, case), setups["plain"]) for name, case in CASES.items()
    }
    gc.freeze()

    best = {}
    for _ in range(ROUNDS):
        for case_name, case in CASES.items():
            for setup_name, setup in {**setups, "bare SDK": bare[case_name]}.items():
                stubs.restore(setup)
                for mode in ("sync", "async"):
                    key = (setup_name, mode, case_name)
                    best[key] = min(best.get(key, 1e9), client.seconds_a_call(mode, *case))

    def added(setup, mode):
        micros = {case: (best[setup, mode, case] - best["plain", mode, case]) * 1e6 for case in CASES}
        return {**micros, "chunk": (micros["stream"] - micros["one chunk"]) / CHUNKS}

    names = (rival, "whystop", "bare SDK")
    print(json.dumps({name: {mode: added(name, mode) for mode in ("sync", "async")} for name in names}))


if __name__ == "__main__":
    main(sys.argv[1])
