"""How a sentence names a stop: as it was sent, masked, or not at all."""

import json
from collections.abc import Callable
from typing import NamedTuple

from whystop.diagnosis.stop_rules import VISIBLE_USE
from whystop.model.exchange import Problem

_LONGEST_QUOTE = 40


class StopNames(NamedTuple):
    sent: tuple[str, ...] = ()
    shown: tuple[str, ...] = ()
    """What stands for each of `sent`. Any other stop is shown as it is."""
    hidden: bool = False

    def of(self, stop: str | None) -> str | None:
        if stop is None or self.hidden:
            return None
        return self.shown[self.sent.index(stop)] if stop in self.sent else stop

    def phrase(self, stop: str | None, unnamed: str = "a stop") -> str:
        if stop is None or (shown := self.of(stop)) is None:
            return unnamed
        place = f" (number {self.sent.index(stop) + 1} in the list)" if self.shown.count(shown) > 1 else ""
        return f"the stop {quoted(shown[:_LONGEST_QUOTE])}{'…' * (len(shown) > _LONGEST_QUOTE)}{place}"

    def describe(self, problem: Problem) -> str:
        """A clause that says what is wrong with a request."""
        stop, other = self.phrase(problem.stop), self.phrase(problem.other, "another stop")
        return problem.template.format(stop=stop, other=other)


AS_SENT, HIDDEN = StopNames(), StopNames(hidden=True)


def quoted(stop: str) -> str:
    """Quote a stop as JSON does, with every character that does not print spelled out."""
    return escaped(json.dumps(stop, ensure_ascii=False), lambda char: json.dumps(char)[1:-1])


def escaped(text: str, spell: Callable[[str], str]) -> str:
    """Spells out what does not print, except the joiners and spaces that are part of a script's writing."""
    if text.isprintable():
        return text
    meant = {at for found in VISIBLE_USE.re.finditer(text) for at in range(*found.span())}
    return "".join(
        char if char.isprintable() or char == "\u3000" or at in meant else spell(char)
        for at, char in enumerate(text)
    )


def capitalised(clause: str) -> str:
    return clause[0].upper() + clause[1:]
