"""The report's tables, for the terminal and the page alike. All text in them has been through `shown`."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from whystop.cli.views import problems
from whystop.cli.views.wording import (
    Cell,
    Table,
    cause_cell,
    counted,
    feature,
    in_parts,
    is_named,
    number,
    percent,
    quoted,
    shown,
    tokens,
)
from whystop.model.features import EVAL_PREFIX
from whystop.report.entries import Json
from whystop.report.limits import TARGET
from whystop.report.rows import ORDINARY

_DIMENSIONS = ("service", "model", "workload")
_HARMS = {"cut": "Cut", "too_soon": "Too soon", "reasoning": "Reasoning", "looping": "Looping"}


class Tables:
    def __init__(
        self, report: Json, most_rows: int, most_problems: int, trace_url: str | None = None
    ) -> None:
        self._report = report
        self._groups: list[Json] = in_parts(report["groups"])
        self._most_rows = most_rows
        self._most_problems = most_problems
        self._trace_url = trace_url
        self._varying = [name for name in _DIMENSIONS if len({_value(g, name) for g in self._groups}) > 1]

    def details(self) -> list[Table]:
        """What the problems have not said already, the most important first."""
        shown_problems = self._report["problems"][: self._most_problems]
        advised = {
            _key(each, part)
            for each in shown_problems
            for part in each["parts"] or [each]
            if part["suggested"]
        }
        named = {name for problem in shown_problems for name in problem["findings"]}
        return [
            self.resend(),
            self.causes(),
            self.other_waste(),
            self._advice(advised),
            self._findings(named),
            self._stops(),
        ]

    def totals(self) -> list[Table]:
        """Sums over the problems, for which a page has room and a terminal has not."""
        return [self._sources(), self._call_sites()]

    def resend(self) -> Table:
        ids, files = self._report["resend"], self._report["resend_from"]
        shown_columns = 1 + (len(set(files)) > 1)
        rows = [[Cell(shown(each), "code"), Cell(shown(file))] for each, file in zip(ids, files, strict=True)]
        columns = ("Id", "File")[:shown_columns]
        return self._table("Requests to send again", columns, [row[:shown_columns] for row in rows])

    def problems(self, traces: bool, without: Sequence[Json] = ()) -> Table:
        listed = [problem for problem in self._report["problems"] if problem not in without]
        leading = problems.leading(self._report)
        if len(listed) > self._most_problems:  # the commonest must not be among those that are left out
            listed.sort(key=lambda problem: problem not in leading)
        rows = [[number(problem["count"]), self._problem(problem, traces)] for problem in listed]
        title = "Other suspect endings" if without else "Suspect endings"
        return self._table(title, (">Count", "Ending"), rows, most_rows=self._most_problems)

    def causes(self) -> Table:
        def rows(group: Json) -> Iterable[list[Cell]]:
            for entry in () if _is_task(group) else group["causes"]:
                doubted = entry["suspect"] * (entry["outcome"] in ORDINARY)
                name = cause_cell(entry)
                with_finding = Cell(f"{name.text}, with a finding", "suspect")
                for cell, count in ((name, entry["count"] - doubted), (with_finding, doubted)):
                    if share := count / group["generations"]:
                        yield [cell, number(count), Cell(percent(share), cell.tone, bar=share)]

        # What all groups share is said once, which leaves room for the rest in 80 columns.
        dimensions = [name for name in _DIMENSIONS if name == "workload" or name in self._varying]
        shared = [group[name] for group in self._groups[:1] for name in _DIMENSIONS if name not in dimensions]
        named = " · ".join(map(shown, filter(is_named, shared)))
        title = f"Causes for {named}" if named else "Causes"
        return self._by_group(title, ("Ending", ">Count", ">Share"), rows, dimensions=dimensions)

    def tasks(self) -> Table:
        rows = []
        for group in self._report["groups"]:
            if _is_task(group):
                counts = [*(group["harms"].get(harm, 0) for harm in _HARMS), group["suspect"]]
                name = shown(group["origin"].removeprefix(EVAL_PREFIX))
                model = (Cell(shown(group["model"]), "quiet"),) * ("model" in self._varying)
                shares = (
                    Cell(f"{math.ceil(round(100 * count / group['generations'], 6))}%") for count in counts
                )
                rows.append(
                    [Cell(name, details=model), number(group["generations"]), Cell(_in_force(group)), *shares]
                )
        columns = ("Task", ">Count", ">Limit", *(f">{name}" for name in _HARMS.values()), ">At most")
        caption = "At most: the share that is suspect, and so the most that endings can have cost the score."
        return self._table("Evaluation tasks", columns, rows, caption)._replace(wide=True)

    def other_waste(self) -> Table:
        rows = []
        for group in self._report["groups"]:
            if retries := group["retries"]:
                cost = tokens(retries["output_tokens"], retries["input_tokens"], [retries["usd"]])
                requests = counted(retries["requests"], "request")
                chains = f"{requests} took up to {retries['most_attempts']:,} attempts"
                extra = counted(retries["calls"], "extra call")
                is_paid = retries["output_tokens"] or retries["input_tokens"]
                spent = f"The {extra} cost {cost}." if is_paid else f"That made {extra}."
                rows.append([Cell(feature(group)), Cell(f"{chains}. {spent}")])
            if overrun := group["overrun_tokens"]:
                cause = "came after a stop, while the rest of the batch ran on. A smaller batch wastes fewer"
                rows.append([Cell(feature(group)), Cell(f"{counted(overrun, 'token')} {cause}.")])
        return self._table("Retries and other waste", ("Where", "What"), rows)

    def _name_of(self, group: Json) -> str:
        return " · ".join(_value(group, name) for name in self._varying)

    def _problem(self, problem: Json, traces: bool) -> Cell:
        details = [Cell(summary)] if (summary := problems.summary(problem)) else []
        details += problems.evidence(problem) + problems.samples(problem)
        if site := problem["call_site"]:
            details.append(Cell(f"at {problems.place(site)}{problems.function(site, ' in ')}", "quiet"))
        if self._varying:
            details.append(Cell(f"for {self._name_of(problem)}", "quiet"))
        if waste := problems.waste(problem):
            details.append(Cell(waste, "quiet"))
        if traces and problem["trace_ids"]:
            trace = problems.traces(problem, self._trace_url)[0]
            details.append(trace._replace(text=f"trace {trace.text}", tone="quiet"))
        return problems.kind(problem)._replace(details=tuple(details))

    def _advice(self, advised: set[tuple[object, ...]]) -> Table:
        def rows(group: Json) -> Iterable[list[Cell]]:
            if (advice := group["advice"]) and not (advice["at_least"] and _key(group, group) in advised):
                lengths = group["output_tokens"]
                about = "~" if lengths["estimated"] else ""
                yield [Cell(_in_force(group)), Cell(f"{about}{lengths['median']:,}"), _needed(advice)]

        caption = f"The limit needed keeps truncation under {TARGET:.0%}. Loops are left out."
        if any(group["advice"] and group["output_tokens"]["estimated"] for group in self._groups):
            caption += " ~ marks lengths that include estimates."
        return self._by_group("Token limits", (">Limit", ">Median", "Needed"), rows, caption)._replace(
            wide=True
        )

    def _findings(self, named: set[str]) -> Table:
        rows = []
        for entry in (each for each in self._report["findings"] if each["finding"] not in named):
            details = [Cell(entry["remedy"])] if entry["remedy"] else []
            if self._varying:
                where = [(_count_of(entry["finding"], group), self._name_of(group)) for group in self._groups]
                count, name = max(where)
                details.append(
                    Cell(f"{'all' if count == entry['count'] else f'{count:,}'} for {name}", "quiet")
                )
            finding = Cell(shown(entry["finding"]), "suspect", tuple(details))
            rows.append([number(entry["count"]), Cell(percent(entry["share"])), finding])
        return self._table(
            "Other findings" if named else "Findings", (">Count", ">Share", "Finding and remedy"), rows
        )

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
        rows, sites = [], self._report["call_sites"]
        # If each call site has one problem, this table would only repeat the list of problems.
        repeats = len(sites) == sum(problem["call_site"] is not None for problem in self._report["problems"])
        for site in () if repeats else sites:
            service = f" ({shown(site['service'])})" if "service" in self._varying else ""
            details = (Cell(problems.function(site, "in ") + service, "quiet"),)
            trace, *more = problems.traces(site, self._trace_url) or [Cell()]
            place = Cell(problems.place(site), details=details)
            rows.append([number(site["suspect"]), place, trace._replace(details=tuple(more))])
        columns = (">Suspect", "Call site", "Trace ids")
        return self._table("Worst call sites", columns, rows, most_rows=self._most_problems)._replace(
            wide=True
        )

    def _by_group(
        self,
        title: str,
        columns: tuple[str, ...],
        rows_of: Callable[[Json], Iterable[list[Cell]]],
        caption: str = "",
        dimensions: list[str] | None = None,
    ) -> Table:
        dimensions = dimensions or self._varying
        rows = [
            [*(Cell(_value(group, name)) for name in dimensions), *row]
            for group in self._groups
            for row in rows_of(group)
        ]
        kinds = {"origin" if group["origin"] else "workload" for group in self._groups}
        headings = [
            " or ".join(sorted(kinds, reverse=True)) if name == "workload" else name for name in dimensions
        ]
        table = self._table(title, (*map(str.capitalize, headings), *columns), rows, caption)
        return table._replace(key_columns=len(dimensions))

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


def _is_task(group: Json) -> bool:
    return str(group["origin"]).startswith(EVAL_PREFIX)


def _key(group: Json, part: Json) -> tuple[object, ...]:
    return group["service"], group["model"], group["workload"], group["origin"], part.get("part")


def _value(group: Json, dimension: str) -> str:
    return feature(group) if dimension == "workload" else shown(group[dimension])


def _in_force(group: Json) -> str:
    counts = {f"{entry['limit']:,}": entry["count"] for entry in group["limits"]} | {
        "none": group["unlimited"]
    }
    used = (+Counter(counts)).most_common()
    if len(used) > 2:
        return "various"
    shares = (f" ({percent(count / group['generations'])})" * (len(used) > 1) for _, count in used)
    return " / ".join(limit + share for (limit, _), share in zip(used, shares, strict=True)) or "unknown"


def _needed(advice: Json) -> Cell:
    limit, suggested = advice["limit"], advice["suggested"]
    if advice["at_least"]:
        reason = (
            "cut replies hide the rest" if advice["reason"] == "cut_replies" else "too few replies to be sure"
        )
        note = "a guess: every reply was cut" if advice["is_guess"] else f"an estimate: {reason}"
        return Cell(f"about {suggested:,}", details=(Cell(note, "quiet"),))
    hint = Cell(f"this provider reserves quota by the limit; lower it to {suggested:,}", "quiet")
    return Cell(f"{limit:,}", details=(hint,) * advice["oversized"])


def _count_of(finding: str, group: Json) -> int:
    return sum(entry["count"] for entry in group["findings"] if entry["finding"] == finding)
