"""Reads spans and batches into the table of generations, and counts its rows."""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from whystop.model.vocabulary import Cause
from whystop.report import duplicates
from whystop.report.batches import BatchResults, Resend
from whystop.report.counts import MOST_VALUES
from whystop.report.inputs import files
from whystop.report.inputs.batches import BatchEntry
from whystop.report.inputs.documents import Content
from whystop.report.recognise import SpanReader
from whystop.report.rows import Occurrences, Profile
from whystop.report.split import Split
from whystop.report.table import GenerationTable
from whystop.report.tally import Tally
from whystop.report.timeline import Timeline


class Selection(NamedTuple):
    """Which calls count."""

    services: tuple[str, ...] = ()
    since_ns: int | None = None
    until_ns: int | None = None

    def naming(self, profile: Profile) -> set[str]:
        """Give those of the services that name this call's service or its gateway."""
        own = (f"/{profile.group.service}", f"/{profile.gateway or ''}")
        return {name for name in self.services if any(each.endswith(f"/{name}") for each in own)}

    def of(self, profile: Profile, rows: Occurrences) -> Occurrences:
        if self.services and not self.naming(profile):
            return rows.where([False] * rows.size)
        if self.since_ns is not None:
            rows = rows.where([end_ns >= self.since_ns for end_ns in rows.ends_ns])
        if self.until_ns is not None:
            rows = rows.where([end_ns <= self.until_ns for end_ns in rows.ends_ns])
        return rows


EVERYTHING = Selection()


@dataclass
class CountedRun:
    split: Split | None = None
    tally: Tally = field(default_factory=Tally)
    timeline: Timeline = field(default_factory=Timeline)
    notes: list[str] = field(default_factory=list)
    resend: list[Resend] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """The stages at which whystop itself failed while it recorded these spans."""
    spans: int = 0
    """The spans of any kind."""
    calls: int = 0
    foreign: int = 0
    duplicates: int = 0
    queued: int = 0
    unanswered: int = 0
    """The requests of a batch that have no result."""
    selected_by: set[str] = field(default_factory=set)
    """The names given as services that match a call."""
    unselected: int = 0
    unselected_services: set[str] = field(default_factory=set)
    unselected_times: tuple[int, ...] = ()

    def leave_out(self, profile: Profile, found: Occurrences, count: int) -> None:
        self.unselected += count * profile.is_first
        if len(self.unselected_services) < MOST_VALUES:
            self.unselected_services.add(profile.group.service)
        if times := [*self.unselected_times, *filter(None, found.ends_ns)]:
            self.unselected_times = min(times), max(times)

    def add(self, profile: Profile, rows: Occurrences) -> None:
        calls = rows.size * profile.is_first
        if profile.ending.cause == Cause.QUEUED:  # as in the metrics, it counts when its result is fetched
            self.queued += calls
            return
        self.calls += calls
        self.foreign += calls * (profile.instrumentation is not None)
        group, problem = self.tally.add(profile, rows)
        self.timeline.add(group, problem, profile, rows)
        if self.split is not None:
            self.split.add(group, profile, rows)


def load(
    paths: Sequence[str],
    by: str | None = None,
    advance: Callable[[int], None] = lambda _: None,
    selection: Selection = EVERYTHING,
) -> CountedRun:
    """Read and count these files, and tell `advance` the size of each block that is read."""
    notes: list[str] = []
    sources = [files.read(path, notes, advance) for path in dict.fromkeys(paths)]
    return count_calls(chain(*sources), notes, by, selection)


def count_calls(
    contents: Iterable[Content], notes: list[str], by: str | None = None, selection: Selection = EVERYTHING
) -> CountedRun:
    run, table = CountedRun(Split(by) if by else None, notes=notes), GenerationTable()
    spans, batches = SpanReader(table, run.split), BatchResults()
    with _without_cycle_collection():
        for content in contents:
            batches.add(content) if isinstance(content, BatchEntry) else spans.add(content)
        run.resend = batches.judge_into(table, notes)
        distinct_calls = 0
        for profile, found in duplicates.distinct(table):
            distinct_calls += found.size * profile.is_first
            selected = selection.of(profile, found)
            if selected.size < found.size:
                run.leave_out(profile, found, found.size - selected.size)
            if selected.size:
                run.add(profile, selected)
                run.selected_by |= selection.naming(profile)
    run.timeline.fill_buckets()
    run.spans, run.faults, run.unanswered = spans.spans, sorted(spans.faults), batches.noted["missing"]
    run.duplicates = spans.calls + batches.calls - distinct_calls
    return run


@contextmanager
def _without_cycle_collection() -> Iterator[None]:
    """Pause the cycle collector. Spans have no cycles, and looking for them takes time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
