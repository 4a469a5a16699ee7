"""Turns a row's tokens into text, to name the stop that matched and to run the text checks."""

import re
from bisect import bisect_left
from typing import Any, NamedTuple

from whystop.integrations.transformers.foreign import Tokenizer
from whystop.model import Output, Request
from whystop.scan import ChoiceScanner

# Markers of channels and tool calls. From a server they would be leaks; here parsing them is yet to come.
_STRUCTURE = re.compile(
    r"<\|(?:start|end|channel|message|constrain|call|python_tag|tool_calls?(?:_section)?_begin)\|>"
    r"|<｜tool▁calls?▁begin｜>|\[TOOL_CALLS\]"
)


class Match(NamedTuple):
    stop: str
    tail: int
    """How many characters at the end of the text are the stop, or follow it inside its last token."""


def tokenizer_among(*candidates: Any) -> Tokenizer | None:
    """The first that can decode. A processor stands for the tokenizer that it holds."""
    for candidate in candidates:
        tokenizer: Tokenizer = getattr(candidate, "tokenizer", candidate)
        if hasattr(tokenizer, "decode") and hasattr(tokenizer, "convert_ids_to_tokens"):
            return tokenizer
    return None


def decode(tokenizer: Tokenizer, tokens: list[int]) -> str:
    text: str = tokenizer.decode(tokens, skip_special_tokens=False, clean_up_tokenization_spaces=False)
    return text


def reach(stops: tuple[str, ...]) -> int:
    """How many tokens back a match can begin, with two to spare for a leading space."""
    return max((len(stop.encode(errors="replace")) + 2 for stop in stops), default=0)


def match_stop(tokenizer: Tokenizer, tokens: list[int], stops: tuple[str, ...]) -> Match | None:
    """Find the stop that ends first inside the last token, and of several the longest."""
    window = tokens[-reach(stops) :]
    text = decode(tokenizer, window)
    # Without its last token the text may end in part of a character, which decodes as U+FFFD.
    settled = len(decode(tokenizer, window[:-1]).rstrip("\ufffd"))
    found = []
    for stop in filter(None, stops):
        start = text.find(stop, max(settled - len(stop) + 1, 0))
        if start >= 0:
            found.append((start + len(stop), start, stop))
    if not found:
        return None
    _, start, stop = min(found)
    return Match(stop, len(text) - start)


def tokens_to_stop(tokenizer: Tokenizer | None, tokens: list[int], stops: tuple[str, ...]) -> int | None:
    """How many it takes to write the first of these stops, if the row holds one."""

    def holds_stop(count: int) -> bool:
        written = decode(tokenizer, tokens[:count]) if tokenizer and stops else ""
        return any(stop in written for stop in stops if stop)

    return bisect_left(range(len(tokens)), True, key=holds_stop) if holds_stop(len(tokens)) else None


def scan_text(request: Request, text: str) -> Output:
    scanner = ChoiceScanner(request)
    scanner.text(_STRUCTURE.sub(" ", text))
    return scanner.finish()
