"""Prometheus's rules. docs/alerts.md states them in words.

counting -> signals -> detection -> paging -> alerts
                        ^     |
                        baseline
"""

from whystop.deploy.rules import (
    alerts,
    baseline,
    changes,
    counting,
    detection,
    paging,
    pipeline_alerts,
    shifts,
    signals,
    tunables,
)
from whystop.deploy.rules.promql import Group, group
from whystop.deploy.site import Site


def files(site: Site) -> dict[str, list[Group]]:
    """Each rule file's groups."""
    judging = [*signals.rules(site), *detection.rules(site), *paging.rules(site)]
    shifting = [*changes.rules(site), *shifts.rules(site), detection.rises()]
    return {
        "tunables.yaml": tunables.groups(site),
        "counting.yaml": counting.groups(site),
        "detection.yaml": [
            group("detection", "1m", "From counts to pages. Keep the order and the interval.", judging),
            group(
                "shifts", "1m", "New settings, shifts in how complete replies end, and small rises.", shifting
            ),
        ],
        "baseline.yaml": [
            group("baseline", "15m", "What is usual, from the last week.", baseline.rules(site))
        ],
        "alerts.yaml": [*alerts.groups(site), pipeline_alerts.rule_group(site)],
    }
