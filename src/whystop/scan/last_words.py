"""What the last few characters of a text say about whether it was over."""

import re

from whystop.records.output import Unclosed
from whystop.scan.json_text import parse

_SENTENCE_ENDS = tuple(".!?。！？｡؟।")
_CLOSERS = "\"')]*_”’」』）】»"

_TOKEN_REST = re.compile(r"[A-Za-z]{1,12}|[^\w\s]{1,3}|[^\x00-\x7f]").fullmatch
_LIST_NUMBER = re.compile(r"\n *\d+\.\Z").search
_LEAD_IN = re.compile(r"[^\W\d][)）*]*[:：]\**\Z").search
_EMOJI_NAME = re.compile(r"(?:\A|\s):\w+:\Z").search
# A year, or a number that has its decimals already, is whole.
_SHORT_NUMBER = re.compile(r"(?<![\w.,:/-])(?:\d{1,3},)*\d{1,3}\Z|(?<=[^\x00-\x7f])\d{1,3}\Z").search


def is_finished(body: str) -> bool:
    if body[-8:].rstrip(_CLOSERS).endswith(_SENTENCE_ENDS):
        return not _LIST_NUMBER(body[-5:])
    # JSON that nobody asked for.
    return body.endswith(("}", "]")) and body[0] in "{[" and parse(body) == "valid"


def is_rest_of_token(stop: str, rest: str) -> bool:
    """Transformers and servers like it keep the whole token that completed the stop."""
    return stop[-1] not in "\r\n" and _TOKEN_REST(rest) is not None


def unclosed(text: str) -> Unclosed | None:
    """Where a stop could have cut it short. Which stops were sent decides whether one did."""
    last = text[-24:]
    if last[-1:].isdigit():
        return "number" if _SHORT_NUMBER(last) else None
    last = last.rstrip()
    return "lead_in" if last[-1:] in ":：*" and _LEAD_IN(last) and not _EMOJI_NAME(last) else None
