"""`whystop report`: how generations ended, from files of spans."""

import argparse
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from whystop.cli.terminal import UserError, console
from whystop.report.errors import ReportError

HELP = "Report how generations ended, from files of spans; compare two runs; fail a CI job."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0, or 1 where a --fail-on rule is met, or 2 where no report can be made."
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="OTLP JSON lines, plain or gzip, from `whystop run --out` or the Collector; - is standard input",
    )
    against = parser.add_mutually_exclusive_group()
    against.add_argument(
        "--baseline", metavar="FILE", action="append", help="compare with an earlier run; may be repeated"
    )
    against.add_argument(
        "--by", metavar="ATTRIBUTE", help="compare the values of an attribute: temperature, service.version"
    )
    parser.add_argument(
        "--fail-on",
        metavar="RULE",
        action="append",
        default=[],
        help="exit with 1 on: regression, change, a name (broken_json), or a share ('truncated>5%%'); "
        "may be repeated",
    )
    parser.add_argument("--json", action="store_true", help="print the whole report as JSON")
    parser.add_argument("--html", metavar="FILE", type=Path, help="also write one self-contained page")


def execute(arguments: argparse.Namespace) -> int:
    from whystop.cli.views import page, terminal

    paths = [*arguments.files, *(arguments.baseline or ())]
    _check_paths(paths, arguments.html)
    try:
        with _progress(paths) as advance:
            report = _build(arguments, advance)
    except ReportError as error:
        raise UserError(str(error)) from None
    if arguments.html is not None:
        try:
            arguments.html.write_text(page.render(report), encoding="utf-8")
        except OSError as error:
            raise UserError(f"cannot write {arguments.html}: {error.strerror}") from None
    if arguments.json:
        json.dump(report, sys.stdout, indent=2)
        print()
        terminal.print_remarks(report, console(stderr=True))
    else:
        terminal.print_whole(report, console())
    return int(any(check["failed"] for check in report["checks"]))


def _build(arguments: argparse.Namespace, advance: Callable[[int], None]) -> dict[str, Any]:
    from whystop.report import checks, compare, document
    from whystop.report.loading import load

    comparing = bool(arguments.baseline or arguments.by)
    rules = checks.parse(arguments.fail_on, comparing)
    run = load(arguments.files, arguments.by, advance)
    # A check must not pass because nothing was recorded.
    if not run.calls and (rules or comparing):
        raise UserError(f"no generations to judge in {', '.join(arguments.files)}")
    report = document.build(run)
    if run.split is not None:
        report["comparisons"] = compare.between_parts(run.split)
        if not report["comparisons"]:
            (only,) = run.split.parts()
            note = f"--by {arguments.by}: nothing to compare, since it is {only} in every call"
            if any(rule.compares for rule in rules):
                raise UserError(note)
            report["notes"].append(f"{note}.")
    elif arguments.baseline:
        baseline = load(arguments.baseline, None, advance)
        if not baseline.calls:
            raise UserError(f"no generations to compare with in {', '.join(arguments.baseline)}")
        report["notes"] += baseline.notes
        report["comparisons"] = compare.with_baseline(baseline.tally, run.tally)
    report["checks"] = [checks.check(rule, report) for rule in rules]
    return report


def _check_paths(paths: list[str], html: Path | None) -> None:
    """Before the reading, which may take a while."""
    for path in paths:
        if path != "-" and not os.path.exists(path):
            raise UserError(f"cannot read {path}: no such file")
    if html is None:
        return
    if not html.parent.is_dir():
        raise UserError(f"cannot write {html}: no such folder")
    # `--html *.jsonl` would put the page over the first file of spans.
    if html.suffix in (".jsonl", ".json", ".gz") or html.resolve() in (
        Path(path).resolve() for path in paths
    ):
        raise UserError(f"--html {html} looks like a file of spans; name the page, as in --html report.html")


@contextmanager
def _progress(paths: list[str]) -> Iterator[Callable[[int], None]]:
    from rich import progress

    screen = console(stderr=True)
    size = sum(map(os.path.getsize, paths)) if all(map(os.path.isfile, paths)) else None
    columns = ("Reading", progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn())
    with progress.Progress(
        *columns, console=screen, transient=True, refresh_per_second=4, disable=not screen.is_terminal
    ) as bar:
        task = bar.add_task("", total=size)
        yield lambda size: bar.advance(task, size)
