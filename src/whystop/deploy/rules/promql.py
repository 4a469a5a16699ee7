"""The few shapes that the generated rules share."""

from collections.abc import Iterable
from textwrap import dedent
from typing import Any

Rule = dict[str, Any]
Group = dict[str, Any]

MODEL, WORKLOAD, ORIGIN = "gen_ai_request_model", "whystop_workload", "whystop_origin"
COMMENT = "#"
"""The key under which a rule or a group carries the comment that is written above it."""


def record(name: str, expr: str, why: str = "", /, **labels: str) -> Rule:
    rule: Rule = {COMMENT: why, "record": name, "labels": labels, "expr": tidy(expr)}
    return {key: value for key, value in rule.items() if value}


def group(name: str, interval: str, why: str, rules: Iterable[Rule]) -> Group:
    return {COMMENT: why, "name": f"whystop.{name}", "interval": interval, "rules": list(rules)}


def tidy(expr: str) -> str:
    lines = dedent(expr).strip()
    return f"{lines}\n" if "\n" in lines else lines


def listed(*labels: str) -> str:
    return ", ".join(labels)


def one_of(label: str, values: Iterable[str]) -> str:
    """A matcher for values that are our own words, and so need no escaping."""
    first, *rest = values
    return f'{label}=~"{"|".join((first, *rest))}"' if rest else f'{label}="{first}"'


def threshold(name: str) -> str:
    """What follows a binary operator, so that each series meets its own service's value of a tunable."""
    return f'on (job) group_left () whystop:threshold{{name="{name}"}}'


def times_the_odds(share: str, factor: str) -> str:
    return f"1 / (1 + (1 / {share} - 1) / {factor})"


def latest(series: str) -> str:
    """A series of a slow group, whose last sample is usually too old for a plain selector."""
    return f"last_over_time({series}[1h])"
