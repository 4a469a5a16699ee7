"""Checks JSON that comes in pieces. Up to 64 KB it is parsed; past that, it is only checked for balance."""

import json
from typing import Literal

from whystop.scan.tail import SHORT_WINDOW, Tail

PARSED_BYTES = 64 * 1024

State = Literal["blank", "empty", "valid", "open", "doubled", "malformed"]
"""`empty` is valid and holds nothing, as `{}`; `open` ends inside a string, an object or an array; `doubled`
is a whole value and then an object."""

_BRACKETS_AND_QUOTES = b'{}[]"'
_ALL_BUT_THOSE = bytes(sorted(set(range(256)) - set(_BRACKETS_AND_QUOTES)))
_decode = json.JSONDecoder().decode


class JsonText(Tail):
    """JSON that comes in pieces. While the whole text is held, that serves as its tail too."""

    __slots__ = ("_arrays", "_escaped", "_first", "_held", "_in_string", "_objects", "_parsable")

    def __init__(self) -> None:
        super().__init__()
        self._held = b""
        self._parsable = True
        self._first = b""
        self._objects = self._arrays = 0
        self._in_string = self._escaped = False

    def feed(self, piece: str) -> None:
        data = piece.encode(errors="surrogatepass")
        if self._parsable and len(self._held) + len(data) <= PARSED_BYTES:
            self._held += data
            self.chars += len(piece)
        else:
            self.let_go()
            self._count(data)
            super().feed(piece)

    def let_go(self) -> None:
        """Free the text. From here on, only its balance and its tail are known."""
        if self._parsable:
            self._count(self._held)
            self._new = self.read()
            self._held, self._parsable = b"", False
            self._pack()

    def shorten(self, window: int = SHORT_WINDOW) -> None:
        self.let_go()
        super().shorten(window)

    def read(self) -> str:
        return self._text()[-self._window :] if self._parsable else super().read()

    def state(self) -> State:
        if self._parsable:
            return parse(self._text())
        return self._balance("valid" if self._first in b'{["' else "malformed")

    def _text(self) -> str:
        return self._held.decode(errors="surrogatepass")

    def _balance(self, balanced: State) -> State:
        if not self._first:
            return "blank"
        if self._objects < 0 or self._arrays < 0:
            return "malformed"
        if self._in_string or self._objects or self._arrays:
            return "open" if self._first in b'{["' else "malformed"
        return balanced

    def _count(self, data: bytes) -> None:
        self._first = self._first or data.lstrip()[:1]
        data = (b"\\" + data if self._escaped else data).replace(b"\\\\", b"__")
        self._escaped = data.endswith(b"\\")
        parts = data.replace(b'\\"', b"").translate(None, _ALL_BUT_THOSE).split(b'"')
        outside = b"".join(parts[self._in_string :: 2])
        self._in_string ^= len(parts) % 2 == 0
        self._objects += outside.count(b"{") - outside.count(b"}")
        self._arrays += outside.count(b"[") - outside.count(b"]")


def parse(text: str) -> State:
    try:
        return "empty" if _decode(text) in ({}, [], "") else "valid"
    except json.JSONDecodeError as error:
        balanced: State = "doubled" if error.msg == "Extra data" and text[error.pos] == "{" else "malformed"
    except (RecursionError, ValueError):  # deeper nesting or longer numbers than Python reads
        balanced = "valid"
    whole = JsonText()
    whole._count(text.encode(errors="replace"))
    return whole._balance(balanced)
