"""The pieces that tables are made of, and how numbers and users' text are spelled in them."""

import json
from collections import Counter
from typing import NamedTuple

from whystop.cli.terminal import visible
from whystop.report.calls import ORDINARY
from whystop.report.document import Json

_LONGEST_TEXT = 300


class Cell(NamedTuple):
    text: str = ""
    tone: str = ""
    """An outcome, `suspect`, `code` or `quiet`."""
    details: tuple["Cell", ...] = ()
    """Lines under the text."""
    bar: float | None = None


class Table(NamedTuple):
    title: str
    columns: tuple[str, ...]
    """A name that starts with ">" heads a column of numbers."""
    rows: list[list[Cell]]
    caption: str = ""


def shown(text: str) -> str:
    """Text from a file, made printable and of bounded length. Its start and its end both identify it."""
    half = _LONGEST_TEXT // 2
    return visible(text if len(text) <= _LONGEST_TEXT else f"{text[:half]}…{text[-half:]}")


def quoted(stop: str) -> str:
    return shown(json.dumps(stop, ensure_ascii=False))


def number(count: float) -> Cell:
    return Cell(f"{count:,.0f}")


def percent(share: float) -> str:
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def cause_cell(entry: Json) -> Cell:
    outcome, cause = shown(entry["outcome"]), shown(entry["cause"])
    return Cell(cause if cause == outcome else f"{outcome}: {cause}", outcome)


def suspect_by_outcome(report: Json) -> Counter[str]:
    """Under `suspect` stand those that are complete, but have a finding that puts them in doubt."""
    counts: Counter[str] = Counter()
    for entry in report["causes"]:
        if entry["outcome"] not in ORDINARY:
            counts[entry["outcome"]] += entry["count"]
    counts["suspect"] = report["suspect"] - counts.total()
    return +counts


def headline(report: Json) -> str:
    size, suspect = report["generations"], report["suspect"]
    if not size:
        return "No generations were found."
    if not suspect:
        return f"{counted(size, 'generation')}, none suspect."
    parts = [
        f"{count:,} {'complete with a finding' if outcome == 'suspect' else shown(outcome)}"
        for outcome, count in suspect_by_outcome(report).most_common()
    ]
    return (
        f"{counted(size, 'generation')}, {suspect:,} suspect ({percent(suspect / size)}): {', '.join(parts)}."
    )
