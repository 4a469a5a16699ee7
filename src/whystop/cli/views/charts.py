"""The page's charts. They are plain boxes, so they fit any width while their text keeps its size.

Under each stand its values as text, which open by keyboard or touch, and print.
"""

import itertools
import math
from collections import Counter, defaultdict
from datetime import datetime, timedelta

from whystop.cli.views import history
from whystop.cli.views.markup import Html, tag, tone_class
from whystop.cli.views.wording import cause_cell, suspect_by_outcome
from whystop.report.entries import Json
from whystop.report.inputs.documents import EPOCH
from whystop.report.rows import ORDINARY

_Part = tuple[str, str, int]
"""A label, its classes and its count."""
_Column = tuple[str, list[_Part]]

_DOUBTED, _SOUND = "complete with a finding", "not suspect"
_SHADES = 4
_MOST_TICKS, _FEW_TICKS = 7, 4
_SHORT_LABEL = len("14:00:00")
_LAST_TICK = 0.88
"""Farther along the axis, a label would stick out."""
_MOST_BARS = 36
_DAY = timedelta(days=1)
_LIMITS_DRAWN = 2
_FARTHEST_LIMIT = 3
"""The farthest limit to draw, in multiples of the longest reply. Beyond it, the replies would be a sliver."""


def outcomes(report: Json) -> Html:
    """Draw the outcomes of the whole run as one bar."""
    parts = [
        *suspect_by_outcome(report).most_common(),
        ("complete", report["generations"] - report["suspect"]),
    ]
    boxes = [tag("i", class_=tone_class(tone), style=f"flex:{count}") for tone, count in parts if count]
    return tag("div", boxes, class_="strip", aria_hidden="true")


