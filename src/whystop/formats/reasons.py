"""Reads a finish reason. The result goes into telemetry, so free text in its place never gets through."""

import re
from functools import lru_cache
from typing import NamedTuple

from whystop.formats.dialects import CLAIMS, REASON_PARTS
from whystop.model.vocabulary import Cause

_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z_-]{0,39}")
_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*")
_LONGEST = 80
_FOLDED_CLAIMS = {word.replace("_", ""): cause for word, cause in CLAIMS.items()}


class Reason(NamedTuple):
    word: str
    claim: Cause
    inferred: bool = False


_NOT_A_WORD = Reason("other", Cause.UNKNOWN)


def read_reason(value: object) -> Reason | None:
    if not value:
        return None
    return _read(value[:_LONGEST]) if isinstance(value, str) else _NOT_A_WORD


@lru_cache(maxsize=256)
def _read(text: str) -> Reason | None:
    head, _, detail = text.partition(":")
    claim = _FOLDED_CLAIMS.get(re.sub("[-_ ]", "", head.lower()))
    if claim is not None:
        # Gemini says "content_filter: RECITATION".
        return Reason(text if detail.strip().lower() in CLAIMS else head.strip(), claim)
    if head.lower() in ("null", "none"):
        return None
    if detail or not _IDENTIFIER.fullmatch(head):
        return _NOT_A_WORD
    parts = " ".join(_PARTS.findall(head)).lower()
    hinted = (cause for pattern, cause in REASON_PARTS.items() if re.search(rf"\b(?:{pattern})\b", parts))
    return Reason(head, next(hinted, Cause.UNKNOWN), inferred=True)


def prefer_native(gateway: Reason | None, native: Reason | None) -> Reason | None:
    """Choose between a gateway's finish reason and the provider's."""
    # Gateways map what they do not know to `stop`, but may also know more than a bare `STOP` says.
    if gateway is None or native is None:
        return native or gateway
    says_little = native.claim in (Cause.END_OF_TURN, Cause.UNKNOWN)
    return gateway if says_little and gateway.claim is not Cause.END_OF_TURN else native
