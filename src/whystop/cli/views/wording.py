"""The pieces that tables are made of, and how numbers and users' text are spelled in them."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from whystop.cli.terminal import visible
from whystop.model.vocabulary import name_ending
from whystop.report.entries import Json
from whystop.report.rows import ORDINARY

_LONGEST_TEXT = 300


class Cell(NamedTuple):
    text: str = ""
    tone: str = ""
    """An outcome, `suspect`, `code` or `quiet`."""
    details: tuple["Cell", ...] = ()
    """Lines under the text."""
    bar: float | None = None
    link: str = ""


class Table(NamedTuple):
    title: str
    columns: tuple[str, ...]
    """A name that starts with ">" heads a column of numbers."""
    rows: list[list[Cell]]
    caption: str = ""
    key_columns: int = 0
    """How many of the first columns name the group that a row belongs to."""
    wide: bool = False
    """True if its rows need more than one line on a phone."""

    def grouped(self) -> Iterator[tuple[list[Cell], list[list[Cell]]]]:
        """The cells that name each group, and the rest of its rows."""
        for key, rows in groupby(self.rows, lambda row: row[: self.key_columns]):
            yield key, [row[self.key_columns :] for row in rows]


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


def feature(entry: Json) -> str:
    name = entry["origin"] or entry["workload"]
    return shown(f"{name} ({entry['part']})" if entry.get("part") else name)


def in_parts(groups: list[Json]) -> list[Json]:
    """Each group, or in its place the parts that it is split into."""
    return [group | part for group in groups for part in group["parts"] or [{}]]


def is_named(service: str) -> bool:
    return service.partition(":")[0] not in ("unknown", "unknown_service")


def whole_name(group: Json) -> str:
    service = [shown(group["service"])] * is_named(group["service"])
    return " · ".join([*service, shown(group["model"]), feature(group)])


def dollars(amount: float) -> str:
    return "under $0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def tokens(output: int, prompt: int, costs: Iterable[float | None]) -> str:
    known = [each for each in costs if each is not None]
    amount = f"{output:,} output and {prompt:,} input tokens" if prompt else counted(output, "token")
    return amount + f" ({dollars(sum(known))})" * bool(known)


def waste_in_all(report: Json) -> str:
    wasteful = [each for each in report["problems"] if each["wasted_tokens"] or each["wasted_input_tokens"]]
    if not wasteful:
        return ""
    about = "about " * any(problem["wasted_estimated"] for problem in wasteful)
    priced = "those with a known price" if any(each["wasted_usd"] is None for each in wasteful) else "they"
    usd = [report[field] for field in ("wasted_usd", "wasted_input_usd") if report[field] is not None]
    price = f"; {priced} cost {dollars(sum(usd))} at list prices" * bool(usd)
    prompts = f" and {counted(report['wasted_input_tokens'], 'input token')}" * bool(
        report["wasted_input_tokens"]
    )
    return f"Thrown away: {about}{counted(report['wasted_tokens'], 'output token')}{prompts}{price}."


def filtered_out(report: Json) -> str:
    if not (left := report["filtered_out"]):
        return ""
    start, end = (left[edge][:19] for edge in ("start", "end"))
    there = (
        f"{counted(left['count'], 'call')} of {shown(', '.join(left['services']))}, from {start} to {end} UTC"
    )
    return f"The filter matched nothing. The input has {there}."


def next_steps(report: Json) -> list[Cell]:
    """Say what to do about a report with nothing in it."""
    if report["generations"]:
        return []
    if unmatched := filtered_out(report):
        return [Cell(unmatched)]
    seen = (
        f"Of {counted(report['spans'], 'span')}, none counts as" if report["spans"] else "There is no span of"
    )
    steps = {
        f"{seen} a generation. Record a program:": "whystop run --out run.jsonl -- python app.py",
        "Or look farther back in Jaeger:": "whystop report --jaeger http://localhost:16686 --since 1d",
        "If a service sends nothing, see what is patched and where its spans go:": "whystop doctor",
    }
    return [Cell(step, details=(Cell(command, "code"),)) for step, command in steps.items()]


def cause_cell(entry: Json) -> Cell:
    outcome, cause = shown(entry["outcome"]), shown(entry["cause"])
    return Cell(cause if cause == outcome else f"{outcome}: {cause}", outcome)


def cause_phrase(outcome: str, cause: str) -> str:
    """Name an ending for use inside a sentence."""
    return name_ending(shown(outcome), shown(cause))


def suspect_by_outcome(report: Json) -> Counter[str]:
    """Count the suspect endings by outcome. Complete ones with a finding are counted under `suspect`."""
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
