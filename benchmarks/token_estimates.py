"""The error of token estimates: each recorded reply is read with its usage, and again without.

The tiktoken rows need the encodings on disk (`whystop doctor --download`).
"""

import statistics
import sys
import time
from collections import defaultdict

import tiktoken

from tests.support.apis import read_request, reader_for
from tests.support.recordings import FOLDER, recordings
from whystop.runtime import encodings

COUNTS = {"usage", "timings", "x_groq"}
FEWEST_TOKENS = 16
"""Below this, the end token alone is a large share."""
TARGET = 0.25
"""For the median error of any row whose tokens can all be seen."""


def without_counts(value):
    if not isinstance(value, dict):
        return value
    return {name: without_counts(member) for name, member in value.items() if name not in COUNTS}


def read(recording, values, count_tokens=None):
    request = read_request(recording.api, recording.request, "openai")._replace(stream=recording.streamed)
    reader = reader_for(request, count_tokens)
    for value in values:
        reader.feed(value)
    return reader.finish().generations[0]


def errors():
    rows = defaultdict(list)
    for recording in recordings():
        values = recording.values() if recording.status == 200 else []
        truth = read(recording, values)
        if (truth.counted or 0) < FEWEST_TOKENS:
            continue
        if truth.other_output or (truth.reasoned and not truth.output.reasoning_chars):
            kind = "Hidden reasoning or server tools"
        elif truth.tool_call:
            kind = "Tool calls"
        else:
            kind = "Text, streamed" if recording.streamed else "Text, whole"
        counter = encodings.counter(str(recording.request.get("model")), wait=True)
        for method in ("chunks and length", *["tiktoken"] * (counter("") is not None)):
            guess = read(recording, map(without_counts, values), counter if method == "tiktoken" else None)
            rows[kind, method].append((guess.tokens or 0) / truth.counted - 1)
    return rows


def print_pauses():
    """tiktoken holds the interpreter's lock for all of its constructor."""
    for name in encodings.COMMON:
        if name in encodings.on_disk():
            parts = encodings._constructors()[name]()
            start = time.thread_time()
            kept = tiktoken.Encoding(**parts)
            print(f"\nLoading {kept.name} pauses other threads for {time.thread_time() - start:.2f} s of CPU")


def main():
    rows = errors()
    if not rows:
        return f"no recordings in {FOLDER}"
    print("| Reply | Method | Replies | Median error | 90th percentile | Median bias |\n" + "|---" * 6 + "|")
    missed = False
    for (kind, method), signed in sorted(rows.items(), reverse=True):
        sizes = sorted(map(abs, signed))
        median, high = statistics.median(sizes), sizes[len(sizes) * 9 // 10]
        bias = statistics.median(signed)
        print(f"| {kind} | {method} | {len(sizes)} | {median:.0%} | {high:.0%} | {bias:+.0%} |")
        missed |= kind.startswith("Text") and median > TARGET
    print_pauses()
    return f"a median error is over {TARGET:.0%}" if missed else None


if __name__ == "__main__":
    sys.exit(main())
