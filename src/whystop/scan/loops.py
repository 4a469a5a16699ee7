"""Finds the loop that an output ends in.

Only a repetition that runs to the very end counts: a refrain or a table that the model went on from is
none. The search looks at a bounded tail with a bounded number of C-speed passes, whatever the length.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from whystop.model.output import Loop
from whystop.scan import units
from whystop.scan.counters import NUMBER, counted_repeats

WINDOW = 8200
"""Characters looked at: two rounds of the longest block, 4,000 characters, and some slack."""
TOKEN_WINDOW = 4096

_PROBE = 12
_MOST_CANDIDATES = 24
SHORTEST = 16


_Pairs = tuple[tuple[int, int], ...]
_Kind = Literal["token", "character", "word", "phrase", "block", "counter"]


class _Bar(NamedTuple):
    """Pairs of (repeats, length), of which a repetition must reach one.

    Text is measured in UTF-8 bytes, which follow tokens more closely than characters do across scripts.
    """

    likely: _Pairs
    runaway: _Pairs
    certain: _Pairs


_PROSE = _Bar(
    likely=((6, 48), (3, 120), (2, 1200)),
    runaway=((12, 200), (5, 300), (4, 800)),
    certain=((20, 400), (8, 1000), (4, 3000), (2, 8000)),
)
# A song may end on its chorus, or on one line, many times over.
_LINES = _PROSE._replace(runaway=((17, 700), (10, 900), (4, 2000)))
_SENTENCE_LINES = _PROSE._replace(runaway=((8, 450), (6, 600), (4, 1200)))
_FILLER = _Bar(
    likely=((12, 256), (3, 1500), (2, 4000)), runaway=((20, 6000), (2, 8000)), certain=((20, 2000), (2, 8000))
)
_DATA = _FILLER._replace(likely=((12, 400), (3, 1500), (2, 4000)))
_STRUCTURE = _DATA._replace(runaway=((40, 3000), (2, 8000)))
_SAME_STEP = _Bar(likely=((8, 160), (5, 400)), runaway=((8, 400), (6, 600)), certain=((50, 2000), (8, 6000)))
# Made-up records, logs and numbered rows are often just what was asked for, however many there are.
_COUNTED_PROSE = _SAME_STEP._replace(runaway=(), certain=())
_COUNTED_ROWS = _Bar(likely=((300, 1500),), runaway=(), certain=())
_TOKENS = _Bar(
    likely=((8, 32), (3, 40), (2, 300)),
    runaway=((64, 64), (12, 128), (8, 160), (4, 320)),
    certain=((20, 128), (8, 256), (4, 768), (2, 2000)),
)

# Keeps ids clear of the surrogates, which are no characters.
TOKEN_OFFSET = 0x10000
TOKEN_RANGE = 0x100000


def find_loop(text: str) -> Loop | None:
    if len(text) < SHORTEST:
        return None
    tail = text[-WINDOW:]
    # A cut in mid-character leaves a replacement character, which would hide the period.
    body = tail.removesuffix("\ufffd").rstrip()
    if len(tail) - len(body) >= SHORTEST and (loop := _whitespace(tail[len(body) :])):
        return loop
    probe = body[-_PROBE:]
    if body.rfind(probe, 0, -1) >= 0:
        return _exact(body) or _counted(body)
    return _counted(body) if NUMBER.search(probe) else None


def find_token_loop(tokens: str) -> Loop | None:
    """Find the loop that `tokens` end in. They have one character each, as `spell` writes them."""
    for period, span in _periods(tokens[-TOKEN_WINDOW:]):
        kind: _Kind = "token" if period == 1 else "phrase" if period <= 50 else "block"
        if loop := _judge(_TOKENS, kind, span // period, span, span):
            return loop
    return None


def spell(ids: Sequence[int]) -> str:
    return "".join([chr(TOKEN_OFFSET + token % TOKEN_RANGE) for token in ids])


def _whitespace(run: str) -> Loop | None:
    # Spaces pad tables, and a token holds many of them; line breaks do neither.
    size = len(run) + 11 * run.count("\n")
    return Loop("whitespace", len(run), len(run), size >= 480, size >= 1200) if size >= 192 else None


def _exact(text: str) -> Loop | None:
    for period, span in _periods(text):
        unit = text[-period:]
        kind: _Kind = "phrase" if period <= 200 else "block"
        if period == 1:
            kind = "character"
        elif unit.isascii() and period <= 12 and unit.count(" ") == 1:
            kind = "word"
        if loop := _judge(_bar_of(unit), kind, span // period, span, span * units.size(unit) // period):
            return loop
    return None


def _bar_of(unit: str) -> _Bar:
    if units.is_filler(unit):
        return _FILLER
    if units.is_structure(unit):
        return _STRUCTURE if any(map(str.isalpha, unit)) else _DATA
    if "\n" not in unit:
        return _PROSE
    return _SENTENCE_LINES if units.is_sentence(unit) else _LINES


def _counted(text: str) -> Loop | None:
    probe = max(NUMBER.split(text[-3 * _PROBE :]), key=len)[-_PROBE:]
    if text.count(probe) < 5:
        return None
    skeleton = NUMBER.sub("\0", text)
    for period, span in _periods(skeleton):
        unit = skeleton[-period:]
        if span < 5 * period or "\0" not in unit:
            continue
        repeats = counted_repeats(text, unit.count("\0"), span // period)
        unit = unit.replace("\0", "0")
        if units.is_structure(unit):
            bar = _COUNTED_ROWS
        elif units.repeats_a_step(text[-5 * period :]):
            bar = _SAME_STEP
        else:
            bar = _COUNTED_PROSE if units.is_sentence(unit) else _COUNTED_ROWS
        if loop := _judge(bar, "counter", repeats, repeats * period, repeats * units.size(unit)):
            return loop
    return None


def _periods(text: str) -> Iterator[tuple[int, int]]:
    """Each (period, span), shortest first, such that the last `span` characters hold two rounds or more."""
    if len(text) < SHORTEST or text.rfind(text[-_PROBE:], 0, -1) < 0:
        return
    # Only the forward search of `str` is linear in the worst case.
    backwards = text[::-1]
    matched, period = _PROBE - 1, 0
    for _ in range(_MOST_CANDIDATES):
        # A longer period has to explain more of the ending than the last one did.
        period = backwards.find(backwards[: matched + 1], period + 1)
        if period < 0 or 2 * period > len(text):
            return
        matched = _matching(backwards, period, matched + 1)
        if matched >= period:
            yield period, matched + period


def _matching(text: str, shift: int, low: int) -> int:
    """How far `text` agrees with itself shifted, given that `low` characters do."""
    high = len(text) - shift
    while low < high:
        middle = (low + high + 1) // 2
        if text.startswith(text[low:middle], shift + low):
            low = middle
        else:
            high = middle - 1
    return low


def _judge(bar: _Bar, kind: _Kind, repeats: int, span: int, size: int) -> Loop | None:
    likely, runaway, certain = (
        any(repeats >= fewest and size >= least for fewest, least in pairs) for pairs in bar
    )
    return Loop(kind, repeats, span, runaway, certain) if likely else None
