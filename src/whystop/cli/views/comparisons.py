"""Comparisons and `--fail-on` checks, in words and tables."""

from whystop.cli.views.wording import Cell, Table, cause_cell, counted, percent, quoted, shown
from whystop.report.document import Json

_LONGEST_HEADING = 10


def verdicts(report: Json) -> list[Cell]:
    """One line for each check, then one for the comparisons together."""
    lines = [_check(check) for check in report["checks"]]
    measures = [measure for comparison in report["comparisons"] for measure in comparison["measures"]]
    changed, worse = (sum(measure[flag] for measure in measures) for flag in ("changed", "regression"))
    if changed:
        text = f"{counted(changed, 'measure')} changed, {worse or 'none'} for the worse."
        lines.append(Cell(text, "failed" if worse else ""))
    elif measures:
        lines.append(Cell("No difference is both significant and large enough to matter."))
    return lines


def tables(report: Json) -> list[Table]:
    return [_table(comparison) for comparison in report["comparisons"]]


def _check(check: Json) -> Cell:
    if check["most"] is None:
        detail = f"{counted(check['count'], check['name'])} found"
    else:
        allowed = f"{check['most'] * 100:g}% is allowed" if check["most"] else "none is allowed"
        detail = f"{check['name']} is {percent(check['share'])} ({check['count']:,}), and {allowed}"
    return Cell(f"Failed: {detail}.", "failed") if check["failed"] else Cell(f"Passed: {detail}.", "complete")


def _table(comparison: Json) -> Table:
    before, after = shown(comparison["before"]), shown(comparison["after"])
    measures, sizes = comparison["measures"], comparison["generations"]
    sides = ("Baseline", "This run")
    if comparison["by"] is not None:
        title = f"{shown(comparison['by'])}: {after} against {before}"
        sides = (before, after) if max(len(before), len(after)) <= _LONGEST_HEADING else ("From", "To")
    elif comparison["workload"] is None:
        title = "Against the baseline"
    else:
        title = f"Workload {shown(comparison['workload'])} against the baseline"
        measures = [measure for measure in measures if measure["changed"]]
    caption = f"{counted(sizes['after'], 'generation')} against {sizes['before']:,}. Shares change in points."
    columns = ("Measure", *(f">{side}" for side in sides), ">Change", ">95% interval", "")
    return Table(title, columns, [_row(measure) for measure in measures], caption)


def _row(measure: Json) -> list[Cell]:
    tokens = measure["kind"] == "output_tokens"
    values = [measure[side]["value"] for side in ("before", "after")]
    scale = 1 if tokens else 100
    change, low, high = (_signed(measure["difference"][end] * scale) for end in ("value", "low", "high"))
    return [
        _name(measure),
        *(Cell(f"{value:,.1f}" if tokens else percent(value)) for value in values),
        Cell(change),
        Cell(f"{low} to {high}", "quiet"),
        _verdict(measure),
    ]


def _signed(value: float) -> str:
    return f"{value:+,.1f}" if round(value, 1) else "0.0"


def _name(measure: Json) -> Cell:
    kind, name = measure["kind"], measure["name"]
    if kind == "cause":
        return Cell(cause_cell({"outcome": measure["outcome"], "cause": name}).text)
    named = {"stop": f"stop {quoted(name)}", "finding": f"finding: {shown(name)}"}
    return Cell({**named, "output_tokens": "mean output tokens", "suspect": "suspect"}[kind])


def _verdict(measure: Json) -> Cell:
    if measure["regression"]:
        return Cell("worse", "failed")
    if measure["improvement"]:
        return Cell("better", "complete")
    return Cell("changed", "cancelled") if measure["changed"] else Cell()
