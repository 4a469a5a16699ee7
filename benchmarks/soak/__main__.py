"""Runs the load and the outages, then the tests of caps, injected faults, readers and privacy."""

import argparse
import itertools
import subprocess
import sys

from benchmarks.soak import load, memory, outages, server

GUARD_TESTS = (
    "tests/sinks/test_metrics.py",
    "tests/process/test_faults.py",
    "tests/formats/test_reader.py",
    "tests/test_privacy.py",
)

parser = argparse.ArgumentParser(prog="make soak ARGS=")
parser.add_argument(
    "--short", action="store_true", help="for CI: fewer calls, and times are shown, not judged"
)
parser.add_argument("--calls", type=int, help="on the long-lived clients (default: a million)")
arguments = parser.parse_args()
short = arguments.short

passed = True
with server.serving() as url:
    checks = (
        load.run(url, 8_000 if short else 200_000),
        memory.run(url, arguments.calls or (10_000 if short else 1_000_000)),
        outages.run(url, 150 if short else 2000, not short),
    )
    for check, seen, ok in itertools.chain(*checks):
        print(f"{'ok' if ok else 'FAILED':<8}{check:<44}{seen}", flush=True)
        passed &= ok
if not short:  # CI has run them in `make test`
    passed &= subprocess.call([sys.executable, "-m", "pytest", "-q", *GUARD_TESTS]) == 0
sys.exit(not passed)
