"""Comparisons and `--fail-on` checks, in words and tables."""

from itertools import groupby

from whystop.cli.views.problems import called_at
from whystop.cli.views.wording import (
    Cell,
    Table,
    cause_cell,
    cause_phrase,
    counted,
    feature,
    number,
    percent,
    quoted,
    shown,
)
from whystop.diagnosis.naming import capitalised
from whystop.report.checks import missing_features
from whystop.report.compare import POWER, RISE_TO_RULE_OUT, distinct, is_inside
from whystop.report.entries import Json
from whystop.report.rows import ORDINARY

_LONGEST_HEADING = 10
_MOST_NAMED = 3
_MOST_SETTINGS = 6
_MOST_UNMATCHED = 20


def verdicts(report: Json) -> list[Cell]:
    """Give one sentence for the comparisons together, then one for each check of a share."""
    checks = [check for check in report["checks"] if check["most"] is not None]
    # Of a gate on each feature, only the failures, or else the feature that came nearest.
    rules = [list(own) for _, own in groupby(checks, lambda check: (check["name"], check["most"]))]
    told = [
        check
        for own in rules
        for check in [each for each in own if each["failed"]] or [max(own, key=lambda each: each["share"])]
    ]
    compared = [_verdict(report), *_settings(report)] if report["comparisons"] else []
    if missing_features(report) and _missing(report) not in compared[0].text:
        compared.append(Cell(f"Not compared: {_missing(report)}.", "truncated"))
    cells = compared + list(map(_check, told))
    if reason := report["not_judged"]:
        doubt = Cell(f"Not judged: {shown(reason)}.", "truncated")
        return [cell for cell in cells if cell.tone != "complete"] + [doubt]
    return cells


def _settings(report: Json) -> list[Cell]:
    comparisons = report["comparisons"]
    features = [comparison for comparison in comparisons if comparison["workload"] is not None]
    own = [each for each in features if not any(is_inside(other, each) for other in features)] or comparisons
    changes = [
        f"the {each['setting'].replace('_', ' ')} from {shown(each['from'])} to {shown(each['to'])} "
        + _where(comparison, report)
        for comparison in own
        for each in comparison["settings"]
        if each["setting"] not in (comparison["by"] or "")
    ]
    more = f"; and {len(changes) - _MOST_SETTINGS:,} more" * (len(changes) > _MOST_SETTINGS)
    return [Cell(f"Changed: {'; '.join(changes[:_MOST_SETTINGS])}{more}.")] if changes else []


def tables(report: Json) -> list[Table]:
    compared = [_table(comparison) for comparison in report["comparisons"]]
    return [*compared, _unmatched(report["unmatched"])]


def _verdict(report: Json) -> Cell:
    comparisons = report["comparisons"]
    gates = [check for check in report["checks"] if check["most"] is None]
    failed = {check["name"] for check in gates if check["failed"]}
    if worse := distinct(comparisons, "regression"):
        return Cell(
            f"{'Failed' if failed else 'Regression'}: {_told(worse, report, 'regression')}.", "failed"
        )
    changes = distinct(comparisons, "changed")
    if "change" in failed:
        return Cell(f"Failed: {_told(changes, report, 'change')}.", "failed")
    changed = _told(changes, report, "change") if changes else ""
    if "inconclusive" in failed and missing_features(report):
        return Cell(f"Failed: {_missing(report)}.", "failed")
    if unsure := [comparison for comparison in comparisons if comparison["generations_needed"]]:
        lead, told, tone = (
            "Failed: " * bool(failed),
            _too_few(unsure, report),
            "failed" if failed else "truncated",
        )
    else:
        against = "" if changed else f" against {_against(comparisons[0], report)}"
        if changes and _is_from_mix(changes[0][1]):
            against = ", since only the mix of features changed"
        lead, told, tone = "Passed: " * bool(gates), f"no regression{against}", "complete"
    said = f"{changed}. {capitalised(told)}" if changed else told
    return Cell(f"{capitalised(lead + said)}.", tone)


def _missing(report: Json) -> str:
    missing = missing_features(report)
    more = f" and {len(missing) - _MOST_NAMED:,} more" * (len(missing) > _MOST_NAMED)
    return f"this run has no call of {', '.join(map(feature, missing[:_MOST_NAMED]))}{more}"


def _is_from_mix(measure: Json) -> bool:
    is_harm = measure["kind"] == "suspect" or measure["outcome"] not in (None, *ORDINARY)
    return is_harm and not (measure["regression"] or measure["improvement"])


def _told(found: list[tuple[Json, Json]], report: Json, noun: str) -> str:
    """A sentence on the worst change: what moved, where, by how much and against what."""
    comparison, measure = found[0]
    before, after = _values(measure)
    change = measure["difference"]["value"]
    points = "" if measure["kind"] == "output_tokens" else f" ({_signed(change * 100)} points)"
    name = "suspect endings" if measure["kind"] == "suspect" else _name(measure).text
    if measure["kind"] == "cause":
        name = cause_phrase(measure["outcome"], measure["name"])
    more = f", with {counted(len(found) - 1, f'more {noun}')} below" if found[1:] else ""
    moved = f"{'rose' if change > 0 else 'fell'} from {before} to {after}{points}"
    return f"{name} {moved} {_where(comparison, report)}, against {_against(comparison, report)}{more}"


