"""Draws a report as one HTML page, which has no script and loads nothing."""

from datetime import datetime
from importlib import resources

from whystop import __version__
from whystop.cli.views import charts, comparisons
from whystop.cli.views.markup import Html, tag, tone_class
from whystop.cli.views.tables import Tables
from whystop.cli.views.wording import Cell, Table, counted, headline, shown
from whystop.report.document import Json

_MOST_ROWS = 400
_MOST_PROBLEMS = 12
_MOST_CHARTS = 6
_HEAD = Html(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">"
    '<link rel="icon" href="data:,">'
)


def render(report: Json) -> str:
    tables = Tables(report, _MOST_ROWS, _MOST_PROBLEMS)
    style = Html(resources.files("whystop.cli.views").joinpath("page.css").read_text(encoding="utf-8"))
    sections = [
        *map(_table, comparisons.tables(report)),
        _time_section(report),
        _length_section(report, tables),
        *map(_table, tables.whole()),
    ]
    head = tag("head", _HEAD, tag("title", "whystop report"), tag("style", style))
    body = tag("body", _header(report), tag("main", sections), tag("footer", f"whystop {__version__}"))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _header(report: Json) -> Html:
    total, _, parts = headline(report).removesuffix(".").partition(": ")
    verdicts = [tag("p", line.text, class_=f"verdict {line.tone}") for line in comparisons.verdicts(report)]
    return tag(
        "header",
        tag("p", tag("b", "whystop report"), tag("span", _period(report)), class_="masthead"),
        tag("h1", total),
        tag("p", parts, class_="lede"),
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


def _time_section(report: Json) -> str:
    if not report["timeline"]["buckets"]:
        return ""
    seconds = report["timeline"]["bucket_seconds"]
    units = ((86_400, "day"), (3600, "hour"), (60, "minute"), (1, "second"), (0.001, "millisecond"))
    width = next(counted(round(seconds / size), unit) for size, unit in units if seconds >= size)
    caption = f"Generations per {width.removeprefix('1 ')}."
    return _section("Causes over time", caption, charts.causes_over_time(report))


def _length_section(report: Json, tables: Tables) -> str:
    groups = [group for group in report["groups"] if group["output_tokens"]]
    if not groups:
        return ""
    figures = [charts.length_against_limit(group, tables.name_of(group)) for group in groups[:_MOST_CHARTS]]
    caption = "Replies by their length in tokens."
    if len(groups) > _MOST_CHARTS:
        caption += f" These are the {_MOST_CHARTS} of {len(groups):,} with the most suspect endings."
    grid = tag("div", figures, class_="multiples")
    return _section("Output length against the limit", caption, grid, charts.length_legend())


def _table(table: Table) -> str:
    if not table.rows:
        return ""
    aligns = ["number" if column.startswith(">") else "" for column in table.columns]
    names = (column.removeprefix(">") for column in table.columns)
    head = tag("tr", [tag("th", name, class_=align) for name, align in zip(names, aligns, strict=True)])
    rows = [
        tag(
            "tr",
            [tag("td", _cell(cell), class_=align) for cell, align in zip(row, aligns, strict=True)],
            class_="" if row[0].text else "continued",
        )
        for row in table.rows
    ]
    grid = tag("table", tag("thead", head), tag("tbody", rows))
    return _section(table.title, table.caption, tag("div", grid, class_="scroll"))


def _cell(cell: Cell) -> list[Html]:
    classes = tone_class(cell.tone)
    if cell.bar is not None:
        bar = tag("span", tag("i", class_=classes, style=f"width:{cell.bar:.2%}"), class_="meter")
        return [tag("div", bar, tag("span", cell.text), class_="share")]
    return [
        tag("div", cell.text, class_=classes),
        *(line for detail in cell.details for line in _cell(detail)),
    ]


def _section(title: str, caption: str, *content: Html) -> Html:
    return tag("section", tag("div", tag("h2", title), tag("p", caption), class_="heading"), content)
