"""`whystop run`: runs a program with whystop on, then says how its generations ended."""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from whystop.cli.terminal import UserError, console, visible
from whystop.report.errors import ReportError
from whystop.runtime import settings

HELP = "Run a program with whystop on, then print how its generations ended."

_NOT_EXECUTABLE, _NOT_FOUND = 126, 127  # as in a shell


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [-h] [--out FILE] -- PROGRAM [ARGUMENT ...]"
    parser.add_argument(
        "--out", metavar="FILE", type=Path, help="keep the spans, as OTLP JSON lines (gzip if it ends in .gz)"
    )
    parser.add_argument(
        "command", nargs=argparse.REMAINDER, metavar="PROGRAM", help="the program and its arguments"
    )


def execute(arguments: argparse.Namespace) -> int:
    from whystop.cli.supervise import supervise

    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command:
        raise UserError("name a program to run, as in: whystop run -- python app.py")
    # Before --out is emptied, so that a slip of the keys does not cost the last run's spans.
    if shutil.which(command[0]) is None:
        exists = os.path.exists(command[0])
        return _cannot_run(command[0], "not executable" if exists else "no such program", exists)
    with tempfile.TemporaryDirectory(prefix="whystop-") as folder:
        path = _emptied(arguments.out or Path(folder, "spans.jsonl"))
        switches = {settings.variable("enabled"): "1", settings.variable("run_file"): str(path)}
        try:
            status = supervise(command, {**os.environ, **switches})
        except OSError as error:
            return _cannot_run(command[0], error.strerror, exists=True)
        try:
            _report(path, arguments.out)
        except (ReportError, OSError) as error:  # the program's status matters more than our report
            _say(f"no report: {error}")
    return status


def _emptied(path: Path) -> Path:
    if path.exists() and not path.is_file():
        raise UserError(f"cannot write {path}: --out takes a regular file")
    try:
        path.write_bytes(b"")
        os.utime(path, (0, 0))  # whystop touches the file as it starts, which shows that it did
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
    return path.resolve()


def _report(path: Path, kept_as: Path | None) -> None:
    from whystop.cli.views import terminal
    from whystop.report import document, loading

    written = path.stat()
    if written.st_size:
        output = console(stderr=True)
        terminal.print_short(document.build(loading.load([str(path)])), output)
        if kept_as is not None:
            output.print(f"\nFor the whole report: whystop report {visible(str(kept_as))}", style="dim")
    elif settings.sdk_disabled():
        _say("nothing was observed, because OTEL_SDK_DISABLED is true")
    elif written.st_mtime:
        _say("no generations were observed; `whystop doctor` lists the libraries that whystop patches")
    else:
        path.touch()
        _say(
            "nothing was observed, because whystop never started inside the program; "
            "install it in the Python environment that the program uses"
        )


def _cannot_run(program: str, reason: str | None, exists: bool) -> int:
    hint = f"; try: whystop run -- python {program}" if exists and program.endswith(".py") else ""
    _say(f"cannot run {program}: {reason}{hint}")
    return _NOT_EXECUTABLE if exists else _NOT_FOUND


def _say(message: str) -> None:
    console(stderr=True).print(f"whystop: {visible(message)}", soft_wrap=True)
