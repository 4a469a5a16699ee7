"""`whystop report` on a million spans: under a minute and under 200 MB, for each shape of file.

    python -m tests.benchmarks.report [SPANS]

The time target scales with SPANS. Each file is written to the temporary folder: 2 GB for a million.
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

SECONDS_A_MILLION = 60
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
    """Prints the seconds that parsing the JSON alone takes."""
    block = SHAPES[shape]([span for span, _ in traffic(BLOCK)])
    # Each copy gets ids of its own, since they are what the report must remember.
    pieces = re.sub(r'(Id":"|chatcmpl-)\w{4}', r"\1@", block).split("@")
    with open(path, "w") as file:
        file.writelines(f"{number:04x}".join(pieces) for number in range(int(blocks)))
    gc.disable()  # as the report does
    started = time.process_time()
    for text in block.splitlines():
        json.loads(text)
    print((time.process_time() - started) * int(blocks))


def measure(shape, blocks):
    with tempfile.TemporaryDirectory() as folder:
        spans, page = Path(folder, "spans.jsonl"), Path(folder, "report.html")
        # In a process of its own: a child's peak memory starts from its parent's.
        source = "import sys; from tests.benchmarks.report import write; write(*sys.argv[1:])"
        parsing = float(subprocess.check_output([sys.executable, "-c", source, shape, spans, str(blocks)]))
        command = [sys.executable, "-m", "whystop", "report", spans, "--json", "--html", page]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            report = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
    assert report["calls"] == blocks * BLOCK, report["calls"]
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return usage.ru_utime + usage.ru_stime, parsing, megabytes


def main(count=1_000_000):
    blocks = -(-int(count) // BLOCK)
    allowed = SECONDS_A_MILLION * blocks * BLOCK / 1e6
    print(f"{blocks * BLOCK:,} spans; the targets are {allowed:.0f} s of CPU and {MEGABYTES} MB")
    met = True
    for shape in SHAPES:
        seconds, parsing, megabytes = measure(shape, blocks)
        passed = seconds < allowed and megabytes < MEGABYTES
        met &= passed
        figures = f"{seconds:5.1f} s ({seconds / parsing:.1f} x json.loads) {megabytes:4.0f} MB"
        print(f"{shape.replace('_', ' '):<30}{figures}  {'ok' if passed else 'MISSED'}", flush=True)
    return not met


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
