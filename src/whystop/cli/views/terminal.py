"""Draws a report in the terminal."""

from collections.abc import Iterable

import rich.table
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from whystop.cli.views import comparisons, history
from whystop.cli.views.tables import Tables
from whystop.cli.views.wording import Cell, Table, headline, next_steps, shown, waste_in_all
from whystop.report.entries import Json

_MOST_ROWS = 60
_MOST_PROBLEMS = 6
_MOST_PROBLEMS_OF_A_RUN = 30  # its spans may not be kept, so this is the only chance to see them
_STYLES = {
    "complete": "green",
    "truncated": "yellow",
    "filtered": "magenta",
    "cancelled": "blue",
    "failed": "red",
    "suspect": "cyan",
    "quiet": "dim",
}


def print_short(report: Json, console: Console) -> None:
    tables = Tables(report, _MOST_ROWS, _MOST_PROBLEMS_OF_A_RUN)
    console.print(f"\nwhystop: {headline(report)}", style="bold")
    print_remarks(report, console)
    _print_tables(
        [tables.tasks(), tables.causes(), tables.problems(traces=False), tables.other_waste()], console
    )


def print_whole(report: Json, console: Console, trace_url: str | None = None) -> None:
    tables = Tables(report, _MOST_ROWS, _MOST_PROBLEMS, trace_url)
    console.print(headline(report), style="bold")
    if waste := waste_in_all(report):
        console.print(waste)
    print_remarks(report, console)
    first = [tables.tasks(), tables.problems(traces=True), history.table(report), *comparisons.tables(report)]
    _print_tables([*first, *tables.details()], console)


def print_remarks(report: Json, console: Console) -> None:
    for verdict in comparisons.verdicts(report):
        console.print(_text(verdict), soft_wrap=True)
    for note in report["notes"]:
        console.print(shown(note), style="dim", soft_wrap=True)
    for step in next_steps(report):
        console.print(step.text, *(f"  {command.text}" for command in step.details), sep="\n", soft_wrap=True)


def _print_tables(tables: Iterable[Table], console: Console) -> None:
    for table in tables:
        if not table.rows:
            continue
        console.print()
        if table.title:
            console.print(table.title, style="bold underline")
        grid = rich.table.Table(box=None, pad_edge=False, header_style="dim")
        for column in table.columns:
            numbers = column.startswith(">")
            grid.add_column(
                Text(column.removeprefix(">")),
                justify="right" if numbers else "left",
                no_wrap=numbers,
                overflow="fold",
            )
        for key, rows in table.grouped():
            for index, row in enumerate(rows):  # a group is named on its first row alone
                grid.add_row(*map(_text, [*([Cell()] * len(key) if index else key), *row]))
        for line in console.render_lines(Padding(grid, (0, 0, 0, 2), expand=False), pad=False):
            # rich pads each line with spaces, which would show in logs and in pasted text.
            text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
            text.rstrip()
            console.print(text, soft_wrap=True)
        if table.caption:
            console.print(Padding(Text(table.caption, "dim"), (0, 0, 0, 2), expand=False))


def _text(cell: Cell) -> Text:
    style = _STYLES.get(cell.tone, "") if cell.bar is None else ""
    return Text("\n").join([Text(cell.link or cell.text, style), *map(_text, cell.details)])
