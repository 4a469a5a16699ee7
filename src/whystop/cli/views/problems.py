"""Kinds of suspect ending, in words."""

from whystop.cli.terminal import short_path
from whystop.cli.views.links import trace_cell
from whystop.cli.views.wording import Cell, cause_cell, quoted, shown, tokens
from whystop.report.document import weight
from whystop.report.entries import Json
from whystop.report.rows import ORDINARY

_COSTLIEST, _LEADING = 3, 4
_NEGLIGIBLE = 0.05
_MOST_PARTS, _MOST_SAMPLES = 6, 20


def leading(report: Json) -> list[Json]:
    """The costliest few, then the commonest: a call that fails at once throws no tokens away."""
    problems: list[Json] = report["problems"]
    costly = [p for p in problems[:_COSTLIEST] if weight(p) > _NEGLIGIBLE * weight(report)]
    others = sorted(problems[len(costly) :], key=lambda problem: -problem["count"])
    common = [problem for problem in others if problem["count"] > _NEGLIGIBLE * report["suspect"]]
    return [*costly, *common][:_LEADING] or problems[:_COSTLIEST]


def kind(problem: Json) -> Cell:
    cell = cause_cell(problem)
    source = f": {shown(problem['cancellation_source'])}" if problem["cancellation_source"] else ""
    findings = f", with {shown(', '.join(problem['findings']))}" if problem["findings"] else ""
    return Cell(cell.text + source + findings, "suspect" if problem["outcome"] in ORDINARY else cell.tone)


def summary(problem: Json) -> str:
    text, error = problem["summary"] or "", problem["error_type"]
    text = f"For example: {text}" if problem["summary_varies"] else text
    named = f"Error: {error}." if error and problem["outcome"] == "failed" and not problem["summary"] else ""
    return " ".join(filter(None, (shown(f"{text} {named}".strip()), _cluster(problem))))


def _cluster(problem: Json) -> str:
    if not (found := problem["cluster"]):
        return ""
    when = "of silence" if found["of"] == "silence" else "in all"
    return f"{found['count']:,} came after about {found['seconds']:,} s {when}: look for such a timeout."


def waste(problem: Json) -> str:
    costs = problem["wasted_usd"], problem["wasted_input_usd"]
    amount = tokens(problem["wasted_tokens"], problem["wasted_input_tokens"], costs)
    return f"{'about ' * problem['wasted_estimated']}{amount} thrown away" * bool(weight(problem))


def evidence(problem: Json) -> list[Cell]:
    """List, for each feature with the problem, the caller's line, a kept reply's end and the limit to set."""
    parts, lines = problem["parts"], []
    for entry in parts[:_MOST_PARTS] or [problem]:
        indent = "  " * bool(parts)
        if parts:
            lines.append(
                f"{shown(entry['part'])}{called_at(entry)}: {entry['count']:,} of {entry['generations']:,}."
            )
        if entry["last_words"]:
            lines.append(f"{indent}ends: {quoted(entry['last_words'])}")
        if entry["suggested"]:
            why = "a guess, since every reply was cut" if entry["is_guess"] else "an estimate"
            lines.append(f"{indent}Set the limit to {entry['suggested']:,} ({why}).")
    if parts[_MOST_PARTS:]:
        lines.append(f"{len(parts) - _MOST_PARTS:,} more callers are in whystop report --json.")
    return list(map(Cell, lines))


def samples(problem: Json) -> list[Cell]:
    """The harness's own ids of the samples that ended so."""
    ids = list(dict.fromkeys(problem["samples"]))
    more = f", and {len(ids) - _MOST_SAMPLES:,} more in whystop report --json" * (len(ids) > _MOST_SAMPLES)
    return [Cell(f"samples: {', '.join(map(shown, ids[:_MOST_SAMPLES]))}{more}")] if ids else []


def called_at(entry: Json) -> str:
    """The lines of a part's callers, in brackets, unless its name holds a line already."""
    sites = [each for each in entry["callers"] if each["path"] and each["function"] != "__main__.<module>"]
    return f" ({', '.join(map(place, sites))})" if sites and " at " not in entry["part"] else ""


def traces(entry: Json, template: str | None) -> list[Cell]:
    return [trace_cell(trace_id, template) for trace_id in entry["trace_ids"]]


def place(site: Json) -> str:
    path = shown(short_path(site["path"]))
    return path if site["line"] is None else f"{path}:{site['line']}"


def function(site: Json, lead: str) -> str:
    return lead + shown(site["function"].removeprefix("__main__.")) if site["function"] else ""
