"""What the last few characters of a text say about whether it was over."""

from whystop.model.output import Unclosed
from whystop.scan.json_text import parse
from whystop.scan.patterns import Lazy

SENTENCE_ENDS = (
    ".!?…‼⁇⁈⁉"
    "。！？｡．"  # Chinese, Japanese
    "؟۔܁"  # Arabic, Urdu, Syriac
    "।॥෴"  # Indic scripts
    "።፧։\u037e჻"  # Ethiopic, Armenian, Greek, Georgian
    "။។៕๚๛ฯ།༎᠃᠉"  # Burmese, Khmer, Thai, Tibetan, Mongolian
    "᙮᱾᱿꓿꘎꯫꧉"  # Canadian syllabics, Ol Chiki, Lisu, Vai, Meitei, Javanese
)
_SENTENCE_ENDS = tuple(SENTENCE_ENDS)
_LONGEST_TOKEN = 32
_CLOSERS = "\"')]*_”’」』）】»«“›〉》〕］"

_TOKEN_REST = Lazy(r"[A-Za-z]{1,12}|[^\w\s]{1,3}|[^\x00-\x7f]")
_CLOSED = Lazy(r"(?:</[\w:-]+>|[.!?。！？] ?[\u2600-\u27bf\u200d\ufe0f\U0001f1e6-\U0001faff]+)\Z")
"""A closing tag, or emoji after a sentence."""
_LIST_NUMBER = Lazy(r"\n *\d+\.\Z")
_LEAD_IN = Lazy(r"[^\s\d:][ \u00a0]?[:：]\**\Z")
_LABEL = r"\**[^\W\d][\w ]{0,23}\**[:：]"
_FIELD = Lazy(rf"(?:(?:\A|\n){_LABEL}[^\n]+\n+{_LABEL}|\b(?i:action input):)\**\Z")
"""A label alone on its line, after a line with a label and a value: a form, such as ReAct's."""
_EMOJI_NAME = Lazy(r"(?:\A|\s):\w+:\Z")
# A year, or a number that has its decimals already, is whole.
_SHORT_NUMBER = Lazy(r"(?<![\w.,:/-])(?:\d{1,3},)*\d{1,3}\Z|(?<=[^\x00-\x7f])\d{1,3}\Z")


def is_closed(line: str) -> bool:
    return line.rstrip()[-8:].rstrip(_CLOSERS).endswith(_SENTENCE_ENDS)


def is_finished(text: str, in_fence: bool | None) -> bool:
    """Tell whether a text looks finished. `in_fence` is None where `text` is the whole reply."""
    body = text.rstrip()
    if is_closed(body):
        return not _LIST_NUMBER.re.search(body[-5:])
    if body.endswith("```"):
        return body.count("```") % 2 == 0 if in_fence is None else not in_fence
    if body[-1:].isalnum():
        return False
    if _CLOSED.re.search(body[-32:]):
        return True
    # JSON that nobody asked for.
    return body.endswith(("}", "]")) and body[0] in "{[" and parse(body) == "valid"


def runs_on(stop: str, after: str) -> bool:
    """True if real text follows a stop."""
    # Transformers and servers like it keep the whole token that completed the stop, which is no fault.
    if len(after) > _LONGEST_TOKEN:
        return True
    rest = after.rstrip()
    return bool(rest) and (stop[-1] in "\r\n" or _TOKEN_REST.re.fullmatch(rest) is None)


def unclosed(text: str) -> Unclosed | None:
    """Tell what a text ends inside. The stops that were sent then decide whether one cut it there."""
    last = text[-24:]
    if last[-1:].isdigit():
        return "number" if _SHORT_NUMBER.re.search(last) else None
    last = last.rstrip()
    if last[-1:] in ":：*" and _LEAD_IN.re.search(last) and not _EMOJI_NAME.re.search(last):
        return "field" if _FIELD.re.search(text[-400:].rstrip()) else "lead_in"
    return None
