"""The tool calls of one choice, each as a checksum of its name and one of its arguments."""

from zlib import crc32

from whystop.model.output import Loop

_KEPT = 64
# The calls in a row, of at most `_MOST_KINDS` kinds, that make a loop likely, certain and runaway.
_LIKELY, _CERTAIN, _RUNAWAY = 12, 20, _KEPT
_MOST_KINDS = 3
_NO_ARGUMENTS = frozenset(map(crc32, (b"", b"{}", b"{ }", b"[]", b"null")))


class Calls:
    """The last few tool calls of one choice, by their index."""

    __slots__ = ("_arguments", "_names", "last_name")

    def __init__(self) -> None:
        self._names: dict[int, int | None] = {}
        self._arguments: dict[int, int] = {}
        self.last_name: str | None = None

    def name(self, call: int, name: object) -> None:
        """Note a call's name. Later pieces repeat it or leave it empty, so the first one stands."""
        names = self._names
        if names.get(call) is None:
            self.last_name = name[:64] if isinstance(name, str) and name.strip() else None
            names[call] = None if self.last_name is None else _checksum(str(name))
            if len(names) > _KEPT:
                del names[next(iter(names))]

    def add(self, call: int, arguments: str, anew: bool = False) -> None:
        sums = self._arguments
        sums[call] = _checksum(arguments, 0 if anew else sums.get(call, 0))
        if len(sums) > _KEPT:
            del sums[next(iter(sums))]

    @property
    def any_nameless(self) -> bool:
        return None in self._names.values()

    def any_empty(self, tools: tuple[str, ...]) -> bool:
        """Whether one of these tools is called with no arguments."""
        empty = {name for name, arguments in self._each() if arguments in _NO_ARGUMENTS}
        return bool(empty) and not empty.isdisjoint(map(_checksum, tools))

    def loop(self) -> Loop | None:
        """Find a loop of whole tool calls."""
        # Short arguments, such as `{}`, are too little for the search in the text to see.
        if len(self._names) < _LIKELY:
            return None
        kinds: set[tuple[int, int]] = set()
        run = 0
        for each in reversed(self._each()):
            if each not in kinds and len(kinds) == _MOST_KINDS:
                break
            kinds.add(each)
            run += 1
        if run < _LIKELY:
            return None
        return Loop("call", run // len(kinds), run, run >= _RUNAWAY, run >= _CERTAIN, "arguments")

    def _each(self) -> list[tuple[int, int]]:
        return [(name or 0, self._arguments.get(call, 0)) for call, name in self._names.items()]


def _checksum(text: str, so_far: int = 0) -> int:
    return crc32(text.encode(errors="replace"), so_far)
