from typing import Any

import yaml

from stack.paths import RULES


def rule_groups() -> list[dict[str, Any]]:
    """The shipped groups, with YAML's anchors resolved."""
    files = sorted(RULES.glob("*.yaml"))
    return [group for path in files for group in yaml.safe_load(path.read_bytes())["groups"]]
