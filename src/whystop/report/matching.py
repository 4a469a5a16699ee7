"""Pairs the features of a run with those of its baseline.

Behind a shared helper a feature is a chain of callers. Chains that begin alike form a tree, and every branch
of it is paired: a caller of the helper as a whole, and each way in which that caller is reached. So renaming
a function far up the chain loses nothing. An edit moves lines, so those are paired by their text.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from operator import attrgetter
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
        own = feature if has_callers else FeatureId(*feature[:3])
        return own._replace(service=own.service * has_services, origin=own.origin if has_origins else None)

    return [merged(run, shared) for run in runs]


def merged(features: Features, key: Callable[[FeatureId], FeatureId]) -> Features:
    members = defaultdict(list)
    for feature, counts in features.items():
        members[key(feature)].append(counts)
    return {feature: Counts.sum(several) for feature, several in members.items()}


def strata(before: Features, after: Features) -> Iterator[tuple[Counts, Counts]]:
    """Give each line's counts in both runs. A line that the baseline lacks has its relatives' there."""
    same, old, new = _same_lines(before, after), _branches(before), _branches(after)
    yield from ((before[earlier], after[later]) for later, earlier in same.items())
    unpaired = _by_chain({each: counts for each, counts in after.items() if each not in same})
    for chain, members in unpaired.items():
        relatives = _other_lines(old[chain], same) if chain in old else _stand_in(chain, before, old, new)
        yield Counts.sum(relatives.values()), Counts.sum(members.values())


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
            branches[FeatureId(*feature[:3], feature.callers[:depth])][feature] = counts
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
    return {each: n for each, n in relatives.items() if _chain(each) not in new} or relatives


def _by_line(chain: FeatureId, before: Features, after: Features) -> Iterator[Pair]:
    if len(after) < 2:
        return
    old, new = (_by_chain(run).get(chain, {}) for run in (before, after))
    same = _same_lines(old, new)
    for later in sorted(new, key=_line_order) if old else ():
        part = name_of(later.callers, later.lines, [each.lines for each in new])
        earlier = {same[later]: old[same[later]]} if later in same else _other_lines(old, same)
        yield Pair(later, part, earlier, {later: new[later]}, is_new=later not in same)


def _same_lines(before: Features, after: Features) -> dict[FeatureId, FeatureId]:
    """Find each line's earlier self: by its text, or else by its order, or else by its number."""
    same: dict[FeatureId, FeatureId] = {}
    for mark in (attrgetter("checksum"), _chain, attrgetter("lines")):
        old, new = _alike(before.keys() - same.values(), mark), _alike(after.keys() - same.keys(), mark)
        for key, members in new.items():
            if len(members) == len(old.get(key, ())):
                same.update(zip(members, old[key], strict=True))
    return same


def _alike(features: set[FeatureId], mark: Callable[[FeatureId], object]) -> dict[object, list[FeatureId]]:
    groups: dict[object, list[FeatureId]] = {}
    for feature in sorted(features, key=_line_order):
        groups.setdefault((_chain(feature), mark(feature)), []).append(feature)
    return groups


def _other_lines(earlier: Features, same: dict[FeatureId, FeatureId]) -> Features:
    """Give the lines that have vanished, since one may have been edited, or else all of them."""
    paired = set(same.values())
    return {each: counts for each, counts in earlier.items() if each not in paired} or earlier


def _by_chain(features: Features) -> dict[FeatureId, Features]:
    chains: defaultdict[FeatureId, Features] = defaultdict(dict)
    for feature, counts in features.items():
        chains[_chain(feature)][feature] = counts
    return chains


def _chain(feature: FeatureId) -> FeatureId:
    return FeatureId(*feature[:4])


def _line_order(feature: FeatureId) -> list[tuple[int, str]]:
    numbers = (line.rpartition(":")[2] for line in reversed(feature.lines))
    return [(len(number), number) for number in numbers]