class TimeCharts:
    """A chart for each series of a report, all with the same axis of time and the same colours."""

    def __init__(self, report: Json) -> None:
        bucket = timedelta(seconds=report["timeline"]["bucket_seconds"])
        start, end = (datetime.fromisoformat(report[name]) for name in ("start", "end"))
        self.width = _round_multiple(bucket, (end - start) / _MOST_BARS)
        self._first = start - (start - EPOCH) % self.width
        self._bars = (end - self._first) // self.width + 1
        self._with_day = start.date() != end.date()
        # Suspect endings lie on the axis, where a change in height is easiest to see.
        shades: Counter[str] = Counter()
        self._classes = {}
        for entry in sorted(report["causes"], key=lambda entry: entry["outcome"]):
            if (outcome := entry["outcome"]) not in ORDINARY:
                self._classes[cause_cell(entry).text] = (
                    f"{tone_class(outcome)} shade{shades[outcome] % _SHADES}"
                )
                shades[outcome] += 1
        self._classes |= {_DOUBTED: "suspect", _SOUND: "complete"}

    def of(self, series: Json, name: str) -> Html:
        bars: defaultdict[int, Counter[str]] = defaultdict(Counter)
        for bucket in series["buckets"]:
            counts = bars[(datetime.fromisoformat(bucket["start"]) - self._first) // self.width]
            for entry in bucket["causes"]:
                counts[_DOUBTED if entry["outcome"] in ORDINARY else cause_cell(entry).text] += entry[
                    "suspect"
                ]
                counts[_SOUND] += entry["count"] - entry["suspect"]
        columns = [
            (
                history.spell(self._first + bar * self.width, self.width, self._with_day),
                [(label, classes, bars[bar][label]) for label, classes in self._classes.items()],
            )
            for bar in range(self._bars)
        ]
        over = [self._stretch(rise) for rise in series["rises"]]
        places = dict.fromkeys(self._place(change["time"]) for change in series["changes"])
        over += [tag("div", class_="change", style=f"left:{place:.2%}") for place in places]
        return _chart(columns, self._ticks(), f"Endings over time for {name}", over)

    def _stretch(self, rise: Json) -> Html:
        left, right = self._place(rise["start"]), self._place(rise["end"]) if rise["end"] else 1
        return tag("div", class_="stretch", style=f"left:{left:.2%};right:{1 - right:.2%}")

    def _place(self, time: str) -> float:
        return min((datetime.fromisoformat(time) - self._first) / self.width / self._bars, 1)

    def _ticks(self) -> list[tuple[float, str]]:
        ticks = self._spaced(_MOST_TICKS)
        return ticks if all(len(text) <= _SHORT_LABEL for _, text in ticks) else self._spaced(_FEW_TICKS)

    def _spaced(self, most: int) -> list[tuple[float, str]]:
        step = _round_multiple(self.width, self.width * self._bars / most)
        stride, with_day = step // self.width, self._with_day and step >= timedelta(hours=6)
        return [
            (bar / self._bars, history.spell(self._first + bar * self.width, step, with_day))
            for bar in range(-((self._first - EPOCH) // self.width) % stride, self._bars, stride)
        ]


def length_against_limit(group: Json, name: str) -> Html:
    histogram, advice = group["output_tokens"]["histogram"], group["advice"]
    width, filled = histogram["bin_width"], len(histogram["whole"])
    marks = [("limit", entry["limit"]) for entry in group["limits"][:_LIMITS_DRAWN]]
    marks *= 2 * group["unlimited"] < group["generations"]
    if advice and not advice["at_least"]:
        marks.append(("needed", advice["limit"]))
    near = [tokens // width + 1 for _, tokens in marks if tokens <= _FARTHEST_LIMIT * filled * width]
    bins = math.ceil(max([filled, *near]) * 1.04)
    columns = []
    for index in range(bins):
        span = f"{index * width:,}" + (f" to {(index + 1) * width - 1:,}" if width > 1 else "")
        columns.append((span, _length_parts(histogram, index) if index < filled else []))
    end = bins * width
    ticks = [((tokens + 0.5) / end, f"{tokens:,}") for tokens in range(0, end, _round_step(end / _FEW_TICKS))]
    lines = []
    for row, (kind, tokens) in enumerate(sorted(marks, key=lambda mark: -mark[1])):
        place = min((tokens + 0.5) / end, 1)
        label = tag("span", f"{kind} {tokens:,}{' →' * (tokens >= end)}")
        classes = f"mark {kind}{' early' * (place < 0.4)}{' beyond' * (tokens >= end)}"
        lines.append(tag("div", label, class_=classes, style=f"left:{place:.2%};--row:{row}"))
    return _chart(columns, ticks, f"Output length against the limit for {name}", lines)


def _length_parts(histogram: Json, index: int) -> list[_Part]:
    doubted = histogram["whole_but_suspect"][index]
    return [
        ("cut", "truncated", histogram["cut"][index]),
        ("interrupted", "cancelled", histogram["interrupted"][index]),
        ("in a loop", "truncated shade2", histogram["loops"][index]),
        (_DOUBTED, "suspect", doubted),
        ("whole", "complete", histogram["whole"][index] - doubted),
    ]


def _chart(columns: list[_Column], ticks: list[tuple[float, str]], label: str, over: list[Html]) -> Html:
    columns = [(heading, [part for part in parts if part[2]]) for heading, parts in columns]
    tallest = max(sum(count for *_, count in parts) for _, parts in columns)
    step = _round_step(tallest / 3)
    top = math.ceil(tallest / step) * step
    rules = [
        tag("div", tag("span", f"{count:,}"), class_="rule", style=f"bottom:{count / top:.2%}")
        for count in range(0, top + 1, step)
    ]
    stacks = [
        tag(
            "div",
            [tag("i", class_=classes, style=f"height:{count / top:.2%}") for _, classes, count in parts],
            title=f"{heading}: {_spelled(parts)}" if parts else "",
        )
        for heading, parts in columns
    ]
    labels = [tag("span", text, class_="tick", style=f"left:{x:.2%}") for x, text in ticks if x < _LAST_TICK]
    bars = tag("div", stacks, class_="bars")
    plot = tag("div", rules, over, bars, labels, class_="plot", role="img", aria_label=label)
    totals: Counter[tuple[str, str]] = Counter()
    for _, parts in columns:
        totals.update({(name, classes): count for name, classes, count in parts})
    kinds = [(name, classes, count) for (name, classes), count in totals.most_common()]
    return tag("div", plot, _legend(kinds), _values(columns, [name for name, _, _ in kinds]))


def _legend(kinds: list[_Part]) -> Html:
    entries = [
        tag("li", tag("i", class_=classes), tag("span", f"{n:,} {name}")) for name, classes, n in kinds
    ]
    return tag("ul", entries, class_="legend")


def _values(columns: list[_Column], names: list[str]) -> Html:
    entries = []
    for heading, parts in columns:
        if counts := {name: count for name, _, count in parts}:
            values = " / ".join(f"{counts.get(name, 0):,}" for name in names)
            entries.append(tag("li", tag("b", heading), " ", tag("span", values)))
    order = tag("p", f"Each bar's values: {' / '.join(names)}.")
    return tag("details", tag("summary", "Show the values"), order, tag("ul", entries))


def _spelled(parts: list[_Part]) -> str:
    return ", ".join(f"{count:,} {name}" for name, _, count in parts)


def _round_step(least: float) -> int:
    """The first of 1, 2, 5, 10, 20, ... that is this large."""
    unit = 10 ** max(math.floor(math.log10(least)), 0)
    return next(int(unit * factor) for factor in (1, 2, 5, 10) if unit * factor >= least)


def _round_multiple(unit: timedelta, least: timedelta) -> timedelta:
    return next(unit * n for n in itertools.count(max(math.ceil(least / unit), 1)) if _is_round(unit * n))


def _is_round(interval: timedelta) -> bool:
    """Whether it is whole days, or a whole number of some unit that divides the next unit up."""
    units = (timedelta(milliseconds=1), timedelta(seconds=1), timedelta(minutes=1), timedelta(hours=1), _DAY)
    fits = (not interval % unit and not above % interval for unit, above in itertools.pairwise(units))
    return any(fits) or not interval % _DAY
