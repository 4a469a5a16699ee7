"""Cuts a stream's bytes into JSON values.

One format may come in several framings, and servers mislabel them, so the first byte tells which it is. Each
is a function of the bytes that are held, and keeps no state: many events are decoded in one go.
"""

import base64
import json
import re
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple, Protocol
from zlib import crc32

from whystop.formats import sse
from whystop.model.fields import fields

_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]]*").match
_ERROR_FIELD = re.compile(r"^error: ?(.+)", re.MULTILINE)
_FIELDS = re.compile(r"^[a-z]*:.*", re.MULTILINE)
_CAPITAL = re.compile(r"(?<!^)(?=[A-Z])")
_decode_at = json.JSONDecoder().raw_decode


class Decoded(NamedTuple):
    values: list[object]
    """What is not JSON is left out."""
    rest: bytes = b""
    """The start of an event, to be given again with the bytes that follow it."""
    done: bool = False
    """The stream has said `[DONE]`."""


Framing = Callable[[bytes, bool], Decoded]
"""Takes the bytes that are held, and whether they are the last."""


def framing_of(opening: bytes) -> Framing:
    """Tell how a stream is framed from its first bytes after any white space."""
    if opening.startswith(b"\0"):  # the top byte of a length
        return aws_events
    return json_objects if opening.startswith((b"{", b"[")) else server_sent_events


def server_sent_events(held: bytes, last: bool) -> Decoded:
    if b"\r" in held:  # one at the very end may be half of a line break
        held = held.replace(b"\r\n", b"\n")
        held = held[:-1].replace(b"\r", b"\n") + (held[-1:].replace(b"\r", b"\n") if last else held[-1:])
    end = len(held) if last else held.rfind(b"\n\n") + 1
    text = held[:end].decode(errors="replace")
    data = [each for each, _ in sse.events(text)]
    done = bool(data) and data[-1].startswith(sse.DONE)
    # One call decodes them all, unless one of them is not JSON.
    values = json_or_none(f"[{','.join(data[: len(data) - done])}]")
    if not isinstance(values, list) or len(values) + done != len(data):
        values = [value for value in map(json_or_none, data) if value is not None]
        done = any(each.startswith(sse.DONE) for each in data)
    return Decoded(values + stray_errors(text), held[end:], done)


def stray_errors(text: str) -> list[object]:
    """The errors in an event stream that are outside any `data:` line, where a client would skip them.

    Gemini ends a stream with a bare JSON object, and llama.cpp has used a field called `error`.
    """
    if "error" not in text:
        return []
    named = [{"error": json_or_none(said) or said} for said in _ERROR_FIELD.findall(text)]
    bare = json_objects(_FIELDS.sub("", text).encode(errors="replace"), True).values
    return [*named, *(value for value in bare if fields(value).get("error"))]


def json_objects(held: bytes, last: bool) -> Decoded:
    """Decode objects that come one to a line, in an array, or alone from a server that would not stream."""
    end = len(held) if last else held.rfind(b"\n") + 1
    text, at = held[:end].decode(errors="replace"), 0
    values: list[object] = []
    while (between := _BETWEEN_OBJECTS(text, at)) and (at := between.end()) < len(text):
        try:
            value, at = _decode_at(text, at)
        except (ValueError, RecursionError) as error:
            if getattr(error, "pos", at) >= len(text):  # it goes on in bytes that are still to come
                break
            at = text.find("\n{", at) + 1 or len(text)
        else:
            values.append(value)
    return Decoded(values, text[at:].encode() + held[end:])


def opens_aws_events(opening: bytes | bytearray) -> bool:
    """True if these bytes open an AWS event stream, whose messages begin with two lengths and a checksum."""
    return len(opening) >= 12 and crc32(opening[:8]) == int.from_bytes(opening[8:12], "big")


class _AwsMessage(Protocol):
    headers: dict[str, str]
    payload: bytes


def aws_events(held: bytes, last: bool) -> Decoded:
    """Decode an AWS event stream. Without botocore, which Bedrock's clients need, raise `ImportError`."""
    library = import_module("botocore.eventstream")
    messages, at = library.EventStreamBuffer(), 0
    messages.add_data(held)
    values: list[object] = []
    try:
        for message in messages:
            at += message.prelude.total_length
            values.append(_aws_value(message))
    except (library.ParserError, ValueError):  # the client is about to fail on the same bytes
        return Decoded([*values, {"error": {"type": "invalid_event_stream"}}])
    return Decoded(values, held[at:])


def _aws_value(message: _AwsMessage) -> object:
    payload, name = json_or_none(message.payload.decode(errors="replace")), message.headers.get(":event-type")
    if name is None:
        kind = message.headers.get(":exception-type") or message.headers.get(":error-code") or "error"
        return aws_error(kind, payload)
    if name == "PayloadPart":  # SageMaker passes on the server's own stream, cut anywhere
        return message.payload
    if name == "chunk":  # under `invoke`, the model's own event is inside
        return json_or_none(base64.b64decode(str(fields(payload).get("bytes", ""))).decode(errors="replace"))
    return {name: payload}


def aws_error(kind: str, payload: object) -> object:
    """Put an AWS error into OpenAI's shape."""
    # AWS names an error's type in a header, as `ThrottlingException` with or without more after a colon.
    return {"error": {**fields(payload), "type": _CAPITAL.sub("_", kind.partition(":")[0]).lower()}}


def json_or_none(text: str | bytes | bytearray) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
