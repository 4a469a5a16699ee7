"""Prometheus's rules, generated from the declarations in `catalogue`.

counting -> signals -> detection -> alerts
               ^           |
               +- baseline +
"""

from whystop.deploy.rules import alerts, baseline, changes, counting, detection, signals, tunables
from whystop.deploy.rules.promql import Group
from whystop.deploy.rules.tunables import TUNABLES
from whystop.deploy.site import Site

__all__ = ["TUNABLES", "files"]


def files(site: Site) -> dict[str, list[Group]]:
    """Each rule file's groups. Raises ValueError for a threshold that the site cannot set."""
    return {
        "tunables.yaml": tunables.groups(site),
        "counting.yaml": counting.groups(site),
        "detection.yaml": [
            tunables.thresholds(),
            *signals.groups(site),
            *changes.groups(site),
            *detection.groups(site),
        ],
        "baseline.yaml": baseline.groups(),
        "alerts.yaml": alerts.groups(site),
    }
