"""The page's charts. They are plain boxes, so they fit any width while their text keeps its size."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta

from whystop.cli.views.markup import Html, tag, tone_class
from whystop.cli.views.wording import cause_cell, suspect_by_outcome
from whystop.report.calls import ORDINARY
from whystop.report.document import Json

_Part = tuple[str, str, int]
"""A label, its classes and its count."""

_LENGTH_KINDS = {
    "cut": ("cut", "truncated"),
    "interrupted": ("interrupted", "cancelled"),
    "loops": ("loop", "suspect"),
    "whole": ("whole", "complete"),
}
_SHADES = 4
_TICKS = 5
_DAY = timedelta(days=1)
_LIMITS_DRAWN = 2
_FARTHEST_LIMIT = 3
"""In multiples of the longest reply. Farther, the replies would shrink to a sliver."""


def outcomes(report: Json) -> Html:
    """One bar for the whole run."""
    parts = [
        *suspect_by_outcome(report).most_common(),
        ("complete", report["generations"] - report["suspect"]),
    ]
    boxes = [tag("i", class_=tone_class(tone), style=f"flex:{count}") for tone, count in parts if count]
    return tag("div", boxes, class_="strip")


def causes_over_time(report: Json) -> Html:
    width = timedelta(seconds=report["timeline"]["bucket_seconds"])
    buckets = {datetime.fromisoformat(b["start"]): b["causes"] for b in report["timeline"]["buckets"]}
    first = min(buckets)
    starts = [first + index * width for index in range((max(buckets) - first) // width + 1)]
    # Suspect causes lie on the axis, where a change in height is easiest to see.
    shades: Counter[str] = Counter()
    classes = {}
    for entry in sorted(report["causes"], key=lambda entry: (entry["outcome"] in ORDINARY, entry["outcome"])):
        outcome = entry["outcome"]
        classes[cause_cell(entry).text] = f"{tone_class(outcome)} shade{shades[outcome] % _SHADES}"
        shades[outcome] += 1
    columns = []
    for start in starts:
        counts = {cause_cell(entry).text: entry["count"] for entry in buckets.get(start, ())}
        parts = [(label, style, counts[label]) for label, style in classes.items() if label in counts]
        columns.append((_clock(start, width), parts))
    steps = itertools.count(math.ceil(len(starts) / (_TICKS + 2)))
    step = next(step for step in steps if _is_round(step * width))
    midnight = first.replace(hour=0, minute=0, second=0, microsecond=0)
    round_times = range(-((first - midnight) // width) % step, len(starts), step)
    ticks = [(index / len(starts), _clock(starts[index], step * width)) for index in round_times]
    return tag("figure", _plot(columns, ticks, "Causes over time"), _legend(classes.items()))


def length_against_limit(group: Json, name: str) -> Html:
    histogram, advice = group["output_tokens"]["histogram"], group["advice"]
    width, filled = histogram["bin_width"], len(histogram["whole"])
    marks = [("limit", entry["limit"]) for entry in group["limits"][:_LIMITS_DRAWN]]
    if advice and not advice["at_least"]:
        marks.append(("needed", advice["limit"]))
    near = [tokens // width + 1 for _, tokens in marks if tokens <= _FARTHEST_LIMIT * filled * width]
    bins = math.ceil(max([filled, *near]) * 1.04)
    columns = []
    for index in range(bins):
        span = f"{index * width:,}" + (f" to {(index + 1) * width - 1:,}" if width > 1 else "")
        kinds = _LENGTH_KINDS.items() if index < filled else ()
        columns.append((f"{span} tokens", [(*style, histogram[kind][index]) for kind, style in kinds]))
    end = bins * width
    ticks = [((tokens + 0.5) / end, f"{tokens:,}") for tokens in range(0, end, _round_step(end / _TICKS))]
    lines = []
    for row, (kind, tokens) in enumerate(sorted(marks, key=lambda mark: -mark[1])):
        place = min((tokens + 0.5) / end, 1)
        label = tag("span", f"{kind} {tokens:,}{' →' * (tokens >= end)}")
        classes = f"mark {kind}{' early' * (place < 0.3)}{' beyond' * (tokens >= end)}"
        lines.append(tag("div", label, class_=classes, style=f"left:{place:.2%};--row:{row}"))
    plot = _plot(columns, ticks, f"Output length against the limit for {name}", lines)
    return tag("figure", tag("figcaption", name), plot)


def length_legend() -> Html:
    return _legend(_LENGTH_KINDS.values())


def _plot(
    columns: list[tuple[str, list[_Part]]],
    ticks: list[tuple[float, str]],
    label: str,
    over: Iterable[Html] = (),
) -> Html:
    tallest = max(sum(count for *_, count in parts) for _, parts in columns)
    step = _round_step(tallest / 4)
    top = math.ceil(tallest / step) * step
    rules = [
        tag("div", tag("span", f"{count:,}"), class_="rule", style=f"bottom:{count / top:.2%}")
        for count in range(0, top + 1, step)
    ]
    stacks = []
    for heading, parts in columns:
        parts = [part for part in parts if part[2]]
        boxes = [tag("i", class_=classes, style=f"height:{count / top:.2%}") for _, classes, count in parts]
        hint = "\n".join([heading, *(f"{count:,} {name}" for name, _, count in parts)])
        stacks.append(tag("div", boxes, title=hint))
    labels = [tag("span", text, class_="tick", style=f"left:{place:.2%}") for place, text in ticks]
    bars = tag("div", stacks, class_="bars")
    return tag("div", rules, bars, labels, list(over), class_="plot", role="img", aria_label=label)


def _legend(entries: Iterable[tuple[str, str]]) -> Html:
    return tag(
        "ul", [tag("li", tag("i", class_=classes), label) for label, classes in entries], class_="legend"
    )


def _round_step(least: float) -> int:
    """The first of 1, 2, 5, 10, 20, ... that is this large."""
    unit = 10 ** max(math.floor(math.log10(least)), 0)
    return next(int(unit * factor) for factor in (1, 2, 5, 10) if unit * factor >= least)


def _is_round(interval: timedelta) -> bool:
    """Whether it is whole days, or a whole number of some unit that divides the next unit up."""
    units = (timedelta(milliseconds=1), timedelta(seconds=1), timedelta(minutes=1), timedelta(hours=1), _DAY)
    fits = (not interval % unit and not above % interval for unit, above in itertools.pairwise(units))
    return any(fits) or not interval % _DAY


def _clock(moment: datetime, width: timedelta) -> str:
    if width >= _DAY:
        return f"{moment:%Y-%m-%d}"
    if width >= timedelta(hours=3):
        return f"{moment:%b %d, %H:%M}"
    if width >= timedelta(minutes=1):
        return f"{moment:%H:%M}"
    return moment.time().isoformat("seconds" if width >= timedelta(seconds=1) else "milliseconds")
