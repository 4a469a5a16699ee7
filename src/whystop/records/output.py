from typing import NamedTuple


class Output(NamedTuple):
    """What the scanners saw in one choice. The default says that nothing was read."""

    scanned: bool = False
    chars: int = 0
    reasoning_chars: int = 0
    ending_stop: str | None = None
    """The requested stop that the text ends in."""
    finished: bool = False
    """It ends in a closed sentence, or is valid and non-empty JSON."""
