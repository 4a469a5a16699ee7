"""Draws a report as one HTML page, which has no script and loads nothing."""

from datetime import datetime
from importlib import resources

from whystop import __version__
from whystop.cli.views import charts, comparisons, history, problems
from whystop.cli.views.markup import Html, tag, tone_class
from whystop.cli.views.tables import Tables
from whystop.cli.views.wording import (
    Cell,
    Table,
    counted,
    feature,
    headline,
    in_parts,
    next_steps,
    percent,
    shown,
    waste_in_all,
    whole_name,
)
from whystop.report.entries import Json

_MOST_ROWS = 400
_MOST_PROBLEMS = 12
_MOST_TIME_CHARTS = 8
_MOST_LENGTH_CHARTS = 6
_HEAD = Html(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">"
    '<link rel="icon" href="data:,">'
)


def render(report: Json, trace_url: str | None = None) -> str:
    tables, leading = Tables(report, _MOST_ROWS, _MOST_PROBLEMS, trace_url), problems.leading(report)
    style = Html(resources.files("whystop.cli.views").joinpath("page.css").read_text(encoding="utf-8"))
    sections = [
        _next_steps(report),
        _table(tables.tasks()),
        _leading_section(report, leading, trace_url),
        *map(_table, comparisons.tables(report)),
        _time_section(report),
        _table(tables.problems(traces=True, without=leading)),
        _length_section(report),
        *map(_table, (*tables.details(), *tables.totals())),
    ]
    head = tag("head", _HEAD, tag("title", "whystop report"), tag("style", style))
    body = tag("body", _header(report), tag("main", sections), tag("footer", f"whystop {__version__}"))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _header(report: Json) -> Html:
    total, _, parts = headline(report).partition(": ")
    verdicts = [tag("p", line.text, class_=f"verdict {line.tone}") for line in comparisons.verdicts(report)]
    return tag(
        "header",
        tag("p", tag("b", "whystop report"), tag("span", _period(report)), class_="masthead"),
        tag("h1", total.removesuffix(".")),
        tag("p", f"{parts} {waste_in_all(report)}".strip(), class_="lede"),
        charts.outcomes(report),
        verdicts,
        [tag("p", shown(note), class_="note") for note in report["notes"]],
    )


def _period(report: Json) -> str:
    if report["start"] is None:
        return ""
    start, end = datetime.fromisoformat(report["start"]), datetime.fromisoformat(report["end"])
    day = "" if start.date() == end.date() else f"{end:%Y-%m-%d} "
    return f"{start:%Y-%m-%d %H:%M:%S} to {day}{end:%H:%M:%S} UTC"


def _next_steps(report: Json) -> str:
    steps = [tag("div", _cell(step), class_="step") for step in next_steps(report)]
    return _section("What to do next", "", *steps) if steps else ""


def _leading_section(report: Json, leading: list[Json], trace_url: str | None) -> str:
    cards = [_card(report, problem, trace_url) for problem in leading]
    caption = "The costliest in tokens thrown away, then the commonest."
    return _section("Fix these first", caption, *cards) if cards else ""


def _card(report: Json, problem: Json, trace_url: str | None) -> Html:
    group = next(
        (g for g in report["groups"] if _same(g, problem, "service", "model", "workload", "origin")), None
    )
    share = f", in {percent(problem['count'] / group['generations'])} of its generations" if group else ""
    site, kind = problem["call_site"], problems.kind(problem)
    facts = {
        "Details": problems.evidence(problem) + problems.samples(problem),
        "Where": [Cell(whole_name(problem) + share)],
        "Line": [Cell(problems.place(site) + problems.function(site, " in "), "code")] if site else [],
        "Cost": [Cell(waste)] if (waste := problems.waste(problem)) else [],
        "When": [
            history.rise_cell(rise, report)._replace(tone="")
            for series in report["timeline"]["series"]
            for rise in series["rises"]
            if report["problems"][rise["problem"]] is problem
        ],
        "Traces": problems.traces(problem, trace_url),
    }
    listed = [
        piece
        for name, cells in facts.items()
        if cells
        for piece in (tag("dt", name), tag("dd", [line for cell in cells for line in _cell(cell)]))
    ]
    heading = tag("h3", f"{problem['count']:,} × {kind.text}")
    summary = tag("p", problems.summary(problem))
    return tag("article", heading, summary, tag("dl", listed), class_=tone_class(kind.tone))


