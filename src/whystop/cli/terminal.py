"""Printing for people. Users' text stays text: it is never markup, and never an escape sequence."""

import sys

from rich.console import Console


class UserError(Exception):
    """A problem that the user can mend. It is printed with no traceback, and the exit status is 2."""


def console(stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    # In a pipe or a CI log, rich would fold tables at 80 columns.
    width = None if stream.isatty() else 120
    return Console(file=stream, width=width, markup=False, emoji=False, highlight=False)


def visible(text: str) -> str:
    """Spell out control, zero-width and other unprintable characters, as `\\n` or `\\u200b`."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
