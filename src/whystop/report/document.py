"""The whole report as one plain value. This is the `--json` format: add fields, but change none.

Every list comes with its most important entry first, whatever the order of the spans.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime, timezone
from functools import partial
from itertools import chain

from whystop.diagnosis.advice import RAN_ON
from whystop.model.vocabulary import Cause, Outcome
from whystop.report import entries, over_time
from whystop.report.counts import Counts
from whystop.report.entries import Json, most_first
from whystop.report.examples import Examples
from whystop.report.inference import quantile
from whystop.report.limits import advise
from whystop.report.loading import CountedRun
from whystop.report.parts import Part, parts_of
from whystop.report.prices import INPUT_WEIGHT, price_of
from whystop.report.problems import ProblemCounts, ProblemKind
from whystop.report.rows import Group, Seller
from whystop.report.tally import MOST_GROUPS

VERSION = 1

_EXPECTED_CUT = (Outcome.COMPLETE.value, Cause.MAX_TOKENS.value)
_LENGTH_BINS = 48
_OVERSIZED = 4
"""A limit of this many times the suggested one wastes quota."""

_Cost = Callable[[str, Counter[Seller], str], float | None]


def build(run: CountedRun, examples: Examples | None = None) -> Json:
    timeline, tally = run.timeline, run.tally
    cost = partial(
        _cost, entries.moment(timeline.last_ns) if timeline.strands else datetime.now(timezone.utc)
    )
    parts, totals = {group: parts_of(own) for group, own in tally.variants.items()}, tally.groups
    ordered = sorted(totals.items(), key=lambda item: (-item[1].suspect, -item[1].generations, repr(item[0])))
    groups = {group: _group(group, counts, parts[group], cost) for group, counts in ordered}
    examples = examples or Examples()
    by_kind = {
        kind: _problem(kind, counts, cost)
        | _within_group(kind, counts, groups.get(kind.group), parts.get(kind.group, []), examples)
        for kind, counts in sorted(tally.problems.kinds.items(), key=lambda item: repr(item[0]))
    }
    kinds = sorted(by_kind, key=lambda kind: (-weight(by_kind[kind]), -by_kind[kind]["count"]))
    problems = [by_kind[kind] for kind in kinds]
    return {
        "version": VERSION,
        "start": entries.time(timeline.first_ns) if timeline.strands else None,
        "end": entries.time(timeline.last_ns) if timeline.strands else None,
        "spans": run.spans,
        "calls": run.calls,
        "calls_from_other_instrumentations": run.foreign,
        "duplicate_spans": run.duplicates,
        **entries.shares(Counts.sum(totals.values())),
        "wasted_tokens": sum(problem["wasted_tokens"] for problem in problems),
        "wasted_usd": _total([problem["wasted_usd"] for problem in problems]),
        "wasted_input_tokens": sum(problem["wasted_input_tokens"] for problem in problems),
        "wasted_input_usd": _total([problem["wasted_input_usd"] for problem in problems]),
        "problems": problems,
        "call_sites": _call_sites(problems),
        "groups": list(groups.values()),
        "timeline": over_time.of(timeline, kinds),
        "filtered_out": _filtered_out(run),
        "resend": [each.id for each in run.resend],
        "resend_from": [each.file for each in run.resend],
        "requests_without_result": run.unanswered,
        "internal_errors": run.faults,
        "baseline": [],
        "comparisons": [],
        "unmatched": [],
        "checks": [],
        "not_judged": None,
        "notes": _notes(run),
    }


def weight(waste: Json) -> float:
    """Weigh waste in output tokens, since most models have no known price."""
    return float(waste["wasted_tokens"] + INPUT_WEIGHT * waste["wasted_input_tokens"])


def _group(group: Group, counts: Counts, parts: list[Part], cost: _Cost) -> Json:
    spent = {"input": counts.retried_input, "output": counts.retried_output}
    retries = {
        "requests": max(counts.attempts.values(), default=0),
        "calls": counts.attempts.total(),
        "most_attempts": max(counts.attempts, default=1),
        **{f"{side}_tokens": tokens.total() for side, tokens in spent.items()},
        "usd": _total([cost(group.model, tokens, side) for side, tokens in spent.items()]),
    }
    return {
        **group._asdict(),
        **_counted(counts),
        "retries": retries if counts.attempts else None,
        "parts": [_named(part) | _counted(part.counts) for part in parts],
    }


def _named(part: Part) -> Json:
    callers, lines, _ = part.variants[0]
    nearest = callers[0].removeprefix("__main__.") if callers else None
    return {"part": part.name, "caller": nearest, "callers": entries.callers(callers, lines)}


def _counted(counts: Counts) -> Json:
    fired = counts.stops_fired
    return {
        **entries.shares(counts),
        "harms": dict(most_first(counts.harms)),
        "stops": [
            {
                "stop": stop,
                "sent": counts.stops_sent[stop],
                "fired": fired[stop],
                "may_have_fired": counts.stops_unsure[stop],
            }
            for stop in sorted({*counts.stops_sent, *fired}, key=lambda stop: (-fired[stop], stop))
        ],
        "overrun_tokens": counts.overrun,
        "limits": [{"limit": limit, "count": count} for limit, count in most_first(counts.limits)],
        "unlimited": counts.unlimited,
        "output_tokens": _output_tokens(counts),
        "advice": _advice(counts),
    }


def _advice(counts: Counts) -> Json | None:
    """Advise on the limit of one line's calls. The advice is never below a limit that has cut one of them."""
    cut = counts.cut - counts.cut_by_server
    if counts.endings[_EXPECTED_CUT] or len(counts.cut_sites) > 1:
        return None
    advice = advise(counts.whole, cut, counts.interrupted + counts.cut_by_server)
    if advice is None or advice.suggested <= max(cut, default=0):
        return None
    in_force = quantile(counts.limits, 0.5) if counts.limits else 0
    oversized = bool(counts.reserving) and not advice.at_least and in_force >= _OVERSIZED * advice.suggested
    return {**advice._asdict(), "oversized": oversized}


