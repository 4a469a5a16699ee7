"""Scans a text that has grown past one block. A shorter one is scanned in one go, when it ends."""

import re
from copy import copy

from whystop.model import Request
from whystop.scan.json_text import JsonText
from whystop.scan.marks import CONTEXT, Marks
from whystop.scan.stops import Stops
from whystop.scan.tail import Tail

_BLOCK = 2048
LONG = _BLOCK + CONTEXT

_STARTS_AS_JSON = re.compile(r'\s*(?:\{\s*(?:"|\Z)|\[\s*(?:["{\[]|-?[\d.]+,|\Z))').match
THINKING_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<seed:think>": "</seed:think>",
    "<mm:think>": "</mm:think>",
    "[THINK]": "[/THINK]",
}
"""Some servers leave the reasoning in the text, between these."""
_OPENING_TAGS, _CLOSING_TAGS = tuple(THINKING_TAGS), tuple(THINKING_TAGS.values())


def needs_json_check(request: Request, text: str) -> bool:
    return request.wants_json or bool(request.stops and _STARTS_AS_JSON(text, 0, _BLOCK))


def awaited_tag(text: str) -> str | None:
    """The tag that closes the reasoning which the text begins with."""
    start = text[:_BLOCK].lstrip()
    if not start.startswith(_OPENING_TAGS):
        return None
    return next(closing for opening, closing in THINKING_TAGS.items() if start.startswith(opening))


def is_reasoning_alone(tail: str, began_thinking: bool) -> bool:
    """Whether a text ends where its reasoning does. A chat template may have written the opening tag."""
    body = tail.rstrip()
    if not body.endswith(_CLOSING_TAGS):
        return False
    opening, closing = next(pair for pair in THINKING_TAGS.items() if body.endswith(pair[1]))
    if body.count(closing) > 1:
        return False
    return began_thinking or (opening not in body and f"\n{body}".endswith(f"\n{closing}"))


class LongText:
    """Scans a long text, a block at a time.

    Blocks are counted from the start of the text, so the marks do not depend on how it was fed.
    """

    __slots__ = (
        "_marks",
        "_offset",
        "_start",
        "_stops",
        "_window",
        "awaited",
        "stripped_length",
        "tail",
        "thinking",
    )

    def __init__(self, request: Request, stops: Stops | None, start: str) -> None:
        self._stops = stops
        self._marks = Marks(request)
        self._window = ""
        self._offset = 0  # of the window in the text
        self._start = 0  # of the next block in the window
        self.stripped_length = 0
        """Where the last character that is not whitespace ends."""
        self.tail = JsonText() if needs_json_check(request, start) else Tail()
        self.awaited = awaited_tag(start)
        self.thinking = self.awaited is not None

    def feed(self, piece: str) -> int:
        """Scan a piece, and return how many more characters it takes to fill a block."""
        if stripped_length := len(piece.rstrip()):
            self.stripped_length = self.tail.chars + stripped_length
        self.tail.feed(piece)
        window, start = self._window + piece, self._start
        if self.thinking and self.awaited and self.awaited in window:
            self.thinking = False
        behind = max(CONTEXT, self._stops.longest if self._stops else 0)
        while len(window) - start >= LONG:
            left = max(start - behind, 0)
            block = window[left : start + LONG]
            self._marks.scan(self._stops, block, start - left, start - left + _BLOCK, self._offset + left)
            start += _BLOCK
        left = max(start - behind, 0)
        self._window, self._start, self._offset = window[left:], start - left, self._offset + left
        return LONG - (len(window) - start)

    def marks(self) -> Marks:
        """Give the marks as they stand if the text ends here."""
        marks = copy(self._marks)
        marks.scan(self._stops, self._window, self._start, len(self._window), self._offset)
        return marks
