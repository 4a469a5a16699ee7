"""Counts rows by group, and within a group by the lines that made the call and the settings that it sent."""

from collections import defaultdict
from collections.abc import Iterator

from whystop.model.features import DEFAULT_WORKLOAD, FeatureId
from whystop.report.counts import Counts
from whystop.report.parts import Variant
from whystop.report.problems import OTHER_GROUP, ProblemKind, Problems
from whystop.report.rows import Group, Occurrences, Profile

MOST_GROUPS = 500
_MOST_VARIANTS, _MOST_SETTINGS_OF_A_GROUP = 5000, 100


class Tally:
    def __init__(self) -> None:
        self.variants: dict[Group, dict[Variant, Counts]] = {}
        self.problems = Problems()
        self.has_merged_callers = False
        """True if there were too many chains of callers to count each apart."""
        self._variant_count = 0
        self._checksums: dict[tuple[str, ...], str] = {}

    def add(self, profile: Profile, rows: Occurrences) -> tuple[Group, ProblemKind | None]:
        """Count these rows, and return the group and the problem that they were counted in."""
        has_room = profile.group in self.variants or len(self.variants) < MOST_GROUPS
        group = profile.group if has_room else OTHER_GROUP
        variants = self.variants.setdefault(group, {})
        variant = Variant(profile.callers, profile.lines)
        if group.workload == DEFAULT_WORKLOAD:  # one name says that the calls are of one kind
            with_settings = variant._replace(settings=(profile.limit, profile.stops))
            has_room = with_settings in variants or len(variants) < _MOST_SETTINGS_OF_A_GROUP
            variant = with_settings if has_room else variant
        if variant not in variants and self._variant_count >= _MOST_VARIANTS:
            self.has_merged_callers |= bool(variant.callers)
            variant = Variant()
        self._variant_count += variant not in variants
        self._checksums[variant.lines] = profile.checksum if variant.lines else ""
        (variants.get(variant) or variants.setdefault(variant, Counts())).add(profile, rows)
        return group, self.problems.add(group, variant, profile, rows) if profile.ending.suspect else None

    @property
    def groups(self) -> dict[Group, Counts]:
        return {group: Counts.sum(variants.values()) for group, variants in self.variants.items()}

    def features(self) -> Iterator[tuple[FeatureId, Variant, Counts]]:
        """Give each feature's counts over all its models, since the model may be what changed."""
        merged: defaultdict[tuple[FeatureId, Variant], list[Counts]] = defaultdict(list)
        for group, variants in self.variants.items():
            for variant, counts in variants.items():
                place = variant.callers, variant.lines, self._checksums[variant.lines]
                feature = FeatureId(group.service, group.workload, group.origin, *place)
                merged[feature, variant].append(counts)
        return ((feature, variant, Counts.sum(several)) for (feature, variant), several in merged.items())
