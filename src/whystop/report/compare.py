"""Compares runs. A difference is called a change only where it is both significant and large.

A rise in something harmful is what a comparison is for, so those tests are a family of their own, with
most of the allowed chance of a false alarm.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from whystop.report import inference
from whystop.report.calls import ORDINARY
from whystop.report.document import Json, most_first
from whystop.report.errors import ReportError
from whystop.report.inference import Estimate, Sample
from whystop.report.problems import SUSPECT_FINDING_NAMES
from whystop.report.split import NOT_SET, Split
from whystop.report.tally import Counts, Feature, Tally

FALSE_REGRESSIONS, OTHER_FALSE_CHANGES = 0.04, 0.01
"""The chance of any at all in a report, however many measures it compares."""
RISE_TO_RULE_OUT = 0.1
POWER = 0.8
_LEAST_LENGTH_RATIO = 1.1
_LEAST_REPLIES = 20

_Table = tuple[int, int, int, int]
"""Hits and size before, and hits and size after."""


class _Measure(NamedTuple):
    kind: str
    name: str
    outcome: str | None
    before: Estimate
    after: Estimate
    difference: Estimate
    p_value: float
    large: bool
    harmful: _Table | None = None
    """Set where more of it is worse."""


class _Sides(NamedTuple):
    labels: Json
    before: Counts
    after: Counts


def with_baseline(baseline: Tally, current: Tally) -> list[Json]:
    """The whole runs, then each feature that both have. Not by model, which may be what changed."""
    labels = {"by": None, "before": "baseline", "after": "this run"}
    before, after = _features(baseline, current)
    pairs = [_Sides({**labels, "workload": None, "origin": None}, baseline.total(), current.total())]
    if len(before | after) > 1:
        shared = sorted(before.keys() & after.keys(), key=repr)
        pairs += [_Sides({**labels, **_named(each)}, before[each], after[each]) for each in shared]
    return _judge(pairs)


def unmatched(baseline: Tally, current: Tally) -> list[Json]:
    """The features that only one run has."""
    before, after = _features(baseline, current)
    entries = []
    for state, features, others in (("new", after, before), ("vanished", before, after)):
        size = sum(counts.generations for counts in features.values())
        for feature in sorted(features.keys() - others.keys(), key=repr):
            counts = features[feature]
            figures = {"generations": counts.generations, "share": counts.generations / size}
            entries.append({**_named(feature), "state": state, **figures, "suspect": counts.suspect})
    return sorted(entries, key=lambda entry: (entry["state"], -entry["suspect"], -entry["generations"]))


def between_parts(split: Split) -> list[Json]:
    """Each value of the attribute against the first."""
    (reference, before), *others = split.parts().items()
    if reference == NOT_SET:
        raise ReportError(f"--by {split.attribute}: no span or resource has that attribute")
    labels = {"by": split.attribute, "before": reference, "workload": None, "origin": None}
    return _judge([_Sides({**labels, "after": value}, before, after) for value, after in others])


def distinct(comparisons: list[Json], flag: str) -> list[tuple[Json, Json]]:
    """The comparison and measure of each thing that is `regression` or `changed`, once, the gravest first.

    More truncation in one workload is also more of it overall, more suspect endings and fewer complete ones.
    """
    found = []
    for comparison in comparisons:
        measures = [measure for measure in comparison["measures"] if measure[flag]]
        for kind in ("cause", "finding", "suspect"):
            harmful = [m for m in measures if m["kind"] == kind and (m["regression"] or m["improvement"])]
            if harmful:
                measures = harmful
                break
        found += [(comparison, measure) for measure in measures]
    local = {(m["kind"], m["name"]) for comparison, m in found if comparison["workload"] is not None}
    local |= {("suspect", "suspect")} if local else set()
    kept = [(c, m) for c, m in found if c["workload"] is not None or (m["kind"], m["name"]) not in local]
    return sorted(kept, key=lambda pair: (not pair[1]["regression"], -_affected(*pair)))


def _affected(comparison: Json, measure: Json) -> float:
    if measure["kind"] == "output_tokens":
        return 0.0
    return float(abs(measure["difference"]["value"]) * comparison["generations"]["after"])


def _features(baseline: Tally, current: Tally) -> tuple[dict[Feature, Counts], dict[Feature, Counts]]:
    # Spans of an older whystop have no origin, and every origin would be new beside them.
    with_origins = baseline.has_origins and current.has_origins
    return baseline.by_feature(with_origins), current.by_feature(with_origins)


def _named(feature: Feature) -> Json:
    return {"workload": feature[0], "origin": feature[1]}


def _judge(pairs: list[_Sides]) -> list[Json]:
    measured = [[*_shares(pair.before, pair.after), *_length(pair.before, pair.after)] for pair in pairs]
    every = [measure for measures in measured for measure in measures]
    adjusted = iter(inference.holm([measure.p_value for measure in every]))
    # Where all suspect endings have one cause, two measures are one test.
    tests = {(index, m.harmful) for index, measures in enumerate(measured) for m in measures if m.harmful}
    family = _family_size([table for _, table in tests])
    comparisons = []
    for pair, measures in zip(pairs, measured, strict=True):
        entries = [_entry(measure, next(adjusted), family) for measure in measures]
        entries.sort(key=lambda entry: (not entry["regression"], not entry["changed"]))
        sizes = {"before": pair.before.generations, "after": pair.after.generations}
        power = _power(measures, entries, min(sizes.values()), FALSE_REGRESSIONS / family)
        comparisons.append({**pair.labels, "generations": sizes, **power, "measures": entries})
    return comparisons


def _family_size(tables: list[_Table]) -> int:
    """Tarone's: a test with too few hits to reach the level can raise no false alarm, and need not count."""
    lowest = [_lowest_p_value(*table) for table in tables]
    sizes = range(1, len(tables) + 2)
    return next(size for size in sizes if sum(p < FALSE_REGRESSIONS / size for p in lowest) <= size)


