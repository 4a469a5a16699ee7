"""Reads what log probabilities say of the end token. Most servers leave it out; llama.cpp sends it."""

from collections.abc import Mapping
from math import exp
from typing import Any

from whystop.model.fields import fields, items
from whystop.scan.control import END_TOKENS


class EndTokens:
    __slots__ = ("_last", "_said", "_waiting", "passed_blank", "passed_named")

    def __init__(self) -> None:
        self.passed_named = False
        self.passed_blank = False
        """A special token that is shown as nothing came in mid-text: the end token, or some other."""
        self._said = False
        self._waiting: str | None = None
        self._last: Mapping[str, Any] = {}

    def feed(self, entries: list[object]) -> None:
        for item in entries:
            entry = self._last = fields(item)
            if _is_end(entry):
                if entry["token"] or self._said:
                    self._waiting = self._waiting or entry["token"]
            elif isinstance(token := entry.get("token"), str) and token.strip():
                self._said = True
                if self._waiting is not None:
                    self.passed_named |= self._waiting != ""
                    self.passed_blank |= self._waiting == ""
                    self._waiting = None

    @property
    def chosen(self) -> bool:
        return _is_end(self._last)

    def probability(self, stops: tuple[str, ...]) -> float | None:
        """Give the probability of the end token, at the step where the text ended.

        That is the last entry only if it is the end token, or a stop: llama.cpp drops a stop's entries.
        Before a mark, a line break or a marker the end token is seldom likely, so it says nothing there.
        """
        entries = [self._last]
        token = self._last.get("token")
        if isinstance(token, str) and any(stop in token and _is_a_word(stop) for stop in stops):
            entries += map(fields, items(self._last.get("top_logprobs")))
        for entry in entries:
            value = entry.get("logprob")
            if _is_end(entry) and isinstance(value, (int, float)) and value <= 0:
                return exp(max(value, -100))
        return None


def _is_a_word(stop: str) -> bool:
    return stop.strip(" ").isalpha() and not stop.isupper()


def _is_end(entry: Mapping[str, Any]) -> bool:
    token = entry.get("token")
    if token == "":
        # Part of a character has no text either, but it has bytes.
        return entry.get("bytes") == []
    return isinstance(token, str) and token in END_TOKENS
