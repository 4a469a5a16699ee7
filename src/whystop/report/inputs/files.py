"""Reads a file of JSON documents, one in memory at a time. Each may take one line or many.

Damage in a file of spans costs only the damaged document, and is noted. A file of another kind is refused.
"""

import codecs
import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING

from msgspec import Raw

from whystop.model.errors import UserError
from whystop.report.inputs.batches import BatchEntry
from whystop.report.inputs.documents import Content, OtherSignalError, contents_of
from whystop.report.inputs.spans import (
    UNREADABLE,
    ResourceSpans,
    ScopeSpans,
    SpanBatch,
    decode_export,
    decode_outline,
    decode_span,
)

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

STANDARD_INPUT = "-"
LARGEST_DOCUMENT = 256 * 2**20

_LINES_TO_RECOGNISE = 1000
"""A program's own output may stand before its console exporter's."""
_GZIP = b"\x1f\x8b"
_EXPORT = b'{"resourceSpans"'
_OPENING = re.compile(rb'\{\s*(?:"|$)|\[\s*(?:[\[{]|$)')
_STRING = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"?')
# Half of a surrogate pair is no character, but Python writes one for each byte of a path that is not UTF-8.
_ESCAPE = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)
_SPACE = re.compile(r"[\s\ufeff]*")
_SHORT_LINE = 100
_LONG_DOCUMENT = 2**15
_SPANS_A_PIECE = 8


def read(path: str, notes: list[str], advance: Callable[[int], None]) -> Iterator[Content]:
    """Read a file's spans and batch lines, and tell `advance` the size of each block that is read."""
    piped = path == STANDARD_INPUT
    name = "standard input" if piped else path
    try:
        with _CountedFile(sys.stdin.fileno() if piped else path, closefd=not piped) as file:
            file.advance = advance
            yield from read_stream(io.BufferedReader(file, 2**20), name, notes)
    except OSError as error:
        raise UserError(f"cannot read {name}: {error.strerror}") from None


def read_stream(stream: io.BufferedReader, name: str, notes: list[str]) -> Iterator[Content]:
    source = gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(_GZIP) else stream
    documents = _Documents(name)
    lines = iter(lambda: source.readline(LARGEST_DOCUMENT + 1), b"")
    try:
        # A line can be a batch of many megabytes, so no variable holds one while the next is read.
        yield from chain.from_iterable(map(documents.take, lines))
    except (EOFError, zlib.error, gzip.BadGzipFile):
        notes.append(f"{name}: the gzip data breaks off; what came before was read.")
    notes += documents.finish()


def parse(document: bytes | bytearray) -> list[Content]:
    """Parse one document, or raise one of `UNREADABLE`."""
    with suppress(*UNREADABLE):
        return [*decode_export(document).resource_spans]
    text = _ESCAPE.sub(lambda escape: escape[1] or "\ufffd", document.decode(errors="replace"))
    place, batches = 0, []
    # Python's own decoder takes the NaN that its encoder writes, and documents that are laid end to end.
    while (space := _SPACE.match(text, place)) and space.end() < len(text):
        value, place = json.JSONDecoder().raw_decode(text, space.end())
        batches += contents_of(value)
    return batches


