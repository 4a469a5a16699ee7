"""What kind of text a repetition is made of. Data and decoration repeat far more than prose does.

A unit is one round of the repetition, and may start anywhere in it.
"""

from whystop.scan.counters import NUMBER
from whystop.scan.patterns import Lazy

# Rules, rows of numbers or emoji, and the runs of one letter in hex and base64.
_FILLER = Lazy(
    r"[-\s\d=_*#~.,:+|/\\^·•\u2190-\u2bff\u200d\u20e3\ufe0f\U0001f000-\U0001faff\U000e0020-\U000e007f]*"
    r"|[A-Za-z]"
)
# What makes one emoji of several: a joiner and its part, a skin tone, a keycap, a flag's tags.
_EMOJI_PARTS = Lazy(r"\u200d.|[\ufe0f\u20e3\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]")
_STRUCTURE = Lazy(
    r"""[{}\[\]|｜=<>_\t\\]|["'][:,] ?["'\d\n]|":|[;),]\r?\n|\n  |\w   +\w"""
    r"|[,;][!-~]*[,;]\w|\w[,;][A-Za-z]|\n\d+[,;，]|\n[!-~]+\r?\n"  # separated values, or one to a line
    r"|\w@\w|\d:\d+:\d|://|\b(?:null|None|NaN|true|false),|\n(?:INFO|DEBUG|WARN|ERROR)"
)
_SENTENCE = Lazy(r"(?:[^\W\d]+,? ){2}.*[.!?]\s|[^\W\d\x00-\x7f]{4}[。！？]")
_ORDINAL = Lazy(
    r"(?:\n|(?<=[.。]) ?)[ *#]*(?i:(?:step|schritt|étape|paso|passo|шаг|第) ?)?"
    rf"(?:{NUMBER.pattern})步?[.):、：]"
)
_WORDS = Lazy(r"(?:[^\W\d]+\W+){3}|[^\W\d\x00-\x7f]{6}")
_WRAP = 80


def is_filler(unit: str) -> bool:
    return _FILLER.re.fullmatch(unit) is not None


def is_structure(unit: str) -> bool:
    return _STRUCTURE.re.search(unit + unit[:_WRAP]) is not None


def is_sentence(unit: str) -> bool:
    return _SENTENCE.re.search(unit[-2 * _WRAP :] + unit[: 2 * _WRAP]) is not None


def repeats_a_step(text: str) -> bool:
    """Whether it ends in a numbered list whose items are the same. In data, the number is in them too."""
    *earlier, last = _ORDINAL.re.split(text)[1:-1] or [""]
    return last in earlier and _WORDS.re.search(last[:_WRAP]) is not None


def size(unit: str) -> int:
    """Measure a unit in UTF-8 bytes, with an emoji counted once however it is put together."""
    if unit.isascii():
        return len(unit)
    return len(_EMOJI_PARTS.re.sub("", unit).encode(errors="replace"))
