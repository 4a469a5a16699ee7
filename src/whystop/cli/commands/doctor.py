"""`whystop doctor`: what whystop would do in this environment, and what stands in its way."""

import argparse

HELP = "Show which libraries whystop can patch, where telemetry will go, and whether it gets there."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 1 if there is a problem."


def execute(arguments: argparse.Namespace) -> int:
    from rich.table import Table
    from rich.text import Text

    from whystop.cli import checkup
    from whystop.cli.terminal import console, visible

    with console(stderr=True).status("Importing libraries and trying endpoints"):
        lines = checkup.examine()
    table = Table.grid(padding=(0, 2))
    for line in lines:
        mark = Text("problem", "bold red") if line.problem else Text("ok", "green")
        table.add_row(mark, line.topic, Text(visible(line.detail), overflow="fold"))
    console().print(table)
    return int(any(line.problem for line in lines))
