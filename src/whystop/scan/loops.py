"""Finds the loop that an output ends in.

Only a repetition that runs to the very end counts: a refrain or a table that the model went on from is
none. The search looks at a bounded tail with a bounded number of C-speed passes, whatever the length.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from whystop.model.output import Loop
from whystop.scan.counters import NUMBER, counted_repeats
from whystop.scan.patterns import Lazy

WINDOW = 8200
"""Characters looked at: two rounds of the longest block, 4,000 characters, and some slack."""
TOKEN_WINDOW = 4096

_PROBE = 12
_MOST_CANDIDATES = 24
SHORTEST = 16


_Pairs = tuple[tuple[int, int], ...]
_Kind = Literal["token", "phrase", "block", "counter"]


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
_FILLER = _Bar(likely=((12, 256), (3, 1500), (2, 4000)), runaway=(), certain=((20, 2000), (2, 8000)))
_STRUCTURE = _FILLER._replace(likely=((12, 400), (3, 1500), (2, 4000)))
_COUNTED_PROSE = _Bar(
    likely=((8, 160), (5, 400)), runaway=((12, 400), (6, 600)), certain=((50, 2000), (8, 6000))
)
# Made-up records and numbered rows are often just what was asked for, however many there are.
_COUNTED_STRUCTURE = _Bar(likely=((40, 1500), (8, 6000)), runaway=(), certain=())
_TOKENS = _Bar(
    likely=((8, 32), (3, 40), (2, 300)),
    runaway=((12, 64), (5, 72), (4, 160)),
    certain=((20, 128), (8, 256), (4, 768), (2, 2000)),
)

# Rules, rows of numbers or emoji, and the runs of one letter in hex and base64.
_IS_FILLER = Lazy(
    r"[-\s\d=_*#~.,:+|/\\^·•←-⯿\u200d\u20e3\ufe0f\U0001f000-\U0001faff\U000e0020-\U000e007f]*|[A-Za-z]"
)
# What makes one emoji of several: a joiner and its part, a skin tone, a flag's second letter or its tags.
_EMOJI_PARTS = Lazy(r"\u200d.|[\ufe0f\u20e3\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]")
_HAS_STRUCTURE = Lazy(
    r"""[{}\[\]|=<>_\t\\]|["'][:,] ?["'\d\n]|":|[;),]\r?\n|\n  |\w[,;]\w.*[,;]\w|\w[,;]\w+\r?\n|\w@\w|\d:\d\d|://"""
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
    """`tokens` has one character for each token, as `spell` writes them."""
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
        bar = _FILLER if _IS_FILLER.re.fullmatch(unit) else _STRUCTURE if _is_structure(unit) else _PROSE
        kind: _Kind = "phrase" if period <= 200 else "block"
        if period == 1 or (unit.isascii() and period <= 12 and unit.count(" ") == 1):
            kind = "token"
        if loop := _judge(
            bar,
            kind,
            span // period,
            span,
            span * _bytes(_EMOJI_PARTS.re.sub("", unit + unit)) // (2 * period),
        ):
            return loop
    return None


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
        prose = any(map(str.isalpha, unit)) and not _is_structure(unit.replace("\0", "0"))
        bar = _COUNTED_PROSE if prose else _COUNTED_STRUCTURE
        if loop := _judge(bar, "counter", repeats, repeats * period, repeats * _bytes(unit)):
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


def _is_structure(unit: str) -> bool:
    # The unit may start anywhere in its round, so a mark may lie across its two ends.
    return _HAS_STRUCTURE.re.search(unit + unit[:80]) is not None


def _bytes(text: str) -> int:
    return len(text.encode(errors="replace"))


def _judge(bar: _Bar, kind: _Kind, repeats: int, span: int, size: int) -> Loop | None:
    likely, runaway, certain = (
        any(repeats >= fewest and size >= least for fewest, least in pairs) for pairs in bar
    )
    return Loop(kind, repeats, span, runaway or certain, certain) if likely else None
