"""`whystop doctor`: what whystop would do in this environment, and what stands in its way."""

import argparse

HELP = "Show which libraries whystop can patch, where telemetry will go, and whether it gets there."
_LONGEST_TIMEOUT = 3600
_MARKS = {True: ("problem", "bold red"), False: ("ok", "green"), None: ("note", "dim")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 1 if there is a problem."
    parser.add_argument(
        "--download",
        nargs="*",
        metavar="ENCODING",
        help="first fetch these tiktoken encodings, for better estimates (default: OpenAI's current ones)",
    )
    parser.add_argument(
        "--timeout", type=float, default=30, metavar="SECONDS", help="for each download (default: 30)"
    )


def execute(arguments: argparse.Namespace) -> int:
    from rich.table import Table
    from rich.text import Text

    from whystop.cli import checkup
    from whystop.cli.terminal import UserError, console, visible
    from whystop.runtime import encodings

    if not 0 < arguments.timeout <= _LONGEST_TIMEOUT:
        raise UserError(f"--timeout takes a number of seconds above 0, up to {_LONGEST_TIMEOUT}")
    if arguments.download is not None:
        try:
            with console(stderr=True).status("Downloading encodings"):
                encodings.download(arguments.download or encodings.COMMON, arguments.timeout)
        except encodings.DownloadError as error:
            raise UserError(str(error)) from error
    with console(stderr=True).status("Importing libraries and trying endpoints"):
        lines = checkup.examine()
    table = Table.grid(padding=(0, 2))
    for line in lines:
        mark = Text(*_MARKS[line.problem])
        table.add_row(mark, line.topic, Text(visible(line.detail), overflow="fold"))
    console().print(table)
    return int(any(line.problem for line in lines))
