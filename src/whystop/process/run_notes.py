"""What each process tells `whystop run` besides its spans, through a file that they all append to.

It imports nothing, since a whystop that could not start has to say so here.
"""

import os

_PATH = os.environ.get("WHYSTOP_RUN_NOTES")

CLIENT = "client"
"""The program imported this library, which generates."""
UNOBSERVED = "unobserved"
"""It generates in a way that whystop does not see."""
FAULT = "fault"
"""whystop failed at this stage, so the run's endings may be incomplete."""


def write(kind: str, text: str) -> bool:
    """Add a note for `whystop run`, and tell whether one is listening."""
    if not _PATH:
        return False
    try:
        with open(_PATH, "a", encoding="utf-8") as notes:
            notes.write(f"{kind}\t{text}\n")
    except OSError:  # the run is over, and this process has outlived it
        return False
    return True


def read(path: str) -> dict[str, list[str]]:
    notes: dict[str, list[str]] = {CLIENT: [], UNOBSERVED: [], FAULT: []}
    if os.path.exists(path):
        with open(path, encoding="utf-8") as lines:
            for line in dict.fromkeys(lines):
                kind, _, text = line.rstrip("\n").partition("\t")
                notes[kind].append(text)
    return notes
