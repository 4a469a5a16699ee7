"""Scans the JSON arguments of one choice's tool calls."""

from whystop.scan.json_text import PARSED_BYTES, JsonText, State, parse
from whystop.scan.tail import SHORT_WINDOW, Tail

_MOST_OPEN_CALLS = 32
_CROWDED_WINDOW = 128


class Arguments:
    """A call is judged and forgotten once it is closed and another has begun, so any number may come."""

    __slots__ = ("_before", "_call", "_judged", "_open", "_pending")

    def __init__(self, call: int) -> None:
        self._before = Tail()
        self._before.shorten()
        self._judged: set[State] = set()
        self._open: dict[int, JsonText] = {}
        self._call = call
        self._pending = ""

    def feed(self, call: int, piece: str) -> None:
        if call != self._call:
            self._leave_call()
            self._call = call
        if not self._pending and call not in self._open and piece.startswith('"'):
            self._judged.add("malformed")  # encoded twice: it parses, but to a string
        self._pending += piece
        if len(self._pending) >= SHORT_WINDOW:
            self._flush()

    def restate(self, call: int, whole: str) -> None:
        """Replace a call's streamed arguments with the final ones. Calls already parsed are skipped."""
        if call == self._call or call in self._open:
            self.feed(call, "")
            self._open.pop(call, None)
            self._pending = ""
            self.feed(call, whole)

    def tail(self) -> str:
        """Give the latest arguments, with earlier calls', since the same call over and over is a loop too."""
        last = self._flush().read() if self._open else self._pending
        return self._before.read() + last

    def states(self) -> set[State]:
        if not self._open:
            return self._judged | {parse(self._pending)}
        self._flush()
        return self._judged | {text.state() for text in self._open.values()}

    def _flush(self) -> JsonText:
        text = self._open.get(self._call) or self._open.setdefault(self._call, JsonText())
        text.feed(self._pending)
        self._pending = ""
        if len(self._open) > 1 and sum(each.chars for each in self._open.values()) > PARSED_BYTES // 4:
            for each in self._open.values():
                if each is not text:
                    each.shorten(_CROWDED_WINDOW)
        return text

    def _leave_call(self) -> None:
        text = self._flush()
        state = text.state()
        # Some servers send pieces of several calls in turn, so an open one may yet go on.
        if state != "open" or len(self._open) > _MOST_OPEN_CALLS:
            self._judged.add(state)
            self._before.feed(text.read())
            del self._open[self._call]
