"""Turns files of spans into a `Run`, in one pass."""

import gc
import io
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any, cast

from whystop.model import names
from whystop.model.vocabulary import Cause
from whystop.report import otlp
from whystop.report.calls import Call, own_call
from whystop.report.duplicates import Duplicates, Identity, identity_of
from whystop.report.errors import ReportError
from whystop.report.foreign import foreign_call
from whystop.report.split import Split
from whystop.report.tally import Tally
from whystop.report.timeline import Timeline

STANDARD_INPUT = "-"
_BATCH = 1000
_QUEUED = Cause.QUEUED.value

_Found = tuple[Call, Identity, bool, str]
"""A call, its span's identity, whether that span is whystop's, and its part of the split."""


@dataclass
class Run:
    split: Split | None = None
    tally: Tally = field(default_factory=Tally)
    timeline: Timeline = field(default_factory=Timeline)
    notes: list[str] = field(default_factory=list)
    calls: int = 0
    foreign: int = 0
    duplicates: int = 0
    queued: int = 0

    def add(self, call: Call, part: str) -> None:
        if call.endings[0][1] == _QUEUED:  # as in the metrics, it counts when its result is fetched
            self.queued += 1
            return
        self.calls += 1
        self.tally.add(call)
        self.timeline.add(call)
        if self.split is not None:
            self.split.add(part, call)


def load(paths: Sequence[str], by: str | None = None, advance: Callable[[int], None] = lambda _: None) -> Run:
    """`advance` is told of each block of bytes that is read."""
    run, duplicates = Run(Split(by) if by else None), Duplicates()

    def convert(span: otlp.Span) -> _Found | None:
        own = names.CAUSE in span.attributes
        call = own_call(span) if own else foreign_call(span)
        if call is None:
            return None
        return call, identity_of(span, call.end_ns), own, run.split.part_of(span) if run.split else ""

    # Whether another instrumentation's span counts is known only at the end, so it waits on disk.
    with _without_cycle_collection(), tempfile.SpooledTemporaryFile(max_size=2**20) as spool:
        waiting = []
        for path in dict.fromkeys(paths):
            for call, identity, own, part in _read(path, convert, run.notes, advance):
                duplicates.note(identity, own)
                if own:
                    run.add(call, part)
                    continue
                waiting.append((tuple(call), tuple(identity), part))  # plain tuples pickle far faster
                if len(waiting) == _BATCH:
                    pickle.dump(waiting, spool)
                    waiting.clear()
        pickle.dump(waiting, spool)
        for fields, identity_fields, part in _replay(spool):
            if duplicates.is_duplicate(Identity._make(identity_fields)):
                run.duplicates += 1
            else:
                run.foreign += 1
                run.add(Call._make(fields), part)
    return run


@contextmanager
def _without_cycle_collection() -> Iterator[None]:
    """Parsed JSON has no cycles, and looking for them in a large batch doubles the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _read(
    path: str, convert: Callable[[otlp.Span], _Found | None], notes: list[str], advance: Callable[[int], None]
) -> Iterator[_Found]:
    piped = path == STANDARD_INPUT
    name = "standard input" if piped else path
    try:
        with _CountedFile(sys.stdin.fileno() if piped else path, closefd=not piped) as file:
            file.advance = advance
            yield from otlp.read(io.BufferedReader(file, 2**20), name, convert, notes)
    except OSError as error:
        raise ReportError(f"cannot read {name}: {error.strerror}") from None


class _CountedFile(io.FileIO):
    advance: Callable[[int], None]

    def readinto(self, buffer: object, /) -> int:
        size = super().readinto(cast(bytearray, buffer)) or 0
        self.advance(size)
        return size


def _replay(spool: IO[bytes]) -> Iterator[Any]:
    end = spool.tell()
    spool.seek(0)
    while spool.tell() < end:
        yield from pickle.load(spool)
