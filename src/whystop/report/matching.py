"""Pairs the features of a run with those of its baseline.

Behind a shared helper a feature is a chain of callers. Chains that begin alike form a tree, and every branch
of it is paired: a caller of the helper as a whole, and each way in which that caller is reached. So renaming
a function far up the chain loses nothing. An edit moves lines, so those are paired by their order.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from whystop.model.features import FeatureId
from whystop.report.counts import Counts
from whystop.report.parts import name_of

Features = dict[FeatureId, Counts]


class Pair(NamedTuple):
    feature: FeatureId
    part: str
    before: Features
    after: Features
    is_new: bool = False
    """True if the baseline lacks it. `before` then holds the features that stand in for it."""


def comparable(*runs: Features) -> list[Features]:
    """The runs, with only those parts of an identity that both can tell."""
    # A service's spans name no callers, an older whystop's no origin, and CI may rename a lone service.
    has_callers = all(any(each.callers or each.lines for each in run) for run in runs)
    has_origins = all(any(each.origin for each in run) for run in runs)
    has_services = any(len({each.service for each in run}) > 1 for run in runs)

    def shared(feature: FeatureId) -> FeatureId:
        service, workload, origin, callers, lines = feature
        return FeatureId(
            service * has_services,
            workload,
            origin if has_origins else None,
            callers * has_callers,
            lines * has_callers,
        )

    return [merged(run, shared) for run in runs]


def merged(features: Features, key: Callable[[FeatureId], FeatureId]) -> Features:
    members = defaultdict(list)
    for feature, counts in features.items():
        members[key(feature)].append(counts)
    return {feature: Counts.sum(several) for feature, several in members.items()}


def without_lines(features: Features) -> Features:
    return merged(features, lambda feature: feature._replace(lines=()))


def pairs(before: Features, after: Features) -> Iterator[Pair]:
    old, new = _branches(before), _branches(after)
    for path in _paths(new):
        if shared := [branch for branch in path if branch in old]:
            yield Pair(shared[-1], shared[-1].chain, old[shared[-1]], new[path[0]])
        else:
            yield Pair(path[-1], path[-1].chain, _stand_in(path[0], before, old, new), new[path[0]], True)
        if path[-1] in old:
            yield from _by_line(path[-1], old[path[-1]], new[path[-1]])


def unpaired(run: Features, other: Features) -> Iterator[tuple[FeatureId, Counts]]:
    """The features that the other run lacks."""
    own, others = _branches(run), _branches(other)
    for path in _paths(own):
        is_leaf = all(feature.callers == path[-1].callers for feature in own[path[0]])
        if is_leaf and others.keys().isdisjoint(path):
            yield path[-1], Counts.sum(own[path[0]].values())


def _branches(features: Features) -> dict[FeatureId, Features]:
    """Map each beginning of a chain to the features that begin so."""
    branches: defaultdict[FeatureId, Features] = defaultdict(dict)
    for feature, counts in sorted(features.items(), key=lambda item: repr(item[0])):
        for depth in range(len(feature.callers) + 1):
            branches[feature._replace(callers=feature.callers[:depth], lines=())][feature] = counts
    return dict(branches)


def _paths(branches: dict[FeatureId, Features]) -> list[list[FeatureId]]:
    """Each run of branches that hold the same features, from the shortest chain to the longest."""
    alike = defaultdict(list)
    for branch, members in branches.items():
        alike[tuple(members)].append(branch)
    return list(alike.values())


def _stand_in(
    branch: FeatureId, before: Features, old: dict[FeatureId, Features], new: dict[FeatureId, Features]
) -> Features:
    """The nearest relatives that have vanished, since it may be a rename, or else all of the nearest."""
    stems = (
        branch._replace(callers=branch.callers[:depth]) for depth in reversed(range(len(branch.callers)))
    )
    relatives = next((old[stem] for stem in stems if stem in old), before)
    return {each: n for each, n in relatives.items() if each._replace(lines=()) not in new} or relatives


def _by_line(chain: FeatureId, before: Features, after: Features) -> Iterator[Pair]:
    old, new = (
        sorted((each for each in run if each.callers == chain.callers), key=_line_order)
        for run in (before, after)
    )
    if len(after) < 2:
        return
    matches = (
        zip(old, new, strict=True) if len(old) == len(new) else ((each, each) for each in new if each in old)
    )
    for earlier, later in matches:
        part = name_of(later.callers, later.lines, [each.lines for each in new])
        yield Pair(later, part, {earlier: before[earlier]}, {later: after[later]})


def _line_order(feature: FeatureId) -> list[tuple[int, str]]:
    numbers = (line.rpartition(":")[2] for line in reversed(feature.lines))
    return [(len(number), number) for number in numbers]