class _Documents:
    """Puts lines together into documents, and keeps count of those that cannot be read."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._number = 0
        self._unfinished = bytearray()
        self._depth = 0
        self._began_at = 0
        self._opening = b""
        self._of_spans = self._of_other_signals = False
        self._damaged = self._first_damaged = 0
        self._torn = False
        self._bad_spans = 0

    def take(self, line: bytes) -> Iterable[Content]:
        """The spans of the document that this line ends, if it ends one."""
        self._number += 1
        if len(line) + len(self._unfinished) > LARGEST_DOCUMENT:
            raise UserError(
                f"{self._name} has a line or JSON document of over {LARGEST_DOCUMENT >> 20} MB; "
                "save fewer spans in each"
            )
        if not self._unfinished and (batches := self._as_otlp(line)) is not None:
            return batches
        return self._gather(line.removeprefix(codecs.BOM_UTF8))

    def finish(self) -> list[str]:
        """Notes on what could not be read."""
        if self._unfinished:
            self._skip(torn=True)
        if self._of_other_signals and not self._of_spans:
            raise UserError(f"{self._name} holds metrics or logs but no spans; export the traces too")
        only_torn = self._torn and self._damaged == 1 and self._opening.startswith(_EXPORT)
        if self._damaged and not (self._of_spans or only_torn):
            raise self._refusal()
        notes = [f"{self._name}: the last line is torn, as after a crash; the rest was read."] * self._torn
        if others := self._damaged - self._torn:
            more = f" and {others - 1:,} more" if others > 1 else ""
            notes.append(
                f"{self._name}: could not read line {self._first_damaged:,}{more}; the rest was read."
            )
        if self._bad_spans:
            notes.append(
                f"{self._name}: spans that are not as OTLP spells them, left out: {self._bad_spans:,}."
            )
        return notes

    def _as_otlp(self, document: bytes | bytearray) -> Iterable[Content] | None:
        batches: Iterable[Content]
        try:
            if len(document) < _LONG_DOCUMENT:
                batches = decode_export(document).resource_spans
            else:
                batches = self._in_pieces(decode_outline(document).resource_spans)
        except UNREADABLE:
            return None
        self._of_spans = True
        return batches

    def _in_pieces(self, outline: list[ResourceSpans[Raw]]) -> Iterator[SpanBatch]:
        """Decode spans a few at a time, so that they take little memory and stay in the processor's cache."""
        for batch in outline:
            for of_scope in batch.scopes:
                encoded, scope = of_scope.spans or [], of_scope.scope or of_scope.instrumentation_library
                for start in range(0, len(encoded), _SPANS_A_PIECE):
                    spans = []
                    for span in encoded[start : start + _SPANS_A_PIECE]:
                        try:
                            spans.append(decode_span(span))
                        except UNREADABLE:
                            self._bad_spans += 1
                    yield ResourceSpans(batch.resource, [ScopeSpans(scope, spans)])

    def _gather(self, line: bytes) -> Iterable[Content]:
        text = line.strip()
        if not text:
            return []
        if self._unfinished and self._begins_another(line):
            self._skip()
        if not self._unfinished:
            self._began_at, self._opening = self._number, self._opening or text[:200]
            if not _OPENING.match(text) and text not in (b"{}", b"[]"):
                self._skip(torn=not line.endswith(b"\n"))
                return []
        # No JSON string holds a line break, so the space around a line is nothing.
        self._unfinished += text
        self._depth += _remembered_depth(text) if len(text) < _SHORT_LINE else _depth(text)
        return self._parse() if self._depth <= 0 else []

    def _begins_another(self, line: bytes) -> bool:
        """Whether a new document begins, as when the next process adds to the file after a crash."""
        if line.startswith(_EXPORT) and self._unfinished.startswith(_EXPORT):
            return True
        return line.startswith(b"{") and self._unfinished[-1] not in b"[,:"

    def _parse(self) -> Iterable[Content]:
        document, self._unfinished, self._depth = self._unfinished, bytearray(), 0
        try:
            batches = self._as_otlp(document) or parse(document)
            self._of_spans |= document != b"{}"
            return (
                each._replace(file=self._name) if isinstance(each, BatchEntry) else each for each in batches
            )
        except OtherSignalError:
            self._of_other_signals = True
        except UNREADABLE:
            self._skip()
        return []

    def _skip(self, torn: bool = False) -> None:
        self._unfinished, self._depth, self._torn = bytearray(), 0, torn
        self._damaged += 1
        self._first_damaged = self._first_damaged or self._began_at
        if self._damaged == _LINES_TO_RECOGNISE and not (self._of_spans or self._of_other_signals):
            raise self._refusal()

    def _refusal(self) -> UserError:
        return UserError(f"{self._name} cannot be read as spans: {_what_it_is(self._opening, self._torn)}")


def _depth(line: bytes) -> int:
    """How many more brackets it opens than it closes."""
    bare = _STRING.sub(b"", line)
    return bare.count(b"{") + bare.count(b"[") - bare.count(b"}") - bare.count(b"]")


_remembered_depth = lru_cache(maxsize=4096)(_depth)


def _what_it_is(opening: bytes, torn: bool) -> str:
    if opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "it looks like UTF-16; save it as UTF-8"
    if b"\0" in opening or opening.startswith(b"\x28\xb5\x2f\xfd"):
        return "it is binary; give the Collector's file exporter `format: json` and no `compression`"
    if opening.startswith(b"<"):
        return "it is a web page; in Jaeger, use Download Results, or let --jaeger fetch the traces"
    if _OPENING.match(opening) and torn:
        return "its JSON breaks off before the end; save it again"
    kind = "damaged, or JSON of another kind" if _OPENING.match(opening) else "text of another kind"
    known = "OTLP JSON, Jaeger's or Tempo's JSON, the console exporter's output, or a batch's results"
    return f"it is {kind}; use {known}"


class _CountedFile(io.FileIO):
    advance: Callable[[int], None]

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        size = super().readinto(buffer) or 0
        self.advance(size)
        return size
