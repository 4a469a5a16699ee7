"""Finishes a report with its comparisons and its `--fail-on` checks, for `whystop run` and `report` alike."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from whystop.model.errors import UserError
from whystop.model.features import DEFAULT_WORKLOAD, FeatureId
from whystop.model.vocabulary import Outcome
from whystop.report import checks, compare, entries, matching
from whystop.report.counts import Counts
from whystop.report.entries import Json
from whystop.report.loading import CountedRun
from whystop.report.parts import Variant, parts_of
from whystop.report.tally import Tally

_MOST_NAMED = 8


class Gate(NamedTuple):
    rules: list[checks.Rule]
    per_feature: bool = False
    exempt: tuple[str, ...] = ()

    def judged(self, tally: Tally) -> Iterator[tuple[FeatureId, Variant, Counts]]:
        return (each for each in tally.features() if not any(map(each[0].answers_to, self.exempt)))


def apply(gate: Gate, report: Json, run: CountedRun, baseline: CountedRun | None = None) -> None:
    tallies = [run.tally] if baseline is None else [baseline.tally, run.tally]
    report["notes"] += _unused_exemptions(gate, tallies)
    if run.split is not None:
        report["comparisons"] = compare.between_parts(run.split, gate.exempt)
    elif baseline is not None:
        before, after = (_summed(gate.judged(tally)) for tally in tallies)
        if not (before and after):
            raise UserError("--exempt leaves nothing to compare")
        before, after = matching.comparable(before, after)
        report["notes"] += baseline.notes
        report["comparisons"] = compare.with_baseline(before, after)
        report["unmatched"] = compare.unmatched(before, after)
    features = _by_name(gate, run.tally)
    if not features and not all(rule.compares for rule in gate.rules):
        raise UserError("--exempt leaves nothing to judge")
    pooled: dict[str | None, Counts] = {None: Counts.sum(features.values())}
    for rule in gate.rules:
        if rule.compares:
            report["checks"].append(checks.check(rule, report) | {"feature": None})
            continue
        for name, counts in (features if gate.per_feature else pooled).items():
            report["checks"].append(checks.check(rule, entries.shares(counts)) | {"feature": name})
    report["not_judged"] = _not_judged(report) if gate.rules else None
    if gate.rules and (exempt := report["generations"] - pooled[None].generations):
        report["notes"].append(f"Generations that --exempt leaves out: {exempt:,}.")


def _summed(features: Iterator[tuple[FeatureId, Variant, Counts]]) -> matching.Features:
    members = defaultdict(list)
    for feature, _, counts in features:
        members[feature].append(counts)
    return {feature: Counts.sum(several) for feature, several in members.items()}


def _by_name(gate: Gate, tally: Tally) -> dict[str | None, Counts]:
    """Each feature as the summary names it. A named workload is one feature, as its author meant."""
    groups: defaultdict[FeatureId, dict[Variant, Counts]] = defaultdict(dict)
    for feature, variant, counts in tally.features():
        groups[FeatureId(*feature[:3])][variant] = counts
    judged = {(feature[:3], variant) for feature, variant, _ in gate.judged(tally)}
    has_services = len({group.service for group in groups}) > 1
    named: dict[str | None, Counts] = {}
    for group, variants in sorted(groups.items(), key=lambda item: repr(item[0])):
        parts = parts_of(variants) if group.workload == DEFAULT_WORKLOAD else []
        for part, members in [(each.name, each.variants) for each in parts] or [("", list(variants))]:
            name = f"{group.service} · " * has_services + group.base + f" ({part})" * bool(part)
            if own := [variants[each] for each in members if (group[:3], each) in judged]:
                named[name] = Counts.sum(own)
    return named


def _unused_exemptions(gate: Gate, tallies: list[Tally]) -> list[str]:
    features = [feature for tally in tallies for feature, _, _ in tally.features()] if gate.exempt else []
    known = sorted({feature.name for feature in features})
    there = "; ".join(known[:_MOST_NAMED]) + "; …" * (len(known) > _MOST_NAMED)
    return [
        f"--exempt {name} matches no feature, and so exempts nothing. The features are: {there}."
        for name in gate.exempt
        if not any(feature.answers_to(name) for feature in features)
    ]


def _not_judged(report: Json) -> str | None:
    """Say why no rule can pass on this run, whatever its counts."""
    if stages := ", ".join(report["internal_errors"]):
        return f"whystop had an internal error ({stages}), and may have missed endings"
    if count := report["requests_without_result"]:
        return f"{count:,} of the batch's requests have no result; give its file of errors too"
    if all(each["outcome"] == Outcome.FAILED for each in report["causes"]):
        return "every call failed, so there is no reply to judge"
    return None
