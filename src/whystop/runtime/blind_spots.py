"""Tells the program's owner of generations that whystop knows it does not see."""

from pathlib import Path
from typing import NamedTuple

from whystop.runtime import core, faults

_CLIENT = "\t"
"""Begins a line of a run's notes that names a client. Any other line is a message."""


class RunNotes(NamedTuple):
    """From all the processes of one `whystop run`."""

    unobserved: list[str]
    clients: list[str]
    """Libraries that generate, and that the program imported."""


def report(message: str) -> None:
    """Once for each message: at the end of `whystop run`, or else as a warning."""
    if message not in faults.warned and _note(message):
        faults.warned.add(message)
    faults.warn_once(message)


def note_client(name: str) -> None:
    _note(_CLIENT + name)


def read(path: Path) -> RunNotes:
    lines = dict.fromkeys(path.read_text(encoding="utf-8").splitlines() if path.exists() else ())
    clients = [line.removeprefix(_CLIENT) for line in lines if line.startswith(_CLIENT)]
    return RunNotes([line for line in lines if not line.startswith(_CLIENT)], clients)


def _note(line: str) -> bool:
    path = None if core.active is None else core.active.settings.run_notes
    if path is None:
        return False
    try:
        with open(path, "a", encoding="utf-8") as notes:
            notes.write(f"{line}\n")
    except OSError:  # the run is over, and this process has outlived it
        return False
    return True
