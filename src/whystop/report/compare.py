"""Compares runs. A difference is called a change only where it is both significant and large.

A rise in something harmful is what a comparison is for, so those tests are a family of their own, with
most of the allowed chance of a false alarm.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from whystop.model.errors import UserError
from whystop.model.features import FeatureId
from whystop.report import inference, matching
from whystop.report.counts import Counts
from whystop.report.entries import Json, callers, most_first
from whystop.report.inference import Estimate, Sample
from whystop.report.matching import Features
from whystop.report.problems import SUSPECT_FINDING_NAMES
from whystop.report.rows import ORDINARY
from whystop.report.split import NOT_SET, Split

FALSE_REGRESSIONS, OTHER_FALSE_CHANGES = 0.04, 0.01
"""The chance of any false alarm in a report, however many measures it compares."""
RISE_TO_RULE_OUT = 0.1
POWER = 0.8
_LEAST_LENGTH_RATIO = 1.1
_LEAST_REPLIES = 20
_SHORTENED_TO = 0.75
"""A change of stops is a regression if the mean reply shrinks to this fraction of its length."""
_USUAL_SHARE = 0.1
"""A setting that fewer calls have is not named."""
_OVERALL: Json = {"service": None, "workload": None, "origin": None, "part": None, "callers": []}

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
    from_mix: bool = False
    """It rose only because the features that always had more of it now make more of the calls."""
    shortened: bool = False
    """The replies became much shorter with a new stop."""


class _Sides(NamedTuple):
    labels: Json
    before: Counts
    after: Counts
    strata: tuple[tuple[Counts, Counts], ...] = ()
    """Each feature's two sides, where there are several."""


def with_baseline(before: Features, after: Features) -> list[Json]:
    """The whole runs, then each feature. Not by model, which may be what changed."""
    labels = {"by": None, "before": "baseline", "after": "this run", "new": False}
    sides = [_pooled({**labels, **_OVERALL}, before, after)]
    for pair in sorted(matching.pairs(before, after), key=lambda pair: pair.is_new):
        if pair.is_new or (pair.before.keys(), pair.after.keys()) != (before.keys(), after.keys()):
            named = {**labels, **_named(pair.feature, pair.part, pair.after), "new": pair.is_new}
            sides.append(_pooled(named, pair.before, pair.after))
    return _judge(sides)


def _pooled(labels: Json, before: Features, after: Features) -> _Sides:
    is_mixed = max(len(before), len(after)) > 1 and not labels["new"]
    strata = tuple(matching.strata(before, after)) if is_mixed else ()
    return _Sides(labels, Counts.sum(before.values()), Counts.sum(after.values()), strata)


def unmatched(before: Features, after: Features) -> list[Json]:
    """The features that only one run has."""
    entries = []
    for state, features, others in (("new", after, before), ("vanished", before, after)):
        size = sum(counts.generations for counts in features.values())
        for feature, counts in matching.unpaired(features, others):
            figures = {"generations": counts.generations, "share": counts.generations / size}
            named = _named(feature, feature.chain, {})
            entries.append({**named, "state": state, **figures, "suspect": counts.suspect})
    return sorted(entries, key=lambda entry: (entry["state"], -entry["suspect"], -entry["generations"]))


def between_parts(split: Split, exempt: Collection[str] = ()) -> list[Json]:
    """Each value of the attribute against the first, within each service."""
    if list(split.parts()) == [NOT_SET]:
        raise UserError(f"--by {split.attribute}: no span or resource has that attribute")
    several = len(split.services) > 1
    within = {service if several else None: split.parts(service) for service in split.services}
    # Where no service has two values, they can only be compared across services. Versions never can.
    if all(len(parts) < 2 for parts in within.values()) and "version" not in split.attribute:
        within = {None: split.parts()}
    sides = []
    for service, parts in within.items():
        judged = {
            value: matching.merged(own, lambda feature: feature._replace(service=""))
            for value, features in parts.items()
            if (own := {each: n for each, n in features.items() if not any(map(each.answers_to, exempt))})
        }
        reference, *others = list(judged) or [""]
        labels = {**_OVERALL, "by": split.attribute, "service": service, "before": reference, "new": False}
        sides += [_pooled({**labels, "after": value}, judged[reference], judged[value]) for value in others]
    return _judge(sides)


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
    kept = [
        (comparison, measure)
        for comparison, measure in found
        if not any(is_inside(other, comparison) and _accounts_for(its, measure) for other, its in found)
    ]
    return sorted(kept, key=lambda pair: (not pair[1]["regression"], -_affected(*pair)))


def _affected(comparison: Json, measure: Json) -> float:
    if measure["kind"] == "output_tokens":
        return 0.0
    return float(abs(measure["difference"]["value"]) * comparison["generations"]["after"])


def is_inside(inner: Json, outer: Json) -> bool:
    if inner is outer or inner["workload"] is None or outer["workload"] is None:
        return inner["workload"] is not None and outer["workload"] is None
    is_same_group = all(inner[name] == outer[name] for name in ("service", "workload", "origin"))
    return (
        is_same_group
        and (inner["part"] or "").startswith(outer["part"] or "")
        and inner["part"] != outer["part"]
    )


