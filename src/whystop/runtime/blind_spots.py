"""Tells the program's owner of generations that whystop knows it does not see."""

from pathlib import Path

from whystop.runtime import core, faults


def report(message: str) -> None:
    """Once for each message: at the end of `whystop run`, or else as a warning."""
    path = None if core.active is None else core.active.settings.run_notes
    if path is not None and message not in faults.warned:
        try:
            with open(path, "a", encoding="utf-8") as notes:
                notes.write(f"{message}\n")
            faults.warned.add(message)
        except OSError:  # the run is over, and this process has outlived it
            pass
    faults.warn_once(message)


def reported_in(path: Path) -> list[str]:
    """By all the processes of a run."""
    return list(dict.fromkeys(path.read_text(encoding="utf-8").splitlines())) if path.exists() else []
