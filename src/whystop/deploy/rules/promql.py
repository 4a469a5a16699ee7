"""The few shapes that the generated rules share."""

from collections.abc import Iterable
from textwrap import dedent
from typing import Any

from whystop.deploy.site import Site
from whystop.deploy.yaml_text import COMMENT

Rule = dict[str, Any]
Group = dict[str, Any]


def record(name: str, expr: str, why: str = "", /, **labels: str) -> Rule:
    rule: Rule = {COMMENT: why, "record": name, "labels": labels, "expr": tidy(expr)}
    return {key: value for key, value in rule.items() if value}


def group(name: str, interval: str, why: str, rules: Iterable[Rule]) -> Group:
    return {COMMENT: why, "name": f"whystop.{name}", "interval": interval, "rules": list(rules)}


def tidy(expr: str) -> str:
    lines = dedent(expr).strip()
    return f"{lines}\n" if "\n" in lines else lines


def service(site: Site, *more: str) -> str:
    """The labels that identify a service, for `by` and `on`."""
    return ", ".join(("job", *site.labels, *more))


def one_of(label: str, values: Iterable[str]) -> str:
    """A matcher for values that are our own words, and so need no escaping."""
    first, *rest = values
    return f'{label}=~"{"|".join((first, *rest))}"' if rest else f'{label}="{first}"'


def labelled(expr: str, label: str, value: str) -> str:
    return f'label_replace({expr}, "{label}", "{value}", "", "")'


def either(exprs: Iterable[str], indent: int = 0) -> str:
    """Join expressions with `or`. `indent` is that of the line on which the result stands."""
    return f"\n{' ' * indent}or ".join(exprs)


def tunable(name: str) -> str:
    """What follows a binary operator, so that each series meets its own service's value of a tunable."""
    return f'on (job) group_left () whystop:tuned{{name="{name}"}}'


def latest(series: str) -> str:
    """A series of the slow group, whose last sample is usually too old for a plain selector."""
    return f"last_over_time({series}[1h])"
