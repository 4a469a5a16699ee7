"""What a server's error says about an ending. Its message is searched, and never kept."""

import re
from collections.abc import Iterator

from whystop.formats.dialects import ERROR_CODES, ERROR_PHRASES
from whystop.model import Interruption
from whystop.model.fields import Members, fields, items
from whystop.model.vocabulary import Cause

_CODE = re.compile(r"[a-z][a-z_]{0,47}")
_SEARCHED_CHARS = 1000
_DEEPEST = 4
# Under any other status, a talk of tokens is about a rate limit, a quota or the server's own trouble.
_ABOUT_THE_REQUEST = (None, 200, 400, 403, 413, 422)


def read_error(status: int | None, body: object) -> Interruption:
    """`body` is decoded JSON, with or without its outer `error` object, or plain text."""
    layers = list(_layers(body))
    codes = [
        code
        for layer in reversed(layers)
        for code in (layer.get("code"), layer.get("type"))
        if isinstance(code, str) and code != "error"
    ]
    cause = next((ERROR_CODES[code] for code in map(str.lower, codes) if code in ERROR_CODES), None)
    if cause is None and status in _ABOUT_THE_REQUEST:
        messages = [body, *(layer.get(key) for layer in layers for key in ("message", "error", "detail"))]
        text = " ".join(message[:_SEARCHED_CHARS] for message in messages if isinstance(message, str)).lower()
        cause = next((cause for phrase, cause in ERROR_PHRASES.items() if phrase in text), None)
    name = next(filter(_CODE.fullmatch, codes), None) or _status_name(status, layers)
    return Interruption(cause or Cause.ERROR, error_type=name)


def _layers(body: object) -> Iterator[Members]:
    layer = fields(next(iter(items(body)), body))  # Gemini wraps its error in a list
    for _ in range(_DEEPEST):
        if not layer:
            return
        yield layer
        layer = fields(layer.get("error") or layer.get("innererror"))


def _status_name(status: int | None, layers: list[Members]) -> str | None:
    numbers = (status, *(layer.get("code") for layer in layers))
    return next((str(number) for number in numbers if type(number) is int and 400 <= number < 600), None)
