"""The whole report as one plain value. This is the `--json` format: add fields, but change none.

Every list comes with its most important entry first.
"""

from collections import Counter
from datetime import datetime, timedelta, timezone
from typing import Any

from whystop.diagnosis.remedies import REMEDIES
from whystop.model.vocabulary import Cause, Outcome
from whystop.report.inference import quantile
from whystop.report.limits import advise
from whystop.report.loading import Run
from whystop.report.tally import MOST_GROUPS, Counts, Kind, Problem

VERSION = 1
DIMENSIONS = ("service", "model", "workload")

Json = dict[str, Any]

_REMEDIES = {finding.value: remedy for finding, remedy in REMEDIES.items()}
_EXPECTED_CUT = (Outcome.COMPLETE.value, Cause.MAX_TOKENS.value)
_EPOCH = datetime.fromtimestamp(0, timezone.utc)
_LENGTH_BINS = 48


def build(run: Run) -> Json:
    groups = sorted(run.tally.groups.items(), key=lambda item: (-item[1].suspect, -item[1].generations))
    problems = sorted(run.tally.problems.items(), key=lambda item: -item[1].count)
    width_ns, buckets = run.timeline.buckets()
    return {
        "version": VERSION,
        "start": _time(run.timeline.first_ns) if buckets else None,
        "end": _time(run.timeline.last_ns) if buckets else None,
        "calls": run.calls,
        "calls_from_other_instrumentations": run.foreign,
        "duplicate_spans": run.duplicates,
        **_shares(run.tally.total()),
        "problems": [_problem(kind, problem) for kind, problem in problems],
        "call_sites": _call_sites(problems),
        "groups": [_group(group, counts) for group, counts in groups],
        "timeline": {
            "bucket_seconds": width_ns / 1e9,
            "buckets": [
                {"start": _time(start_ns), "causes": _causes(endings)}
                for start_ns, endings in buckets.items()
            ],
        },
        "comparisons": [],
        "checks": [],
        "notes": _notes(run),
    }


def _shares(counts: Counts) -> Json:
    size = counts.generations
    return {
        "generations": size,
        "suspect": counts.suspect,
        "causes": _causes(counts.endings),
        "cancellation_sources": [
            {"source": source, "count": count, "share": count / size}
            for source, count in counts.sources.most_common()
        ],
        "findings": [
            {"finding": finding, "count": count, "share": count / size, "remedy": _REMEDIES.get(finding)}
            for finding, count in counts.findings.most_common()
        ],
    }


def _causes(endings: Counter[tuple[str, str]]) -> list[Json]:
    size = endings.total()
    return [
        {"outcome": outcome, "cause": cause, "count": count, "share": count / size}
        for (outcome, cause), count in endings.most_common()
    ]


def _group(group: tuple[str, str, str], counts: Counts) -> Json:
    # Where cuts are expected, a limit that avoids them is not wanted.
    wanted = counts.endings[_EXPECTED_CUT] == 0
    advice = advise(counts.whole, counts.cut + counts.interrupted) if wanted else None
    stops = sorted({**counts.stops_sent, **counts.stops_fired}, key=lambda stop: -counts.stops_fired[stop])
    return {
        **dict(zip(DIMENSIONS, group, strict=True)),
        **_shares(counts),
        "stops": [
            {
                "stop": stop,
                "sent": counts.stops_sent[stop],
                "fired": counts.stops_fired[stop],
                "may_have_fired": counts.stops_unsure[stop],
            }
            for stop in stops
        ],
        "limits": [{"limit": limit, "count": count} for limit, count in counts.limits.most_common()],
        "output_tokens": _output_tokens(counts),
        "advice": advice and advice._asdict(),
    }


def _output_tokens(counts: Counts) -> Json | None:
    lengths = counts.lengths
    if not lengths:
        return None
    longest = max(lengths)
    width = longest // _LENGTH_BINS + 1
    kinds = {
        "whole": counts.whole,
        "cut": counts.cut,
        "interrupted": counts.interrupted,
        "loops": counts.loops,
    }
    bins = {kind: [0] * (longest // width + 1) for kind in kinds}
    for kind, histogram in kinds.items():
        for length, count in histogram.items():
            bins[kind][length // width] += count
    return {
        "count": lengths.total(),
        "estimated": counts.estimated,
        "median": quantile(lengths, 0.5),
        "p95": quantile(lengths, 0.95),
        "max": longest,
        "histogram": {"bin_width": width, **bins},
    }


def _problem(kind: Kind, problem: Problem) -> Json:
    return {
        **dict(zip(DIMENSIONS, kind.group, strict=True)),
        "outcome": kind.outcome,
        "cause": kind.cause,
        "cancellation_source": kind.source,
        "findings": list(kind.findings),
        "count": problem.count,
        "summary": problem.summary,
        "call_site": kind.site and _site(kind.site),
        "trace_ids": problem.trace_ids,
    }


def _call_sites(problems: list[tuple[Kind, Problem]]) -> list[Json]:
    sites: dict[tuple[Any, ...], Json] = {}
    for kind, problem in problems:
        if kind.site is not None:
            service = kind.group[0]
            first = {"service": service, **_site(kind.site), "suspect": 0, "trace_ids": problem.trace_ids}
            sites.setdefault((service, kind.site), first)["suspect"] += problem.count
    return sorted(sites.values(), key=lambda site: -site["suspect"])


def _site(site: tuple[Any, ...]) -> Json:
    return dict(zip(("path", "line", "function"), site, strict=True))


def _notes(run: Run) -> list[str]:
    possible = (
        (run.foreign, "Calls that only another instrumentation saw, classified from its spans"),
        (run.duplicates, "Spans left out because another span describes the same call"),
        (run.queued, "Queued background calls, which count once their result is fetched"),
    )
    notes = [*run.notes, *(f"{note}: {count:,}." for count, note in possible if count)]
    if len(run.tally.groups) > MOST_GROUPS:
        notes.append(f"Past {MOST_GROUPS} sets of service, model and workload, the rest count as (other).")
    return notes


def _time(nanoseconds: int) -> str:
    return (_EPOCH + timedelta(microseconds=nanoseconds // 1000)).isoformat(timespec="milliseconds")
