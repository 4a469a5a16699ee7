"""Writes a report's summary as Markdown, for a pull request or a CI job's page."""

import re

from whystop.cli.views import comparisons
from whystop.cli.views.tables import Tables
from whystop.cli.views.wording import Cell, Table, headline, shown
from whystop.report.entries import Json

_MOST_ROWS = 20
_MOST_PROBLEMS = 10
_WORD_JOINER = "&#8288;"


def render(report: Json) -> str:
    """Write the summary, without last words: more people read a pull request than see the prompts."""
    problems = [
        problem | {"last_words": None, "parts": [part | {"last_words": None} for part in problem["parts"]]}
        for problem in report["problems"]
    ]
    tables = Tables(report | {"problems": problems}, _MOST_ROWS, _MOST_PROBLEMS)
    blocks = [
        f"### whystop: {_text(headline(report))}",
        *(
            f"**{_text(cell.text)}**" if cell.tone else _text(cell.text)
            for cell in comparisons.verdicts(report)
        ),
        *(_text(shown(note)) for note in report["notes"]),
        *map(_table, (tables.tasks(), tables.problems(traces=False), *comparisons.tables(report))),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _table(table: Table) -> str:
    if not table.rows:
        return ""
    lines = [
        [_text(column.removeprefix(">")) for column in table.columns],
        ["---:" if column.startswith(">") else "---" for column in table.columns],
        *([_cell(cell) for cell in row] for row in table.rows),
    ]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return "\n\n".join(filter(None, (f"#### {_text(table.title)}", grid, _text(table.caption))))


def _cell(cell: Cell) -> str:
    return "<br>".join([_text(cell.text), *map(_cell, cell.details)])


def _text(text: str) -> str:
    """Escape users' text, so that it becomes no markup, link, emoji or mention that notifies someone."""
    escaped = re.sub(r"[\\`*_\[\]<>|~&$!#]", r"\\\g<0>", text)
    return re.sub(r"(?i)[@#]|:(?=[/a-z+])|www(?=\.)", rf"\g<0>{_WORD_JOINER}", escaped)
