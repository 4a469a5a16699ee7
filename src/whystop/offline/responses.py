"""Reads a saved response: JSON, or a stream in any framing, with or without HTTP headers before it."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from whystop.formats import framing, sse
from whystop.model.fields import fields
from whystop.offline.documents import InputError, as_json, as_text, refuse_too_large

_STATUS_LINE = re.compile(r"\s*HTTP/\d(?:\.\d)? (\d{3})\b.*\n?")
_HEADER = re.compile(r"(?!(?:data|event|error):)([\w-]+):(.*)\n?")
_EVENT_LINE = re.compile(r"^(?:data|event|error):", re.MULTILINE)
_STARTS_AS_JSON = re.compile(r"\s*(?:[{\[]|//|```json)").match
_IN_LINES = re.compile(r"\s*\{.*\}[ \t]*\n\s*\{").match


class Response:
    status: int | None = None
    stream = False
    done = False
    """True if the last event is `[DONE]`. Like `break_line`, it is known once `chunks` has been read."""
    break_line: int | None = None
    """Where the event begins that the stream ends inside."""
    unless_streamed: InputError | None = None
    """Lines of JSON are one reply only where the request asks for a stream."""

    def __init__(self, document: object) -> None:
        self.chunks: Iterable[Any]
        self.headers: dict[str, str] = {}
        if isinstance(document, (bytes, bytearray)) and framing.opens_aws_events(document):
            self._read_aws_events(bytes(document))
        elif isinstance(document, (str, bytes, bytearray)):
            self._read_text(as_text("response", document))
        else:
            self._read_json(document)

    @property
    def failed(self) -> bool:
        return self.status is not None and self.status >= 400

    def _read_json(self, document: object) -> None:
        self.stream = isinstance(document, (list, tuple)) and not self.failed
        self.chunks = document if self.stream and isinstance(document, (list, tuple)) else (document,)

    def _read_aws_events(self, document: bytes) -> None:
        refuse_too_large("response", document)
        try:
            self.stream, self.chunks = True, framing.aws_events(document, True).values
        except ImportError:
            raise InputError(
                "response", "reading Bedrock's event stream takes: pip install botocore"
            ) from None

    def _read_text(self, text: str) -> None:
        at = 0
        # curl prints the headers of each proxy, redirect and 100 Continue on the way.
        while match := _STATUS_LINE.match(text, at):
            self.status, at, self.headers = int(match[1]), match.end(), {}
            while header := _HEADER.match(text, at):
                at, self.headers[header[1].lower()] = header.end(), header[2].strip()
        says_stream = "text/event-stream" in self.headers.get("content-type", "")
        body, first_line = text[at:], text.count("\n", 0, at) + 1
        if _STARTS_AS_JSON(body):
            try:
                self._read_json(as_json("response", body, first_line))
            except InputError as error:
                if self.failed:
                    self.chunks = (body,)
                elif _IN_LINES(body):
                    lines = ((data, at) for at, data in enumerate(body.split("\n"), 1))
                    self.stream, self.chunks = True, self._events(lines, first_line)
                    self.unless_streamed = error
                else:
                    raise
        elif _EVENT_LINE.search(body) or (says_stream and not self.failed):
            self.stream, self.chunks = True, self._server_sent_events(body, first_line)
        elif self.failed:  # a gateway's page, or no body at all
            self.chunks = (body,)
        elif body.strip():
            line = first_line + body.count("\n", 0, len(body) - len(body.lstrip()))
            raise InputError("response", "neither JSON nor a stream of `data:` lines", line)
        else:
            raise InputError("response", "there is no body after the headers", first_line)

    def _events(self, events: Iterable[tuple[str, int]], first_line: int) -> Iterator[Any]:
        unreadable: InputError | None = None
        for data, line in events:
            if not data.strip():
                continue
            if unreadable is not None:
                raise unreadable
            try:
                self.done = data.strip() == sse.DONE
                if not self.done:
                    yield as_json("response", data, first_line + line - 1)
            except InputError as error:
                # Only the last event can have been cut. A column would not count its `data:`.
                unreadable = InputError("response", f"this event is {error.cause}", error.line)
                self.break_line = first_line + line - 1

    def _server_sent_events(self, body: str, first_line: int) -> Iterator[Any]:
        yield from self._events(_data(body), first_line)
        yield from framing.stray_errors(body)
        ending = body.rstrip()
        last = ending[ending.rfind("\n") + 1 :]
        if self.break_line is None and last and ("data:".startswith(last) or "event:".startswith(last[:6])):
            self.break_line = first_line + ending.count("\n")


def is_error(chunk: object) -> bool:
    body = fields(chunk)
    return bool(body.get("error") or body.get("detail")) or "error" in (body.get("type"), body.get("object"))


def _data(body: str) -> Iterator[tuple[str, int]]:
    """The data of each event, and its line."""
    line, counted = 1, 0
    for data, start in sse.events(body):
        line, counted = line + body.count("\n", counted, start), start
        yield data, line
