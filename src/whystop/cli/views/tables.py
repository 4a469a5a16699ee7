"""The report's tables, for the terminal and the page alike. All text in them has been through `shown`."""

import os
from collections.abc import Callable, Iterable

from whystop.cli.views.wording import Cell, Table, cause_cell, number, percent, quoted, shown
from whystop.report.calls import ORDINARY
from whystop.report.document import DIMENSIONS, Json
from whystop.report.limits import TARGET

_FLOORS = {"cut_replies": "cut replies hide the rest", "few_replies": "too few replies to be sure"}


class Tables:
    def __init__(self, report: Json, most_rows: int, most_problems: int) -> None:
        self._report = report
        self._groups: list[Json] = report["groups"]
        self._most_rows = most_rows
        self._most_problems = most_problems
        self._varying = [name for name in DIMENSIONS if len({group[name] for group in self._groups}) > 1]

    def whole(self) -> list[Table]:
        """The most important first."""
        return [
            self.problems(traces=True),
            self.causes(),
            self._advice(),
            self._findings(),
            self._stops(),
            self._sources(),
            self._call_sites(),
        ]

    def problems(self, traces: bool) -> Table:
        rows = []
        for problem in self._report["problems"]:
            details = [Cell(shown(problem["summary"]))] if problem["summary"] else []
            if site := problem["call_site"]:
                details.append(Cell(f"at {_place(site)}{_function(site, ' in ')}", "quiet"))
            if self._varying:
                details.append(Cell(f"for {self.name_of(problem)}", "quiet"))
            if traces and problem["trace_ids"]:
                details.append(Cell(f"trace {shown(problem['trace_ids'][0])}", "quiet"))
            rows.append([number(problem["count"]), _kind(problem)._replace(details=tuple(details))])
        return self._table("Suspect endings", (">Count", "Ending"), rows, most_rows=self._most_problems)

    def causes(self) -> Table:
        def rows(group: Json) -> Iterable[list[Cell]]:
            for entry in group["causes"]:
                share = Cell(percent(entry["share"]), entry["outcome"], bar=entry["share"])
                yield [cause_cell(entry), number(entry["count"]), share]

        # What all groups share is said once, which leaves room for the rest in 80 columns.
        dimensions = [name for name in DIMENSIONS if name == "workload" or name in self._varying]
        shared = [group[name] for group in self._groups[:1] for name in DIMENSIONS if name not in dimensions]
        named = " · ".join(shown(value) for value in shared if not value.startswith("unknown_service"))
        title = f"Causes for {named}" if named else "Causes"
        return self._by_group(title, ("Ending", ">Count", ">Share"), rows, dimensions=dimensions)

    def name_of(self, group: Json) -> str:
        return " · ".join(shown(group[name]) for name in self._varying or DIMENSIONS[1:])

    def _advice(self) -> Table:
        def rows(group: Json) -> Iterable[list[Cell]]:
            if advice := group["advice"]:
                limits = [f"{entry['limit']:,}" for entry in group["limits"]]
                in_force = " / ".join(limits[:2]) + (" / …" if limits[2:] else "")
                lengths = group["output_tokens"]
                about = "~" if lengths["estimated"] else ""
                yield [Cell(in_force or "unknown"), Cell(f"{about}{lengths['median']:,}"), _needed(advice)]

        caption = f"The limit needed keeps truncation under {TARGET:.0%}. Loops are left out."
        if any(group["advice"] and group["output_tokens"]["estimated"] for group in self._groups):
            caption += " ~ marks lengths that include estimates."
        return self._by_group("Token limits", (">Limit", ">Median", "Needed"), rows, caption)

    def _findings(self) -> Table:
        rows = []
        for entry in self._report["findings"]:
            details = [Cell(entry["remedy"])] if entry["remedy"] else []
            if self._varying:
                where = [(_count_of(entry["finding"], group), self.name_of(group)) for group in self._groups]
                count, name = max(where)
                details.append(
                    Cell(f"{'all' if count == entry['count'] else f'{count:,}'} for {name}", "quiet")
                )
            finding = Cell(shown(entry["finding"]), "suspect", tuple(details))
            rows.append([number(entry["count"]), Cell(percent(entry["share"])), finding])
        return self._table("Findings", (">Count", ">Share", "Finding and remedy"), rows)

    def _stops(self) -> Table:
        def rows(group: Json) -> Iterable[list[Cell]]:
            for stop in group["stops"]:
                counts = (stop["sent"], stop["fired"], stop["may_have_fired"])
                yield [Cell(quoted(stop["stop"]), "code"), *map(number, counts)]

        unsure = any(stop["may_have_fired"] for group in self._groups for stop in group["stops"])
        caption = "Unsure: the server did not say which stop, or whether any, ended the reply." * unsure
        return self._by_group("Stops", ("Stop", ">Sent", ">Fired", ">Unsure"), rows, caption)

    def _sources(self) -> Table:
        def rows(group: Json) -> Iterable[list[Cell]]:
            for entry in group["cancellation_sources"]:
                source = Cell(shown(entry["source"]), "cancelled")
                yield [source, number(entry["count"]), Cell(percent(entry["share"]))]

        return self._by_group("Cancellations", ("Source", ">Count", ">Share"), rows)

    def _call_sites(self) -> Table:
        rows = []
        for site in self._report["call_sites"]:
            service = f" ({shown(site['service'])})" if "service" in self._varying else ""
            details = (Cell(_function(site, "in ") + service, "quiet"),)
            trace, *more = [Cell(shown(trace_id), "code") for trace_id in site["trace_ids"]] or [Cell()]
            place = Cell(_place(site), details=details)
            rows.append([number(site["suspect"]), place, trace._replace(details=tuple(more))])
        columns = (">Suspect", "Call site", "Trace ids")
        return self._table("Worst call sites", columns, rows, most_rows=self._most_problems)

    def _by_group(
        self,
        title: str,
        columns: tuple[str, ...],
        rows_of: Callable[[Json], Iterable[list[Cell]]],
        caption: str = "",
        dimensions: list[str] | None = None,
    ) -> Table:
        """A group is named on its first row alone."""
        dimensions = dimensions or self._varying
        rows = [
            [*(Cell("" if index else shown(group[name])) for name in dimensions), *row]
            for group in self._groups
            for index, row in enumerate(rows_of(group))
        ]
        return self._table(title, (*map(str.capitalize, dimensions), *columns), rows, caption)

    def _table(
        self,
        title: str,
        columns: tuple[str, ...],
        rows: list[list[Cell]],
        caption: str = "",
        most_rows: int = 0,
    ) -> Table:
        most_rows = most_rows or self._most_rows
        if len(rows) > most_rows:
            caption = f"{len(rows) - most_rows:,} more are in whystop report --json. {caption}".strip()
        return Table(title, columns, rows[:most_rows], caption)


def _kind(problem: Json) -> Cell:
    cell = cause_cell(problem)
    source = f": {shown(problem['cancellation_source'])}" if problem["cancellation_source"] else ""
    findings = f", with {shown(', '.join(problem['findings']))}" if problem["findings"] else ""
    return Cell(cell.text + source + findings, "suspect" if problem["outcome"] in ORDINARY else cell.tone)


def _needed(advice: Json) -> Cell:
    if advice["at_least"]:
        return Cell(f"at least {advice['limit']:,}", details=(Cell(_FLOORS[advice["reason"]], "quiet"),))
    return Cell(f"{advice['limit']:,}")


def _count_of(finding: str, group: Json) -> int:
    return sum(entry["count"] for entry in group["findings"] if entry["finding"] == finding)


def _place(site: Json) -> str:
    path = shown(site["path"].removeprefix(os.path.join(os.getcwd(), "")))
    return path if site["line"] is None else f"{path}:{site['line']}"


def _function(site: Json, lead: str) -> str:
    return lead + shown(site["function"].removeprefix("__main__.")) if site["function"] else ""
