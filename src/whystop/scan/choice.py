"""Scans all that one choice wrote: its text, its reasoning and its tool arguments."""

from whystop.records import Output, Request

_SENTENCE_ENDS = tuple(".!?。！？")
_TAIL_CHARS = 256


class ChoiceScanner:
    """The result does not depend on how the text was split. Pieces cost least in blocks of a few KB."""

    __slots__ = ("_chars", "_reasoning_chars", "_stops", "_tail")

    def __init__(self, request: Request) -> None:
        self._stops = request.stops
        self._chars = 0
        self._reasoning_chars = 0
        self._tail = ""

    def text(self, piece: str) -> None:
        self._chars += len(piece)
        self._tail = (self._tail + piece)[-_TAIL_CHARS:]

    def reasoning(self, piece: str) -> None:
        self._reasoning_chars += len(piece)

    def arguments(self, call: int, piece: str) -> None:
        """A piece of the JSON arguments of the tool call with this index."""

    def logprobs(self, entries: list[object]) -> None:
        """The next entries of a chat choice's `logprobs.content`."""

    def finish(self) -> Output:
        tail = self._tail
        return Output(
            scanned=True,
            chars=self._chars,
            reasoning_chars=self._reasoning_chars,
            ending_stop=next((stop for stop in self._stops if stop and tail.endswith(stop)), None),
            finished=tail.rstrip().endswith(_SENTENCE_ENDS),
        )
