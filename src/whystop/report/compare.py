"""Compares runs. A difference is called a change only where it is both significant and large."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from whystop.report import inference
from whystop.report.calls import ORDINARY
from whystop.report.document import Json
from whystop.report.errors import ReportError
from whystop.report.inference import Estimate, Sample
from whystop.report.split import NOT_SET, Split
from whystop.report.tally import SUSPECT_FINDING_NAMES, Counts, Tally

FALSE_ALARMS = 0.01
"""The chance of any false change at all, however many measures are compared."""
_LEAST_POINTS = 0.01
_LEAST_ODDS_RATIO = 1.25
_LEAST_LENGTH_RATIO = 1.1
_LEAST_REPLIES = 20


class _Measure(NamedTuple):
    kind: str
    name: str
    outcome: str | None
    before: Estimate
    after: Estimate
    difference: Estimate
    p_value: float
    large: bool
    harmful: bool
    """More of it is worse."""


class _Pair(NamedTuple):
    labels: Json
    before: Counts
    after: Counts


def with_baseline(baseline: Tally, current: Tally) -> list[Json]:
    """The whole runs, then each workload that both have. Not by model, which may be what changed."""
    labels = {"by": None, "before": "baseline", "after": "this run", "workload": None}
    pairs = [_Pair(labels, baseline.total(), current.total())]
    before, after = baseline.by_workload(), current.by_workload()
    if len(before | after) > 1:
        shared = sorted(before.keys() & after.keys())
        pairs += [_Pair({**labels, "workload": name}, before[name], after[name]) for name in shared]
    return _judge(pairs)


def between_parts(split: Split) -> list[Json]:
    """Each value of the attribute against the first."""
    (reference, before), *others = split.parts().items()
    if reference == NOT_SET:
        raise ReportError(f"--by {split.attribute}: no span or resource has that attribute")
    labels = {"by": split.attribute, "before": reference, "workload": None}
    return _judge([_Pair({**labels, "after": value}, before, after) for value, after in others])


def _judge(pairs: list[_Pair]) -> list[Json]:
    measured = [[*_shares(pair.before, pair.after), *_length(pair.before, pair.after)] for pair in pairs]
    adjusted = iter(inference.holm([measure.p_value for measures in measured for measure in measures]))
    comparisons = []
    for pair, measures in zip(pairs, measured, strict=True):
        entries = [_entry(measure, next(adjusted)) for measure in measures]
        entries.sort(key=lambda entry: (not entry["regression"], not entry["changed"]))
        sizes = {"before": pair.before.generations, "after": pair.after.generations}
        comparisons.append({**pair.labels, "generations": sizes, "measures": entries})
    return comparisons


def _entry(measure: _Measure, p_value: float) -> Json:
    changed = p_value < FALSE_ALARMS and measure.large
    return {
        "kind": measure.kind,
        "name": measure.name,
        "outcome": measure.outcome,
        "before": measure.before._asdict(),
        "after": measure.after._asdict(),
        "difference": measure.difference._asdict(),
        "p_value": p_value,
        "changed": changed,
        "regression": changed and measure.harmful and measure.difference.value > 0,
        "improvement": changed and measure.harmful and measure.difference.value < 0,
    }


def _shares(before: Counts, after: Counts) -> Iterator[_Measure]:
    hits_before, hits_after = _hits(before), _hits(after)
    size_before, size_after = before.generations, after.generations
    for key in {**hits_after, **hits_before}:
        kind, name, outcome, harmful = key
        old = inference.wilson(hits_before[key] / size_before, size_before)
        new = inference.wilson(hits_after[key] / size_after, size_after)
        p_value = inference.fisher(hits_before[key], size_before, hits_after[key], size_after)
        low, high = sorted((old.value, new.value))
        large = high - low >= _LEAST_POINTS and high * (1 - low) >= _LEAST_ODDS_RATIO * low * (1 - high)
        difference = inference.share_difference(old, new)
        yield _Measure(kind, name, outcome, old, new, difference, p_value, large, harmful)


def _hits(counts: Counts) -> Counter[tuple[str, str, str | None, bool]]:
    hits: Counter[tuple[str, str, str | None, bool]] = Counter()
    hits["suspect", "suspect", None, True] = counts.suspect
    for (outcome, cause), count in counts.endings.most_common():
        hits["cause", cause, outcome, outcome not in ORDINARY] = count
    for stop, count in counts.stops_fired.most_common():
        hits["stop", stop, None, False] = count
    for finding, count in counts.findings.most_common():
        hits["finding", finding, None, finding in SUSPECT_FINDING_NAMES] = count
    return hits


def _length(before: Counts, after: Counts) -> Iterator[_Measure]:
    lengths = before.lengths, after.lengths
    if min(histogram.total() for histogram in lengths) < 2:
        return
    old, new = map(Sample.of, lengths)
    difference, p_value = inference.mean_difference(old, new)
    if min(old.size, new.size) < _LEAST_REPLIES:  # the mean of so few is not normal enough to test
        p_value = 1.0
    low, high = sorted((old.mean, new.mean))
    large = high >= max(low * _LEAST_LENGTH_RATIO, low + 1)
    yield _Measure(
        "output_tokens", "mean", None, old.estimate, new.estimate, difference, p_value, large, False
    )