def _too_few(unsure: list[Json], report: Json) -> str:
    first, whole = unsure[0], report["comparisons"][0]
    rise = f"a rise of {RISE_TO_RULE_OUT * 100:.0f} points"
    if first["workload"] is None:
        sizes = f"{first['generations']['after']:,} and {first['generations']['before']:,} generations"
        where = f" {_where(first, report)}" if first["by"] else ""
        return (
            f"too few to tell: {sizes} cannot rule out {rise}{where} against {_against(first, report)}, "
            f"and about {first['generations_needed']:,} a side would do"
        )
    names = ", ".join(map(feature, unsure[:_MOST_NAMED]))
    names += f" and {len(unsure) - _MOST_NAMED:,} more" if unsure[_MOST_NAMED:] else ""
    needed = max(comparison["generations_needed"] for comparison in unsure)
    return (
        f"no regression overall against {_against(whole, report)}, but too few to tell in {names}, "
        f"where about {needed:,} generations a side would show {rise}"
    )


def _where(comparison: Json, report: Json) -> str:
    if comparison["by"] is not None:
        service = f" in {shown(comparison['service'])}" if comparison["service"] else ""
        return f"where {shown(comparison['by'])} is {shown(comparison['after'])}{service}"
    if comparison["workload"] is not None:
        return _within(comparison)
    places = set(map(_within, report["groups"]))
    return places.pop() if len(places) == 1 else "overall"


def _within(entry: Json) -> str:
    kind = "the new " * entry.get("new", False) + "workload " * (not entry["origin"])
    service = f" of {shown(entry['service'])}" if "by" in entry and entry["service"] else ""
    return f"in {kind}{feature(entry)}{service}{called_at(entry) if entry.get('part') else ''}"


def _against(comparison: Json, report: Json) -> str:
    names = report["baseline"]
    return shown(comparison["before"] if not names else names[0] + " and others" * (len(names) > 1))


def _check(check: Json) -> Cell:
    allowed = f"{check['most'] * 100:g}% is allowed" if check["most"] else "none is allowed"
    where = f" in {shown(check['feature'])}" if check["feature"] else ""
    detail = f"{check['name']} is {percent(check['share'])} ({check['count']:,}){where}, and {allowed}"
    return Cell(f"Failed: {detail}.", "failed") if check["failed"] else Cell(f"Passed: {detail}.", "complete")


def _table(comparison: Json) -> Table:
    before, after = shown(comparison["before"]), shown(comparison["after"])
    measures, sizes = comparison["measures"], comparison["generations"]
    sides = ("Baseline", "This run")
    if comparison["by"] is not None:
        title = f"{shown(comparison['by'])}: {after} against {before}"
        title += f", in {shown(comparison['service'])}" if comparison["service"] else ""
        sides = (before, after) if max(len(before), len(after)) <= _LONGEST_HEADING else ("From", "To")
    elif comparison["workload"] is None:
        title = "Against the baseline"
    else:
        title = (
            f"{'Origin' if comparison['origin'] else 'Workload'} {feature(comparison)} against the baseline"
        )
        measures = [measure for measure in measures if measure["changed"]]
    caption = f"{counted(sizes['after'], 'generation')} against {sizes['before']:,}. Shares change in points."
    if rise := comparison["visible_rise"]:
        caption += (
            f" A rise of {rise * 100:.0f} points in suspect endings would be found {POWER:.0%} of the time."
        )
    columns = ("Measure", *(f">{side}" for side in sides), ">Change", ">95% interval", "")
    return Table(title, columns, [_row(measure) for measure in measures], caption, wide=True)


def _unmatched(entries: list[Json]) -> Table:
    rows = [
        [
            Cell(feature(entry), details=(Cell(entry["state"], "quiet"),)),
            number(entry["generations"]),
            Cell(percent(entry["share"])),
            Cell(percent(entry["suspect"] / entry["generations"])),
        ]
        for entry in entries
    ]
    caption = "A new one is compared with the vanished ones, or else with all. A share is of its own run."
    if rows[_MOST_UNMATCHED:]:
        caption += f" {len(rows) - _MOST_UNMATCHED:,} more are in whystop report --json."
    columns = ("Workload", ">Count", ">Share", ">Suspect")
    return Table("New and vanished workloads", columns, rows[:_MOST_UNMATCHED], caption)


def _values(measure: Json) -> list[str]:
    values = (measure[side]["value"] for side in ("before", "after"))
    return [f"{value:,.1f}" if measure["kind"] == "output_tokens" else percent(value) for value in values]


def _row(measure: Json) -> list[Cell]:
    scale = 1 if measure["kind"] == "output_tokens" else 100
    change, low, high = (_signed(measure["difference"][end] * scale) for end in ("value", "low", "high"))
    return [
        _name(measure),
        *map(Cell, _values(measure)),
        Cell(change),
        Cell(f"{low} to {high}", "quiet"),
        _judgement(measure),
    ]


def _signed(value: float) -> str:
    return f"{value:+,.1f}" if round(value, 1) else "0.0"


def _name(measure: Json) -> Cell:
    kind, name = measure["kind"], measure["name"]
    if kind == "cause":
        return Cell(cause_cell({"outcome": measure["outcome"], "cause": name}).text)
    named = {"stop": f"stop {quoted(name)}", "finding": f"finding: {shown(name)}"}
    return Cell({**named, "output_tokens": "mean output tokens", "suspect": "suspect"}[kind])


def _judgement(measure: Json) -> Cell:
    if measure["regression"]:
        return Cell("worse", "failed")
    if measure["improvement"]:
        return Cell("better", "complete")
    return Cell("changed", "cancelled") if measure["changed"] else Cell()
