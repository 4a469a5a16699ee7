"""`whystop report`: how generations ended, from files of spans or from Jaeger."""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich import progress

from whystop.cli import gates
from whystop.cli.saved import kept_calls
from whystop.cli.terminal import console
from whystop.cli.views import page, terminal
from whystop.cli.views.links import trace_template
from whystop.cli.views.wording import filtered_out
from whystop.model.errors import UserError
from whystop.report import document, gate, loading, moments
from whystop.report.entries import Json
from whystop.report.examples import Examples
from whystop.report.inputs.jaeger import JaegerApi, base_url
from whystop.report.loading import CountedRun

_JAEGER_SINCE = "1h"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Exit status: 0, or 1 where a --fail-on rule is met, or 2 where no report can be made, "
        "or a rule has no whole run to judge."
    )
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="spans as JSON, plain or gzip: from `whystop run --out`, the Collector, Jaeger, Tempo or the "
        "console exporter; - is standard input",
    )
    parser.add_argument("--jaeger", metavar="URL", help="fetch the spans from the Jaeger with this web page")
    parser.add_argument(
        "--service", metavar="NAME", action="append", default=[], help="only this service; may be repeated"
    )
    parser.add_argument(
        "--since",
        metavar="TIME",
        help=f"2h, or 2026-09-21T14:00Z; with --jaeger, {_JAEGER_SINCE} unless given",
    )
    parser.add_argument("--until", metavar="TIME", help="as --since")
    parser.add_argument(
        "--by", metavar="ATTRIBUTE", help="compare the values of an attribute: temperature, service.version"
    )
    gates.add_arguments(parser)
    parser.add_argument("--keep", metavar="DIR", type=Path, help="show last words from the calls kept there")
    parser.add_argument("--json", action="store_true", help="print the whole report as JSON")
    parser.add_argument("--html", metavar="FILE", type=Path, help="also write one self-contained page")
    parser.add_argument(
        "--trace-url", metavar="URL", help="make trace ids links: http://localhost:16686/trace/{trace_id}"
    )


def execute(arguments: argparse.Namespace) -> int:

    if bool(arguments.files) == bool(arguments.jaeger):
        raise UserError("name files of spans, or else a Jaeger: --jaeger http://localhost:16686")
    if arguments.by and arguments.baseline:
        raise UserError("--by and --baseline are two ways to compare; choose one")
    paths = [*arguments.files, *(arguments.baseline or ())]
    _check_paths(paths, arguments.html)
    jaeger = arguments.jaeger and f"{base_url(arguments.jaeger)}/trace/"
    trace_url = trace_template(arguments.trace_url or jaeger)
    with _progress(None if arguments.jaeger else _size(paths)) as advance:
        report = _build(arguments, advance)
    if arguments.html is not None:
        gates.write_output(arguments.html, page.render(report, trace_url))
    gates.write_summary(report, arguments.markdown)
    if arguments.json:
        json.dump(report, sys.stdout, indent=2)
        print()
        terminal.print_remarks(report, console(stderr=True))
    else:
        terminal.print_whole(report, console(), trace_url)
    return gates.exit_status(report)


def _build(arguments: argparse.Namespace, advance: Callable[[int], None]) -> Json:

    comparing = bool(arguments.baseline or arguments.by)
    chosen = gates.read(arguments, comparing)
    run = _load(arguments, advance)
    # A run with no suspect ending has made no folder.
    kept = kept_calls(arguments.keep) if arguments.keep and arguments.keep.exists() else []
    report = document.build(run, Examples(kept))
    if arguments.keep and report["suspect"] and not arguments.keep.exists():
        report["notes"].append(
            f"--keep {arguments.keep}: there is no such folder, so no last words are shown."
        )
    # A check must not pass because nothing was recorded.
    if not run.calls and (chosen.rules or comparing):
        where = ", ".join(arguments.files) or arguments.jaeger
        raise UserError(f"no generations to judge in {where}. {filtered_out(report)}".removesuffix(". "))
    for name in arguments.service if run.calls and not arguments.jaeger else ():
        if name not in run.selected_by:
            report["notes"].append(f"--service {name} matches no call.")
    report["baseline"] = arguments.baseline or []
    baseline = gates.load_baseline(arguments.baseline, advance, tuple(arguments.service))
    gate.apply(chosen, report, run, baseline)
    if run.split is not None and not report["comparisons"]:
        only, *others = run.split.parts()
        reason = "each service has one value" if others else f"it is {only} in every call"
        note = f"--by {arguments.by}: nothing to compare, since {reason}"
        if any(rule.compares for rule in chosen.rules):
            raise UserError(note)
        report["notes"].append(f"{note}.")
    return report


def _load(arguments: argparse.Namespace, advance: Callable[[int], None]) -> CountedRun:

    now_ns, since = time.time_ns(), arguments.since or (arguments.jaeger and _JAEGER_SINCE)
    since_ns = moments.read("--since", since, now_ns) if since else None
    until_ns = moments.read("--until", arguments.until, now_ns) if arguments.until else None
    if since_ns is not None and since_ns >= (now_ns if until_ns is None else until_ns):
        raise UserError(f"--since {since} must lie before {'--until' if arguments.until else 'now'}")
    selection = loading.Selection(tuple(arguments.service), since_ns, until_ns)
    if not arguments.jaeger:
        return loading.load(arguments.files, arguments.by, advance, selection)
    notes: list[str] = []
    jaeger = JaegerApi(arguments.jaeger, notes, advance)
    traces = jaeger.fetch(arguments.service, since_ns or 0, until_ns or now_ns)
    run = loading.count_calls(traces, notes, arguments.by, selection)
    run.unselected = 0  # whole traces come, so this would count calls that nobody asked about
    return run


def _check_paths(paths: list[str], html: Path | None) -> None:
    """Refuse bad paths before the reading, which may take a while."""
    for path in paths:
        if path != "-" and not os.path.exists(path):
            raise UserError(f"cannot read {path}: no such file")
    if html is not None:
        gates.check_output("--html", html, "report.html")
        if html.resolve() in (Path(path).resolve() for path in paths):
            raise UserError(
                f"--html {html} looks like a file of spans; name another, as in --html report.html"
            )


def _size(paths: list[str]) -> int | None:
    return sum(map(os.path.getsize, paths)) if all(map(os.path.isfile, paths)) else None


@contextmanager
def _progress(size: int | None) -> Iterator[Callable[[int], None]]:

    screen = console(stderr=True)
    columns = ("Reading", progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn())
    with progress.Progress(
        *columns, console=screen, transient=True, refresh_per_second=4, disable=not screen.is_terminal
    ) as bar:
        task = bar.add_task("", total=size)
        yield lambda size: bar.advance(task, size)
