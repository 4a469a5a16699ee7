"""`whystop doctor`: what whystop would do in this environment, and what stands in its way."""

import argparse
import os
import subprocess
import sys

from rich.table import Table
from rich.text import Text

from whystop.cli import checkup
from whystop.cli.terminal import console, visible
from whystop.model.errors import UserError
from whystop.runtime import encodings

_LONGEST_TIMEOUT = 3600
_GET_ENCODING = """
import sys, tiktoken
sys.excepthook = lambda kind, error, trace: print(str(error).partition("\\n")[0])
tiktoken.get_encoding(sys.argv[1])
"""
_MARKS = {True: ("problem", "bold red"), False: ("ok", "green"), None: ("note", "dim")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 1 if there is a problem, and 2 if a download fails."
    parser.add_argument(
        "--download",
        nargs="*",
        metavar="ENCODING",
        help="first fetch these tiktoken encodings, for better estimates (default: OpenAI's current ones)",
    )
    parser.add_argument(
        "--timeout", type=float, default=30, metavar="SECONDS", help="for each download (default: 30)"
    )


def execute(arguments: argparse.Namespace) -> int:

    if not 0 < arguments.timeout <= _LONGEST_TIMEOUT:
        raise UserError(f"--timeout takes a number of seconds above 0, up to {_LONGEST_TIMEOUT}")
    if arguments.download is not None:
        with console(stderr=True).status("Downloading encodings"):
            for name in arguments.download or encodings.COMMON:
                _download(name, arguments.timeout)
    with console(stderr=True).status("Importing libraries and trying endpoints"):
        lines = checkup.examine()
    table = Table.grid(padding=(0, 2))
    for line in lines:
        mark = Text(*_MARKS[line.problem])
        table.add_row(mark, line.topic, Text(visible(line.detail), overflow="fold"))
    console().print(table)
    return int(any(line.problem for line in lines))


def _download(name: str, seconds: float) -> None:
    """Have tiktoken fetch an encoding. It has no timeout, so it does that in a process that can be ended."""
    if os.environ.get("TIKTOKEN_CACHE_DIR") == "":
        raise UserError(f"{name}: tiktoken's cache is switched off, as TIKTOKEN_CACHE_DIR is empty")
    command = [sys.executable, "-c", _GET_ENCODING, name]
    environment = {**os.environ, "WHYSTOP_ENABLED": "0", "PYTHONSAFEPATH": "1"}
    try:
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise UserError(f"{name}: the download timed out after {seconds:g} s") from None
    if done.returncode:
        advice = "check its name, the network and HTTPS_PROXY"
        raise UserError(f"{name}: tiktoken could not fetch it; {advice}. It says: {done.stdout.strip()}")