def _output_tokens(counts: Counts) -> Json | None:
    lengths = counts.lengths
    if not lengths:
        return None
    longest = max(lengths)
    width = longest // _LENGTH_BINS + 1
    kinds = {
        "whole": counts.whole,
        "whole_but_suspect": counts.doubted,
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


def _cost(when: datetime, model: str, tokens: Counter[Seller], side: str) -> float | None:
    """Price these tokens, if every seller's price is known."""
    priced = [(price_of(model, *seller, when), count) for seller, count in (+tokens).items()]
    costs = [getattr(price, side) * count for price, count in priced if price is not None]
    return _total(costs) if len(costs) == len(priced) else None


def _total(costs: list[float | None]) -> float | None:
    known = [cost for cost in costs if cost is not None]
    return round(sum(known), 8) if known else None


def _problem(kind: ProblemKind, counts: ProblemCounts, cost: _Cost) -> Json:
    return {
        **kind.group._asdict(),
        "outcome": kind.outcome,
        "cause": kind.cause,
        "cancellation_source": kind.source,
        "error_type": kind.error_type,
        "findings": list(kind.findings),
        "count": counts.count,
        "wasted_tokens": counts.wasted.total(),
        "wasted_estimated": counts.estimated,
        "wasted_usd": cost(kind.group.model, counts.wasted, "output"),
        "wasted_input_tokens": counts.wasted_input.total(),
        "wasted_input_usd": cost(kind.group.model, counts.wasted_input, "input"),
        "summary": most_first(counts.summaries)[0][0] if counts.summaries else None,
        "summary_varies": len(counts.summaries) > 1,
        "cluster": counts.cluster(),
        "call_site": kind.site and entries.call_site(kind.site),
        "trace_ids": [trace_id for _, trace_id in counts.latest],
        "samples": sorted(counts.samples, key=lambda sample: (len(sample) * sample.isdecimal(), sample)),
    }


def _within_group(
    kind: ProblemKind, counts: ProblemCounts, group: Json | None, parts: list[Part], examples: Examples
) -> Json:
    """Which of its group's features have the problem, with the last words and the limit to set in each."""
    is_cured = kind.cause == Cause.MAX_TOKENS and set(kind.findings).isdisjoint(RAN_ON)

    def evidence(entry: Json | None, ends_ns: list[Sequence[int]]) -> Json:
        advice = entry["advice"] if is_cured and entry else None
        return {
            "last_words": examples.last_words(kind, chain(*ends_ns), advice and advice["suggested"]),
            "suggested": advice and advice["suggested"],
            "is_guess": bool(advice and advice["is_guess"]),
        }

    within = []
    for part, entry in zip(parts, group["parts"] if group else (), strict=True):
        if ends_ns := [counts.ends_ns[variant] for variant in part.variants if variant in counts.ends_ns]:
            figures = {"count": sum(map(len, ends_ns)), "generations": entry["generations"]}
            within.append(_named(part) | figures | evidence(entry, [*ends_ns]))
    whole = evidence(None if within else group, [*counts.ends_ns.values()])
    if len(within) == 1:
        whole |= {name: within[0][name] for name in ("suggested", "is_guess")}
    return whole | {"parts": within}


def _call_sites(problems: list[Json]) -> list[Json]:
    sites: dict[tuple[object, ...], Json] = {}
    for problem in sorted(problems, key=lambda problem: -problem["count"]):
        if site := problem["call_site"]:
            first = {"service": problem["service"], **site, "suspect": 0, "trace_ids": problem["trace_ids"]}
            sites.setdefault((problem["service"], *site.values()), first)["suspect"] += problem["count"]
    return sorted(sites.values(), key=lambda site: -site["suspect"])


def _filtered_out(run: CountedRun) -> Json | None:
    if not run.unselected:
        return None
    start, end = map(entries.time, run.unselected_times or (0, 0))
    return {"count": run.unselected, "services": sorted(run.unselected_services), "start": start, "end": end}


def _notes(run: CountedRun) -> list[str]:
    possible = (
        (run.foreign, "Calls that only another instrumentation saw, classified from its spans"),
        (run.duplicates, "Spans left out because another span describes the same call"),
        (run.queued, "Queued background calls, which count once their result is fetched"),
        (run.unselected, "Spans of generations left out by --service, --since or --until"),
    )
    notes = [*run.notes, *(f"{note}: {count:,}." for count, note in possible if count)]
    if run.faults:
        notes.append(f"whystop had an internal error ({', '.join(run.faults)}), and may have missed endings.")
    if run.tally.has_merged_callers:
        notes.append("There are too many chains of callers to count each apart, so some share one row.")
    if len(run.tally.variants) > MOST_GROUPS:
        notes.append(f"Past {MOST_GROUPS} sets of service, model and workload, the rest count as (other).")
    return notes