def _accounts_for(inner: Json, outer: Json) -> bool:
    is_same = outer["kind"] == "suspect" or (inner["kind"], inner["name"]) == (outer["kind"], outer["name"])
    return is_same and inner["regression"] == outer["regression"]


def _named(feature: FeatureId, part: str, members: Features) -> Json:
    lines = feature.lines or next(iter(members), feature).lines
    return {
        "service": feature.service or None,
        "workload": feature.workload,
        "origin": feature.origin,
        "part": part or None,
        "callers": callers(feature.callers, lines),
    }


def _judge(pairs: list[_Sides]) -> list[Json]:
    measured = list(map(_measures, pairs))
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
        settings = _changed_settings(pair.before, pair.after)
        if pair.labels["new"]:  # it has no baseline, and no earlier settings
            power["generations_needed"], settings = None, []
        comparisons.append(
            {**pair.labels, "generations": sizes, **power, "settings": settings, "measures": entries}
        )
    return comparisons


def _measures(pair: _Sides) -> list[_Measure]:
    shares = list(_shares(pair))
    if pair.labels["new"]:  # it may well differ from the others in harmless ways
        return [
            measure._replace(large=measure.large and measure.difference.value >= RISE_TO_RULE_OUT)
            for measure in shares
            if measure.harmful
        ]
    return [*shares, *_length(pair)]


def _changed_settings(before: Counts, after: Counts) -> list[Json]:
    old, new = _usual_settings(before), _usual_settings(after)
    names = [name for name in new if name in old and set(old[name]) != set(new[name])]
    return [
        {"setting": name, "from": " / ".join(old[name]), "to": " / ".join(new[name])}
        for name in names
        if name != "served_model" or "model" not in names
    ]


def _usual_settings(counts: Counts) -> dict[str, list[str]]:
    calls = sum(count for (name, _), count in counts.settings.items() if name == "model")
    usual: dict[str, list[str]] = {}
    for (name, value), count in sorted(counts.settings.items()):
        if count >= _USUAL_SHARE * calls:
            usual.setdefault(name, []).append(value)
    return usual


def _family_size(tables: list[_Table]) -> int:
    """Count the tests that the correction must cover."""
    # By Tarone's method, a test with too few hits to raise a false alarm need not count.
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
        "regression": changed and ((rose and not measure.from_mix) or measure.shortened),
        "improvement": changed and measure.harmful is not None and not rose,
    }


def _power(measures: list[_Measure], entries: list[Json], size: int, level: float) -> Json:
    """What the comparison could have seen. The first measure is the share of suspect endings."""
    share = measures[0].before.value
    rises = (points / 100 for points in range(1, 101) if share + points / 100 <= 1)
    visible = next((rise for rise in rises if inference.size_needed(share, rise, level, POWER) <= size), None)
    doubt = max((m.difference.high for m in measures if m.harmful and not m.from_mix), default=0)
    needed = None
    if doubt >= RISE_TO_RULE_OUT and not any(entry["regression"] for entry in entries):
        # With enough for that already, the doubt comes from a rise that was seen but is not yet sure.
        needed = max(inference.size_needed(share, RISE_TO_RULE_OUT, level, POWER), 2 * size)
    return {"visible_rise": visible, "generations_needed": needed}


def _shares(pair: _Sides) -> Iterator[_Measure]:
    before, after = pair.before, pair.after
    hits_before, hits_after = _hits(before), _hits(after)
    strata = [(_hits(old), old.generations, _hits(new), new.generations) for old, new in pair.strata]
    for key in {**hits_after, **hits_before}:
        kind, name, outcome, harmful = key
        table = (hits_before[key], before.generations, hits_after[key], after.generations)
        old, new = (inference.wilson(hits / size, size) for hits, size in (table[:2], table[2:]))
        difference, large = inference.share_difference(old, new), inference.is_large(old.value, new.value)
        p_value = inference.fisher(*table)
        within = [(hits[key], size, later[key], later_size) for hits, size, later, later_size in strata]
        from_mix = (
            bool(within) and p_value < 0.05 and new.value > old.value and not inference.rose_within(within)
        )
        yield _Measure(
            kind, name, outcome, old, new, difference, p_value, large, table if harmful else None, from_mix
        )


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


def _length(pair: _Sides) -> Iterator[_Measure]:
    lengths = pair.before.lengths, pair.after.lengths
    if min(histogram.total() for histogram in lengths) < 2:
        return
    old, new = map(Sample.of, lengths)
    difference, p_value = inference.mean_difference(old, new)
    if min(old.size, new.size) < _LEAST_REPLIES:  # the mean of so few is not normal enough to test
        p_value = 1.0
    low, high = sorted((old.mean, new.mean))
    large = high >= max(low * _LEAST_LENGTH_RATIO, low + 1)
    measure = _Measure("output_tokens", "mean", None, old.estimate, new.estimate, difference, p_value, large)
    # A stop that ends replies which used to run into the limit is a fix.
    cured = (
        pair.after.suspect / pair.after.generations + RISE_TO_RULE_OUT
        < pair.before.suspect / pair.before.generations
    )
    has_new_stop = bool(pair.after.stops_sent.keys() - pair.before.stops_sent.keys())
    if has_new_stop and not (cured or pair.strata) and new.mean <= _SHORTENED_TO * old.mean:
        measure = measure._replace(p_value=min(p_value, inference.median_test(*lengths)), shortened=True)
    yield measure
