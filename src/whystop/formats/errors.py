"""What a server's error says about an ending. Its message is searched, and never kept."""

import re
from collections.abc import Iterator, Mapping

from whystop.formats import dialects
from whystop.formats.framing import aws_error
from whystop.model import Interruption
from whystop.model.fields import Members, fields, items
from whystop.model.vocabulary import Cause, Source

# What may go into telemetry: nothing with a space or a hyphen, as text and keys have.
_TYPE = re.compile(r"[a-z][a-z_]{0,47}")
_CODE = re.compile(r"[A-Za-z][A-Za-z_.]{0,47}|[0-9]{1,6}")
_PARAMETER = re.compile(r"[A-Za-z_]{1,40}(?:\.[A-Za-z_]{1,40}|\.?\[[0-9]{1,6}\]|\.[0-9]{1,6}){0,8}")
_SEARCHED_CHARS = 1000
_DEEPEST = 4
# Under any other status, a message about tokens is about a rate limit, a quota or the account.
_ABOUT_THE_REQUEST = (None, 200, 400, 403, 413, 422, 500)

CANCELLING_ERRORS: dict[str, Source | None] = {
    # A server's own timeouts, and a connection that was refused or lost. They are failures.
    r"(?i:gateway|model)_?(?i:timeout)|DeadlineExceededError|NewConnectionError|ConnectionAborted": None,
    # The last two are Celery's and RQ's time limits.
    r"(?i:deadline)|(^|\.)TimeoutError$|SoftTimeLimitExceeded|JobTimeoutException": Source.DEADLINE,
    r"(?i:timeout)": Source.CLIENT_TIMEOUT,
    r"(?i:cancel|abort)": Source.TASK_CANCELLED,
    r"GeneratorExit": Source.CONSUMER_CLOSED,
    r"KeyboardInterrupt": Source.SHUTDOWN,
}
"""Who cancelled, by the name of an error's class, in any language. The first pattern that fits decides.

Live calls, the report and the Collector all read this table, so its patterns must also suit Go's RE2.
"""


def cancelled_by(*class_names: str) -> Source | None:
    """Give an error's own class first, and then its base classes."""
    for name in class_names:
        for pattern, source in CANCELLING_ERRORS.items():
            if re.search(pattern, name):
                return source
    return None


def read_error(status: int | None, body: object, headers: Mapping[str, str] | None = None) -> Interruption:
    """Read a server's error from decoded JSON, with or without its `error` object, or from plain text."""
    if headers and (kind := headers.get("x-amzn-errortype")):
        body = aws_error(kind, body)
    layers = list(_layers(body))
    codes = [
        code
        for layer in reversed(layers)
        for code in (layer.get("code"), layer.get("type"), layer.get("status"))
        if isinstance(code, str) and code != "error"
    ]
    messages = [body, *(layer.get(key) for layer in layers for key in dialects.ERROR_MESSAGE_FIELDS)]
    text = " ".join(message[:_SEARCHED_CHARS] for message in messages if isinstance(message, str))
    parameter = _parameter(layers, text)
    said = re.sub(r"(?<=\d),(?=\d{3})", "", text.lower())
    window = re.search(dialects.CONTEXT_SIZE, said)
    return Interruption(
        _cause(status, [code.lower() for code in codes], text, parameter),
        error_type=next(filter(_TYPE.fullmatch, codes), None) or _status_name(status, layers),
        status=status if status is not None and status >= 300 else None,
        code=next(filter(_CODE.fullmatch, codes), None),
        parameter=parameter,
        topic=next((topic for topic, words in dialects.ERROR_TOPICS.items() if re.search(words, said)), None),
        window=int(window[1] or window[2]) if window else None,
        numbers=tuple(map(int, re.findall(r"(?<![\w.-])\d{1,9}\b", said))) if window else (),
    )


def _cause(status: int | None, codes: list[str], text: str, parameter: str | None) -> Cause:
    if dialects.TOO_LONG_FIELD in codes:
        # Gateways drop `param`, but the message names the field too.
        field = parameter or next(iter(re.findall(r"'([^' ]+)'", text)), "prompt")
        return Cause.PROMPT_TOO_LONG if re.fullmatch(dialects.PROMPT_FIELDS, field) else Cause.ERROR
    for code in codes:
        if code in dialects.ERROR_CODES:
            return dialects.ERROR_CODES[code]
    text = text.lower()
    if status in _ABOUT_THE_REQUEST and not re.search(dialects.OTHER_LIMITS, " ".join((*codes, text))):
        for phrase, cause in dialects.ERROR_PHRASES.items():
            if re.search(phrase, text):
                return cause
    return Cause.ERROR


def _parameter(layers: list[Members], text: str) -> str | None:
    for layer in reversed(layers):
        if isinstance(named := layer.get("param"), str) and _PARAMETER.fullmatch(named):
            return re.sub(r"\b(metadata|labels|properties)\..*", r"\1", named)  # whose keys are the user's
    found = re.search(dialects.STOP_NAMED, text)
    return found and next(filter(None, found.groups()))


def _layers(body: object) -> Iterator[Members]:
    layer = fields(next(iter(items(body)), body))  # Gemini wraps its error in a list
    for _ in range(_DEEPEST):
        if not layer:
            return
        yield layer
        layer = fields(layer.get("error") or layer.get("innererror") or layer.get("metadata"))


def _status_name(status: int | None, layers: list[Members]) -> str | None:
    numbers = (status, *(layer.get("code") for layer in layers))
    return next((str(number) for number in numbers if type(number) is int and 400 <= number < 600), None)