def _same(one: Json, other: Json, *fields: str) -> bool:
    return all(one[field] == other[field] for field in fields)


def _time_section(report: Json) -> str:
    every = report["timeline"]["series"]
    if not every:
        return ""
    time_charts, figures = charts.TimeCharts(report), []
    for series in every[:_MOST_TIME_CHARTS]:
        name = history.name_of(series)
        rises = [history.rise_cell(rise, report) for rise in series["rises"]]
        lines = [line for cell in (*rises, *history.other_changes(series, report)) for line in _cell(cell)]
        figures.append(_figure(name, tag("div", lines, class_="story"), time_charts.of(series, name)))
    seconds = time_charts.width.total_seconds()
    units = ((86_400, "day"), (3600, "hour"), (60, "minute"), (1, "second"), (0.001, "millisecond"))
    width = next(counted(round(seconds / size), unit) for size, unit in units if seconds >= size)
    caption = f"Generations per {width.removeprefix('1 ')}, in UTC."
    if any(series["rises"] or series["changes"] for series in every[:_MOST_TIME_CHARTS]):
        caption += " A rise is shaded, and a dashed line is a change of settings."
    if len(every) > _MOST_TIME_CHARTS:
        caption += f" These are the worst {_MOST_TIME_CHARTS}; whystop report --json has more."
    return _section("Endings over time", caption, tag("div", figures, class_="series"))


def _length_section(report: Json) -> str:
    groups = [group for group in in_parts(report["groups"]) if group["output_tokens"]]
    if not groups:
        return ""
    figures = [
        _figure(whole_name(group), charts.length_against_limit(group, feature(group)))
        for group in groups[:_MOST_LENGTH_CHARTS]
    ]
    caption = "Replies by their length in tokens, where it is known."
    if len(groups) > _MOST_LENGTH_CHARTS:
        caption += f" These are the {_MOST_LENGTH_CHARTS} of {len(groups):,} with the most suspect endings."
    return _section("Output length against the limit", caption, tag("div", figures, class_="multiples"))


def _figure(name: str, *content: Html) -> Html:
    return tag("figure", tag("figcaption", name), content)


def _table(table: Table) -> str:
    """The columns that name a group become a heading over its rows, which leaves the rest room on a phone."""
    if not table.rows:
        return ""
    columns = table.columns[table.key_columns :]
    aligns = ["number" if column.startswith(">") else "" for column in columns]
    names = [column.removeprefix(">") for column in columns]
    bodies = []
    for key, rows in table.grouped():
        named = tag("th", " · ".join(cell.text for cell in key), colspan=str(len(names)), scope="rowgroup")
        lines = [
            tag(
                "tr",
                [
                    tag("td", _cell(cell), class_=align, data_label=name)
                    for cell, align, name in zip(row, aligns, names, strict=True)
                ],
            )
            for row in rows
        ]
        bodies.append(tag("tbody", tag("tr", named) if key else "", lines))
    head = tag("tr", [tag("th", name, class_=align) for name, align in zip(names, aligns, strict=True)])
    grid = tag("table", tag("thead", head), bodies, class_="wide" * table.wide)
    return _section(table.title, table.caption, grid)


def _cell(cell: Cell) -> list[Html]:
    classes = tone_class(cell.tone)
    if cell.bar is not None:
        bar = tag("span", tag("i", class_=classes, style=f"width:{cell.bar:.2%}"), class_="meter")
        return [tag("div", bar, tag("span", cell.text), class_="share")]
    text = tag("a", cell.text, href=cell.link, rel="noreferrer") if cell.link else cell.text
    return [tag("div", text, class_=classes), *(line for detail in cell.details for line in _cell(detail))]


def _section(title: str, caption: str, *content: Html) -> Html:
    return tag("section", tag("div", tag("h2", title), tag("p", caption), class_="heading"), content)
