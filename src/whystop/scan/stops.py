"""Finds a request's stops in a text: as they are, and in the spellings that a server will not match."""

import re
import string
import unicodedata
from functools import cache, lru_cache
from typing import NamedTuple

from whystop.model.output import Difference
from whystop.scan.patterns import Lazy

NEAR_MISS_CHARS = 64
"""Longer stops are looked for only as they are."""

_WORD = Lazy(r"[^\W_]+")
_GAP = "[ \t\u00a0\u3000]{0,3}"
_STARTS_TURN = Lazy(r"(?:\A|\n|[。！？])[ \u3000]?[*#> ]{0,4}\Z")
_ENDS_LINE = Lazy(r"[ \t*]*(?:\r?\n|\Z)")


class _Stop(NamedTuple):
    text: str
    anchors: tuple[str, ...]
    """Every spelling of the stop holds one of these, once in lower case: a cheap way to rule it out."""
    spellings: Lazy | None
    mark: tuple[str, str] = ("", "")
    """A punctuation mark of the stop in both widths. One character is far faster to look for than a word."""


class Stops:
    __slots__ = ("_cased", "_stops", "longest", "texts")

    def __init__(self, stops: tuple[str, ...]) -> None:
        self.texts = tuple(stop for stop in dict.fromkeys(stops) if stop)
        self._stops = tuple(map(_prepare, self.texts))
        self._cased = any(anchor != anchor.upper() for stop in self._stops for anchor in stop.anchors)
        self.longest = max(map(len, stops), default=0)

    def candidates(self, text: str) -> list[_Stop]:
        """The stops that may be in the text, in some spelling."""
        lowered = None if self._cased else text
        found = []
        for stop in self._stops:
            mark, other_width = stop.mark
            if mark not in text and other_width not in text:
                continue
            if lowered is None:
                lowered = text.lower()
            for anchor in stop.anchors:
                if anchor in lowered:
                    found.append(stop)
                    break
        return found


prepared = lru_cache(maxsize=256)(Stops)


def first_hit(candidates: list[_Stop], text: str, start: int, end: int) -> tuple[int, str] | None:
    """The first stop to be completed in `text[start:end]`, and where it ends."""
    hits = [
        (at + len(stop.text), at, stop.text)
        for stop in candidates
        if (at := text.find(stop.text, max(start - len(stop.text) + 1, 0), end)) >= 0
    ]
    return min(hits)[::2] if hits else None


def near_misses(
    candidates: list[_Stop], text: str, start: int, end: int
) -> list[tuple[int, str, Difference]]:
    """Find the stops in another spelling that begin in `text[start:end]`, and where each ends."""
    found = []
    for stop in candidates:
        for match in stop.spellings.re.finditer(text, start) if stop.spellings else ():
            if match.start() >= end:
                break
            if difference := _difference(stop.text, text, match):
                found.append((match.end(), stop.text, difference))
    return found


def _difference(stop: str, text: str, match: re.Match[str]) -> Difference | None:
    """Tell how a match differs from its stop. The stop itself, or a mere look-alike, gives None."""
    core, written, at = stop.strip(), match[0], match.start()
    lead = stop[: len(stop) - len(stop.lstrip())]
    if at >= len(lead) and text.startswith(stop, at - len(lead)):
        return None
    before, after = text[max(at - 8, 0) : at], text[match.end() : match.end() + 8]
    if not _WORD.re.search(core):
        # A mark in the other width, in text that is written without spaces: `好?` for the stop `？`.
        return "width" if written != core and not before[-1:].isascii() else None
    if core[0] not in "<[{【" and not _STARTS_TURN.re.search(before):
        return None
    if before.endswith(("  ", "\t")) and not written[0].isupper() and written[0].isascii():
        return None  # indented code
    if core[-1].isalnum() and not _ENDS_LINE.re.match(after):
        return None
    if core[-1] in ".:" and after[:1] in tuple("0123456789/:"):  # 1.5, 12:30, file://, user::name
        return None
    if written == core:
        # A line break before a stop is there to spare the first line.
        return "spacing" if text[:at].strip() else None
    if _narrow(written) == _narrow(core):
        return "width"
    return "spacing" if "".join(_narrow(written).split()) == "".join(_narrow(core).split()) else "case"


def _narrow(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def _prepare(stop: str) -> _Stop:
    core = stop.strip()
    # Lower case is not taken letter by letter for these two, so no anchor could be relied on.
    if "Σ" in core or "İ" in core:
        return _Stop(stop, ("",), None)
    if not core or len(core) > NEAR_MISS_CHARS:
        return _Stop(stop, (stop.lower(),), None)
    anchor = max(_WORD.re.findall(core), key=len, default=core).lower()
    widths = _other_widths()
    other = "".join(widths.get(char, char) for char in anchor)
    pattern = ""
    for last, char in zip(" " + core, core, strict=False):
        if char.isspace():
            pattern += "" if last.isspace() else r"\s{0,4}"
            continue
        if not last.isspace() and not (last.isalnum() and char.isalnum()):
            pattern += _GAP
        forms = {char, char.lower(), char.upper()}
        forms |= {widths[form] for form in forms if form in widths}
        pattern += "(?:" + "|".join(map(re.escape, sorted(forms))) + ")"
    mark = next((char for char in core if char in string.punctuation), "")
    return _Stop(stop, tuple(dict.fromkeys((anchor, other))), Lazy(pattern), (mark, widths.get(mark, mark)))


@cache
def _other_widths() -> dict[str, str]:
    """Full-width ASCII and half-width kana, to and from their usual forms."""
    forms = [chr(code) for code in range(0xFF01, 0xFF9E)]
    # Half-width kana write their voicing marks apart.
    forms += [kana + mark for kana in forms[0x75:] for mark in "ﾞﾟ"]
    pairs = [(form, usual) for form in forms if len(usual := _narrow(form)) == 1]
    return dict(pairs) | {usual: form for form, usual in pairs}
