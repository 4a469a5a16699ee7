"""What several commands share: reading saved and kept calls, and printing a finding."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from whystop.cli.terminal import console, visible
from whystop.diagnosis.stop_rules import PROVIDERS
from whystop.model.errors import UserError
from whystop.offline.documents import LARGEST
from whystop.offline.kept import KeptCall, read_kept


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--provider",
        choices=PROVIDERS,
        help="whose limits on stops hold, where the model's name does not say",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def name_of(path: str) -> str:
    return "standard input" if path == "-" else path


def read(path: str) -> bytes:
    """Read at most one byte more than the limit, which is enough to refuse the file."""
    try:
        if path == "-":
            return sys.stdin.buffer.read(LARGEST + 1)
        with open(path, "rb") as file:
            return file.read(LARGEST + 1)
    except OSError as error:
        raise UserError(f"{name_of(path)}: {error.strerror or error}") from error


def kept_calls(path: Path) -> list[KeptCall]:

    notes: list[str] = []
    calls = read_kept(path, notes)
    for note in notes:
        console(stderr=True).print(visible(note), style="dim", soft_wrap=True)
    return calls


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def say(text: str = "", style: str = "") -> None:
    console().print(visible(text), style=style or None, soft_wrap=True)


def say_finding(name: str, details: list[str], remedy: str, indent: str = "") -> None:
    say(f"{indent}{name}", "bold yellow")
    for detail in details:
        say(f"{indent}  {detail}.")
    say(f"{indent}  {remedy}")
