"""`whystop report` on a million spans: no slower than `json` parses them, and in under 200 MB.

    python -m benchmarks.report [SPANS]

Each file is written to the temporary folder: 2 GB for a million. The report's time includes its start, which
takes a second with `genai-prices`, so a small file misses the target.
"""

import gc
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.report.spans import line, traffic

MOST_RATIO = 1.5
MEGABYTES = 200
BLOCK = 8192  # the Collector's default batch


def one_a_line(spans):
    return "".join(map(line, spans))


def batched(spans):
    return line(*spans)


def from_another_instrumentation(spans):
    for span in spans:
        span["attributes"] = [pair for pair in span["attributes"] if not pair["key"].startswith("whystop.")]
    return "".join(line(*spans[start : start + 512], scope="other") for start in range(0, BLOCK, 512))


SHAPES = {shape.__name__: shape for shape in (one_a_line, batched, from_another_instrumentation)}


def write(shape, path, blocks):
    block = SHAPES[shape]([span for span, _ in traffic(BLOCK)])
    # Each copy gets ids of its own, since they are what the report must remember.
    pieces = re.sub(r'(Id":"|chatcmpl-)\w{4}', r"\1@", block).split("@")
    with open(path, "w") as file:
        file.writelines(f"{number:04x}".join(pieces) for number in range(int(blocks)))


def parse(path):
    """Prints the CPU seconds inside `json.loads`. Reading the file does not count."""
    gc.disable()  # as the report does
    seconds = 0.0
    with open(path) as file:
        while lines := file.readlines(2**24):
            started = time.process_time()
            for text in lines:
                json.loads(text)
            seconds += time.process_time() - started
    print(seconds)


def apart(function, *arguments):
    """In a process of its own: a child's peak memory starts from its parent's."""
    source = f"import sys; from benchmarks.report import *; {function.__name__}(*sys.argv[1:])"
    return subprocess.Popen([sys.executable, "-c", source, *map(str, arguments)], stdout=subprocess.PIPE)


def measure(shape, blocks):
    with tempfile.TemporaryDirectory() as folder:
        spans, page = Path(folder, "spans.jsonl"), Path(folder, "report.html")
        apart(write, shape, spans, blocks).communicate()
        # Side by side, so that both meet the same load on the machine.
        parser = apart(parse, spans)
        command = [sys.executable, "-m", "whystop", "report", spans, "--json", "--html", page]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            report = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
        parsing = float(parser.communicate()[0])
    assert report["calls"] == blocks * BLOCK, report["calls"]
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return usage.ru_utime + usage.ru_stime, parsing, megabytes


def main(count=1_000_000):
    blocks = -(-int(count) // BLOCK)
    print(f"{blocks * BLOCK:,} spans; the targets are {MOST_RATIO} x json.loads and {MEGABYTES} MB")
    met = True
    for shape in SHAPES:
        seconds, parsing, megabytes = measure(shape, blocks)
        passed = seconds <= MOST_RATIO * parsing and megabytes < MEGABYTES
        met &= passed
        figures = f"{seconds:5.1f} s ({seconds / parsing:.2f} x json.loads) {megabytes:4.0f} MB"
        print(f"{shape.replace('_', ' '):<30}{figures}  {'ok' if passed else 'MISSED'}", flush=True)
    return not met


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
