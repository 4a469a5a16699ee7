"""Printing for people. Users' text stays text: it is never markup, and never an escape sequence."""

import os
import re
import sys
from pathlib import Path

from rich.console import Console

from whystop.diagnosis.naming import escaped
from whystop.model.errors import UserError


def console(stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    # In a pipe or a CI log, rich would fold tables at 80 columns.
    width = None if stream.isatty() else 120
    return Console(file=stream, width=width, markup=False, emoji=False, highlight=False)


def emptied(path: Path) -> Path:
    """Empty the file that `--out` names."""
    if path.exists() and not path.is_file():
        raise UserError(f"cannot write {path}: --out takes a regular file")
    try:
        path.write_bytes(b"")
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
    return path.resolve()


def short_path(path: str) -> str:
    """Shorten a path: to start at its package if it is installed, or else at the current folder."""
    return re.split(r"(?:site|dist)-packages[/\\]", path)[-1].removeprefix(os.path.join(os.getcwd(), ""))


def visible(text: str) -> str:
    """Spell out control, zero-width and other unprintable characters, as `\\n` or `\\u200b`."""
    return escaped(text, lambda char: char.encode("unicode_escape").decode())