def _lowest_p_value(hits: int, size: int, later_hits: int, later_size: int) -> float:
    most = min(hits + later_hits, later_size)
    return inference.fisher(hits + later_hits - most, size, most, later_size) / 2


def _entry(measure: _Measure, p_value: float, family: int) -> Json:
    rose = measure.harmful is not None and measure.difference.value > 0
    if rose:
        p_value = min(measure.p_value / 2 * family, 1.0)
    changed = p_value < (FALSE_REGRESSIONS if rose else OTHER_FALSE_CHANGES) and measure.large
    return {
        "kind": measure.kind,
        "name": measure.name,
        "outcome": measure.outcome,
        "before": measure.before._asdict(),
        "after": measure.after._asdict(),
        "difference": measure.difference._asdict(),
        "p_value": p_value,
        "changed": changed,
        "regression": changed and rose,
        "improvement": changed and measure.harmful is not None and not rose,
    }


def _power(measures: list[_Measure], entries: list[Json], size: int, level: float) -> Json:
    """What the comparison could have seen. The first measure is the share of suspect endings."""
    share = measures[0].before.value
    rises = (points / 100 for points in range(1, 101) if share + points / 100 <= 1)
    visible = next((rise for rise in rises if inference.size_needed(share, rise, level, POWER) <= size), None)
    doubt = max((m.difference for m in measures if m.harmful), key=lambda difference: difference.high)
    needed = None
    if doubt.high >= RISE_TO_RULE_OUT and not any(entry["regression"] for entry in entries):
        # With enough for that already, the doubt comes from a rise that was seen but is not yet sure.
        needed = max(inference.size_needed(share, RISE_TO_RULE_OUT, level, POWER), 2 * size)
    return {"visible_rise": visible, "generations_needed": needed}


def _shares(before: Counts, after: Counts) -> Iterator[_Measure]:
    hits_before, hits_after = _hits(before), _hits(after)
    for key in {**hits_after, **hits_before}:
        kind, name, outcome, harmful = key
        table = (hits_before[key], before.generations, hits_after[key], after.generations)
        old, new = (inference.wilson(hits / size, size) for hits, size in (table[:2], table[2:]))
        difference, large = inference.share_difference(old, new), inference.is_large(old.value, new.value)
        p_value = inference.fisher(*table)
        yield _Measure(kind, name, outcome, old, new, difference, p_value, large, table if harmful else None)


def _hits(counts: Counts) -> Counter[tuple[str, str, str | None, bool]]:
    hits: Counter[tuple[str, str, str | None, bool]] = Counter()
    hits["suspect", "suspect", None, True] = counts.suspect
    for (outcome, cause), count in most_first(counts.endings):
        hits["cause", cause, outcome, outcome not in ORDINARY] = count
    for stop, count in most_first(counts.stops_fired):
        hits["stop", stop, None, False] = count
    for finding, count in most_first(counts.findings):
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
    yield _Measure("output_tokens", "mean", None, old.estimate, new.estimate, difference, p_value, large)
