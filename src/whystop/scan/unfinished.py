"""Whether a text breaks off, judged by its own habits.

A last line without a full stop proves nothing: labels, headings, verse, signatures and many lists have none.
It is a sign of a cut only where the text closes its other lines of the same kind, or where it has opened
something that is still open. No rule depends on the words of a language.
"""

import re
from unicodedata import category

from whystop.model.output import BreaksOff
from whystop.scan.json_text import parse
from whystop.scan.last_words import SENTENCE_ENDS, is_closed
from whystop.scan.patterns import Lazy

_LOOKED_AT = 3000
# Widths of a line, in Latin letters.
_NAME = 14
"""A line up to this width may be a signature, whatever comes before it."""
_LABEL = 30
_TITLE = 90
"""Few titles and lines of verse are longer."""

_ITEM = Lazy(r"\s*(?:[-*+•・]\s|\(?(?:\d{1,3}|[a-z])[.)、）](?!\d))")
_BARE_ITEM = Lazy(r"\s*\d{1,3}[.)]?")
_NUMBERED = Lazy(r"[\s#*]*(\d{1,3})[.)、）](?!\d)")
_ABBREVIATION = Lazy(r"\b(?:[A-Z][a-z]{1,3}|vs)\.")
# A Western sentence ends in a mark and a space, unless the mark follows a list number or an initial.
_SENTENCE_BREAK = Lazy(rf"(?:[^\W\d]{{2}}|[)\"”»%]|\d\d)(?:\.| ?[!?])[)\"”»*]*\s+\S|[{SENTENCE_ENDS[3:]}].")
# An address, a hashtag, an attribution, a copyright notice, or indented code.
_NEVER_CLOSED = Lazy(r"(?:https?://|www\.|\S@|#)\S+\Z|\A\s*(?:[—–~©]|--)|\A(?: {4}|\t)(?!\s*[-*+] )")
_OPENS_AS_JSON = Lazy(r'\s*(?:\[\s*)?\{\s*"')
_FENCED = Lazy(r"(?ms)^ *```.*?```(?=\n)")
_RESULT = Lazy(r"(?:\d|\b[A-Z])\Z")
"""This matches results such as "The answer is 42", which prompts ask for without a full stop."""
_FIGURE = Lazy(r"(?:=|[≈+×*/]) ?[-$€£¥]?\d[\d.,]*(?: ?[^\W\d]{1,12})?\Z|\d[\d.,]{5}\d\Z")
"""A sum or a long number, after which a full stop would be misread."""
_ATTRIBUTION = Lazy(r"(?:[.!?。\"”»」]\**\s*[-—–―~]{1,2}|\A\W*(?i:sources?):) ?\**[^\Wa-z\d][^.!?]{0,60}\Z")
_OPENING_QUOTE = Lazy(r"\S[ (：:][`\"“‘「]\Z|[^\x00-\x7f]「\Z")
_FIELD = Lazy(r"\W*[\w ]{1,24}\**[:：]")
# Code, markup, and the scripts that end no sentence with a mark: Thai and Lao.
_NOT_PROSE = Lazy(r"[=;{}<>|_\\\u0e00-\u0eff]|\A[A-Z]{4}|\A[a-z]")
_PAIRS = dict(zip("(（[「『《«", ")）]」』》»", strict=True))
_COMMAS = ",，、،"
_JOINING = tuple(_COMMAS + "(（[「")


def breaks_off(text: str, in_fence: bool) -> BreaksOff | None:
    """Tell what a reply breaks off inside, given its end, which is not a closed sentence."""
    body = text[-_LOOKED_AT:].rstrip()
    if in_fence:
        return None if _is_whole_in_fence(body) else "fence"
    if _OPENS_AS_JSON.re.match(text) and not body.endswith(("}", "]")) and parse(text) == "open":
        return "bracket"
    lines = _FENCED.re.sub("Code:", body).split("\n")
    last = lines.pop()
    if last.lstrip().startswith("|"):
        return "row" if _is_short_row(last, lines[-1].strip() if lines else "") else None
    if _OPENING_QUOTE.re.search(last[-3:]) and (last[-1] not in '`"' or last.count(last[-1]) % 2):
        return "quote"
    if _BARE_ITEM.re.fullmatch(last) and _is_next_item(last, lines):
        return "item"
    if not _ends_in_a_word(last) or (not lines and _width(last) < _LABEL):
        return None
    if _leaves_open(last) and not last.startswith(("    ", "\t")):
        return "bracket"
    if _NEVER_CLOSED.re.search(last[-200:]):
        return None
    if _FIGURE.re.search(last[-48:]) or _is_attribution(last, lines):
        return None
    if _ITEM.re.match(last):
        return "item" if _is_cut_item(last, lines) else None
    return "sentence" if _is_cut_sentence(last, lines) else None


def _is_whole_in_fence(body: str) -> bool:
    """True if an open code fence is no sign of a cut."""
    # Models leave a stray bracket after the closing fence, or forget the fence after whole JSON.
    opening, _, inside = body.rpartition("```")[2].partition("\n")
    if not (opening + inside).strip("}])\"'`.,; \n"):
        return True
    return inside.lstrip().startswith(("{", "[")) and parse(inside) in ("valid", "empty")


