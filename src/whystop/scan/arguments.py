"""Scans the JSON arguments of one choice's tool calls."""

from whystop.scan.json_text import PARSED_BYTES, JsonText, State, parse
from whystop.scan.tail import SHORT_WINDOW, Tail

_MOST_OPEN_CALLS = 64


class Arguments:
    """A call is judged and forgotten once it is closed and another has begun, so any number may come."""

    __slots__ = ("_call", "_judged", "_open", "_pending", "_tail")

    def __init__(self, call: int) -> None:
        self._tail = Tail()
        self._judged: set[State] = set()
        self._open: dict[int, JsonText] = {}
        self._call = call
        self._pending = ""

    def feed(self, call: int, piece: str) -> None:
        if call != self._call:
            self._leave_call()
            self._call = call
        self._pending += piece
        if len(self._pending) >= SHORT_WINDOW:
            self._flush()

    def tail(self) -> str:
        """Of all calls in a row: the same call over and over is a loop too."""
        return self._tail.read() + self._pending

    def states(self) -> set[State]:
        if not self._open:
            return self._judged | {parse(self._pending)}
        self._flush()
        return self._judged | {text.state() for text in self._open.values()}

    def _flush(self) -> None:
        if self._call not in self._open:
            self._open[self._call] = JsonText()
        self._open[self._call].feed(self._pending)
        self._tail.feed(self._pending)
        self._pending = ""
        if len(self._open) > 1 and sum(text.held for text in self._open.values()) > PARSED_BYTES:
            for text in self._open.values():
                text.let_go()

    def _leave_call(self) -> None:
        may_be_closed = self._pending.rstrip()[-1:] in "}]"
        self._flush()
        crowded = len(self._open) > _MOST_OPEN_CALLS
        if may_be_closed or crowded:
            state = self._open[self._call].state()
            # Some servers send pieces of several calls in turn, so an open one may yet go on.
            if state != "open" or crowded:
                self._judged.add(state)
                del self._open[self._call]
