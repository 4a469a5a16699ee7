"""`whystop run`: runs a program with whystop on, then says how its generations ended."""

import argparse
import json
import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from whystop.cli.terminal import UserError, console, visible
from whystop.settings import variable
from whystop.telemetry import names

HELP = "Run a program with whystop on, then print how its generations ended."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="FILE", type=Path, help="keep the spans, as OTLP JSON lines")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the program and its arguments, after --")


def execute(arguments: argparse.Namespace) -> int:
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command:
        raise UserError("name a program to run, as in: whystop run -- python app.py")
    with tempfile.TemporaryDirectory() as folder:
        path = (arguments.out or Path(folder, "spans.jsonl")).resolve()
        path.write_bytes(b"")
        switches = {variable("enabled"): "1", variable("run_file"): str(path)}
        status = subprocess.call(command, env={**os.environ, **switches})
        counts: Counter[tuple[str, ...]] = Counter()
        for line in path.read_text().splitlines():
            span = json.loads(line)["resourceSpans"][0]["scopeSpans"][0]["spans"][0]
            values = {pair["key"]: pair["value"].get("stringValue") for pair in span["attributes"]}
            counts[values[names.REQUEST_MODEL], values[names.WORKLOAD], values[names.CAUSE]] += 1
    for key, count in sorted(counts.items()):
        console(stderr=True).print(*map(visible, key), count)
    return status
