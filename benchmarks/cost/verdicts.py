"""What an instrumentation's spans say of a call's ending, as one cause and source.

whystop is held to its own verdict, whatever else its span has. The others give none, so theirs is read as an
engineer would read it: from a finish reason or a matched stop anywhere in the span, a copy of the reply
included, and failing that from the error.
"""

import re
from typing import NamedTuple

from whystop.formats.dialects import CLAIMS
from whystop.model.vocabulary import OUTCOME_OF, PRECEDENCE, Cause

_REASON_KEY = re.compile(r"finish_reason|stop_reason|incomplete")
_REASON_IN_JSON = re.compile(r'"(?:finish_reason|reason|status)\\?": ?\\?"(\w+)')
_MATCHED_IN_JSON = re.compile(r'"(?:stop_reason|matched_stop)\\?": ?\\?"')
_ERRORS = {
    "LengthFinishReason": ("max_tokens", None),
    "ContentFilterFinishReason": ("content_filter", None),
    "context_length_exceeded": ("prompt_too_long", None),
    "APITimeoutError": ("cancelled", "client_timeout"),
    "ReadTimeout": ("cancelled", "client_timeout"),
    "TimeoutError": ("cancelled", "deadline"),
    "CancelledError": ("cancelled", "task_cancelled"),
    "GeneratorExit": ("cancelled", "consumer_closed"),
    "ConnectionError": ("stream_cut", None),
    "ProtocolError": ("stream_cut", None),
    "ReadError": ("stream_cut", None),
    "": ("error", None),
}


class Verdict(NamedTuple):
    cause: str | None = None
    source: str | None = None
    outcome: str | None = None
    suspect: bool | None = None


def verdict_of(spans):
    facts = [
        pair
        for span in spans
        for holder in (span, *span.events)
        for pair in (holder.attributes or {}).items()
    ]
    own = dict(facts)
    if "whystop.cause" in own:
        return Verdict(
            *(own.get(f"whystop.{key}") for key in ("cause", "cancellation.source", "outcome", "suspect"))
        )
    # A stack trace quotes source code, in which any word may stand.
    texts = [(key, str(value)) for key, value in facts if "stacktrace" not in key]
    words = [word for key, text in texts if _REASON_KEY.search(key) for word in re.findall(r"\w+", text)]
    words += [word for _, text in texts for word in _REASON_IN_JSON.findall(text)]
    claims = {CLAIMS[word.lower()] for word in words if word.lower() in CLAIMS} - {Cause.QUEUED}
    cause, source = min(claims, key=PRECEDENCE.get, default=None), None
    if cause is Cause.END_OF_TURN and any(_MATCHED_IN_JSON.search(text) for _, text in texts):
        cause = Cause.STOP_SEQUENCE
    errors = [text for key, text in texts if key.startswith(("error.", "exception."))]
    errors += [span.status.description or "" for span in spans if not span.status.is_ok]
    if errors and (cause is None or OUTCOME_OF[cause] in ("complete", "failed")):
        cause, source = next(found for name, found in _ERRORS.items() if any(name in text for text in errors))
    if cause is None:
        return Verdict()
    return Verdict(
        str(cause), source, OUTCOME_OF[cause].value, OUTCOME_OF[cause] not in ("complete", "pending")
    )