def _ends_in_a_word(line: str) -> bool:
    """True if a line ends in a word or a joining mark."""
    # Indic scripts end many words in a vowel sign, which `isalnum` does not count.
    last = line[-1:]
    if line.endswith((":(", ":-(")):
        return False
    return (
        last.isalnum() or line.endswith(_JOINING) or ("\u0600" < last < "\u1800" and category(last)[0] == "M")
    )


def _leaves_open(line: str) -> bool:
    if any(line.rfind(opening) > line.rfind(closing) for opening, closing in _PAIRS.items()):
        return not re.search(r"[:;]-?\(", line)  # a sad face
    if line.rfind("“") > line.rfind("”") and "„" not in line:  # German closes a quotation with “
        return True
    # These open and close with the same mark, so an odd one opens only if a word follows it.
    return any(
        line.count(mark) % 2 and f" {mark}" in f" {line}".replace(f"{mark} ", "") for mark in ('"', "**")
    )


def _is_attribution(last: str, lines: list[str]) -> bool:
    """Whether the text ends in a name after a dash, on the line of what is quoted or under it."""
    above = next((line.rstrip() for line in reversed(lines) if line.strip()), "")
    is_list = _ITEM.re.match(above) or not above.rstrip("*_").endswith(tuple('"”»」'))
    return _ATTRIBUTION.re.search((last if is_list else above[-1] + last)[-80:]) is not None


def _is_next_item(number: str, lines: list[str]) -> bool:
    """Whether this number goes on from a list's last one. Without its mark, it may also be an answer."""
    numbers = [0, *(int(found[1]) for found in map(_NUMBERED.re.match, lines) if found)]
    is_marked = number.endswith((".", ")")) and any(lines)
    return int(number.strip().rstrip(".)")) == numbers[-1] + 1 and (is_marked or len(numbers) > 2)


def _is_cut_item(last: str, lines: list[str]) -> bool:
    items = [line for line in lines if _ITEM.re.match(line) and not _introduces(line)]
    siblings = [line for line in items if _indent(line) == _indent(last)][-3:]
    if _SENTENCE_BREAK.re.search(last) and not any(map(_SENTENCE_BREAK.re.search, siblings)):
        return True
    # A text may be cut in its first item, but it does not end with a list of one.
    return _mostly_closed(siblings) if siblings else any(map(str.strip, lines))


def _is_cut_sentence(last: str, lines: list[str]) -> bool:
    width = _width(last)
    if width <= _TITLE:
        if last[:1].isascii() and last[:1].islower():  # a command, or casual writing
            return False
        last = last if lines else _ABBREVIATION.re.sub("", last)  # as titles have them
    if width > _LABEL and _SENTENCE_BREAK.re.search(last):
        return True
    prose = [line for line in lines if _is_prose(line)]
    if not prose:
        return width > (_LABEL if any(map(_introduces, lines)) else _TITLE) and _is_one_sentence(last)
    if last.startswith("#"):  # a heading, with nothing under it
        return not last.lstrip("# -").replace(",", "").replace(".", "").isdigit()  # GSM8K's "#### 42"
    field = _FIELD.re.match(last)
    if field and _width(last[field.end() :]) <= _LABEL:
        return False
    if width <= _LABEL and (_RESULT.re.search(last) or _is_signature(last, lines)):
        return False
    # A short line under another one that is open is a part of a signature, an address or a stanza.
    if width <= _TITLE and lines[-1].strip() and not (is_closed(lines[-1]) or _introduces(lines[-1])):
        return False
    return _mostly_closed(prose[-4:])


def _is_signature(last: str, lines: list[str]) -> bool:
    """True if the last line is a signature."""
    # A name has no word in lower case at its end, unless a farewell leads up to it.
    if "".join(lines[-2:]).rstrip().endswith(tuple(_COMMAS)):
        return True
    return _width(last) <= _NAME and not (last.split()[-1].islower() or last.endswith(_JOINING))


def _is_prose(line: str) -> bool:
    """Whether a line shows if the text closes its sentences. A short open one, such as a title, does not."""
    if is_closed(line):
        return True
    is_plain = line[:1].isalpha() and not (_introduces(line) or _ITEM.re.match(line) or "=" in line)
    return is_plain and _width(line) > _LABEL and not line.rstrip().endswith(tuple(_COMMAS))


def _is_one_sentence(line: str) -> bool:
    """True if a line is prose, and no list of keywords, which has a comma every few letters."""
    return not _NOT_PROSE.re.search(line.lstrip()[:_LABEL]) and _width(line) > 20 * sum(
        map(line.count, _COMMAS)
    )


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_short_row(last: str, previous: str) -> bool:
    return previous.endswith("|") and (not last.endswith("|") or last.count("|") < previous.count("|"))


def _introduces(line: str) -> bool:
    """A lead-in, a heading or a line in bold."""
    return line.startswith("#") or line.rstrip().endswith((":", "：", "**"))


def _mostly_closed(lines: list[str]) -> bool:
    return sum(map(is_closed, lines)) >= 0.66 * len(lines)


def _width(text: str) -> int:
    """Measure a text in letters."""
    # A Chinese, Japanese or Korean character says about as much as two or three letters.
    return len(text) if text.isascii() else len(text) + 3 * len(re.findall("[\u2e80-\ud7af]", text)) // 2
