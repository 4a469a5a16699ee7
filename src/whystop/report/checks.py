"""The rules of `--fail-on`."""

import difflib
import re
from collections.abc import Iterable
from typing import NamedTuple

from whystop.model.errors import UserError
from whystop.model.vocabulary import OUTCOME_OF, Cause, Finding, Outcome
from whystop.report.compare import distinct
from whystop.report.entries import Json

_FLAGS = {"regression": "regression", "change": "changed", "inconclusive": "generations_needed"}
_OUTCOMES = frozenset(outcome.value for outcome in Outcome)
_NAMES = sorted({"suspect", *_OUTCOMES, *(word.value for word in (*Cause, *Finding))})
_THRESHOLD = re.compile(r"(\w+)(?:\s*>\s*(?:0|(\d+(?:\.\d+)?|\.\d+)\s*%))?")


class Rule(NamedTuple):
    name: str
    most_percent: float = 0.0

    @property
    def compares(self) -> bool:
        return self.name in _FLAGS


def parse(options: Iterable[str], comparing: bool) -> list[Rule]:
    return [_rule(text.strip().lower(), comparing) for option in options for text in option.split(",")]


def check(rule: Rule, report: Json) -> Json:
    if rule.compares:
        flag, comparisons = _FLAGS[rule.name], report["comparisons"]
        count = len(
            [each for each in comparisons if each[flag]] + missing_features(report)
            if rule.name == "inconclusive"
            else distinct(comparisons, flag)
        )
        return {"name": rule.name, "most": None, "count": count, "share": None, "failed": count > 0}
    count, size = _count(rule.name, report), report["generations"]
    failed = count * 100 > round(rule.most_percent * size, 6)
    most = rule.most_percent / 100
    return {"name": rule.name, "most": most, "count": count, "share": count / size, "failed": failed}


def missing_features(report: Json) -> list[Json]:
    """List the baseline's features that made no call. Beside a new feature, they may only be renamed."""
    unmatched: list[Json] = report["unmatched"]
    return [] if any(each["state"] == "new" for each in unmatched) else unmatched


def _rule(text: str, comparing: bool) -> Rule:
    if text in _FLAGS:
        if not comparing:
            raise UserError(f"--fail-on {text} needs something to compare: add --baseline FILE")
        return Rule(text)
    match = _THRESHOLD.fullmatch(text)
    if match is None or match[1] in _FLAGS or float(match[2] or 0) >= 100:
        raise UserError(f"--fail-on {text!r}: expected a name, or a name and a percentage: 'truncated>5%'")
    if match[1] not in _NAMES:
        close = difflib.get_close_matches(match[1], [*_NAMES, *_FLAGS], n=1)
        hint = f"did you mean {close[0]}?" if close else "use suspect, an outcome, a cause or a finding"
        raise UserError(f"--fail-on {match[1]}: no such name; {hint}")
    return Rule(match[1], float(match[2] or 0))


def _count(name: str, report: Json) -> int:
    if name == "suspect":
        return int(report["suspect"])
    field = "outcome" if name in _OUTCOMES else "cause"
    # An ending that its workload expects has the outcome `complete`, and meets no rule by its cause.
    causes = (each for each in report["causes"] if field == "outcome" or _is_unexpected(each))
    entries = [*causes, *report["findings"]]
    return sum(entry["count"] for entry in entries if name in (entry.get(field), entry.get("finding")))


def _is_unexpected(entry: Json) -> bool:
    return bool(
        entry["outcome"] != Outcome.COMPLETE or OUTCOME_OF.get(entry["cause"]) in (None, Outcome.COMPLETE)
    )
