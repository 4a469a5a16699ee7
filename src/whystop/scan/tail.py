"""The end of a long text, which is all that the search for loops needs."""

from whystop.scan.loops import WINDOW

SHORT_WINDOW = 1024
"""What is kept of reasoning once there is text, and of text once there are tool arguments."""


class Tail:
    """The end of a text that comes in pieces.

    Older text is held as UTF-8, since a single emoji makes a `str` take four bytes for each character.
    """

    __slots__ = ("_new", "_old", "_window", "chars")

    def __init__(self) -> None:
        self._old = b""
        self._new = ""
        self.chars = 0
        self._window = WINDOW

    def feed(self, piece: str) -> None:
        self.chars += len(piece)
        self._new += piece
        if len(self._new) >= SHORT_WINDOW:
            self._pack()

    def shorten(self, window: int = SHORT_WINDOW) -> None:
        if self._window > window:
            self._window = window
            self._pack()

    def read(self) -> str:
        new = self._new[-self._window :]
        return (self._old.decode(errors="surrogatepass") + new)[-self._window :] if self._old else new

    def _pack(self) -> None:
        self._old, self._new = self.read().encode(errors="surrogatepass"), ""
