"""The entries that several parts of the JSON report share."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any, TypeVar

from whystop.model.vocabulary import Finding
from whystop.report.counts import Counts
from whystop.report.inputs.documents import EPOCH
from whystop.report.rows import OutcomeAndCause, Place

Json = dict[str, Any]

_REMEDIES = {finding.value: finding.remedy for finding in Finding}
_Name = TypeVar("_Name", str, int, OutcomeAndCause)


def most_first(counter: Counter[_Name]) -> list[tuple[_Name, int]]:
    return sorted(counter.items(), key=lambda item: (-item[1], item[0]))


def shares(counts: Counts) -> Json:
    size = counts.generations
    return {
        "generations": size,
        "suspect": counts.suspect,
        "causes": causes(counts.endings, counts.suspect_endings),
        "cancellation_sources": [
            {"source": source, "count": count, "share": count / size}
            for source, count in most_first(counts.sources)
        ],
        "findings": [
            {"finding": finding, "count": count, "share": count / size, "remedy": _REMEDIES.get(finding)}
            for finding, count in most_first(counts.findings)
        ],
    }


def causes(endings: Counter[OutcomeAndCause], suspect: Counter[OutcomeAndCause]) -> list[Json]:
    size = endings.total()
    return [
        {**ending_of(ending), "count": count, "share": count / size, "suspect": suspect[ending]}
        for ending, count in most_first(endings)
    ]


def ending_of(ending: OutcomeAndCause) -> Json:
    return {"outcome": ending[0], "cause": ending[1]}


def call_site(site: Place) -> Json:
    return dict(zip(("path", "line", "function"), site, strict=True))


def callers(functions: tuple[str, ...], lines: tuple[str, ...]) -> list[Json]:
    """List the callers. `lines` begin with the call site's own, and files before version 0.4 have none."""
    places = [line.rpartition(":")[::2] for line in lines[1:]] + [("", "")] * len(functions)
    return [
        {
            "function": function,
            "path": path or None,
            "line": int(line) if line.isdecimal() and len(line) < 10 else None,
        }
        for function, (path, line) in zip(functions, places, strict=False)
    ]


def moment(nanoseconds: int) -> datetime:
    return EPOCH + timedelta(microseconds=nanoseconds // 1000)


def time(nanoseconds: int) -> str:
    return moment(nanoseconds).isoformat(timespec="milliseconds")
