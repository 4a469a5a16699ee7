"""`whystop run`: runs a program with whystop on, then says how its generations ended."""

import argparse
import os
import shlex
import shutil
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path

from whystop.cli import gates, proxied
from whystop.cli.live import LivePrinter
from whystop.cli.saved import kept_calls
from whystop.cli.supervise import supervise
from whystop.cli.terminal import console, emptied, visible
from whystop.cli.views import terminal
from whystop.model.errors import UserError
from whystop.offline.kept import note_suggested_limit
from whystop.process import run_notes, settings
from whystop.replay.plan import make_plan
from whystop.report import document, gate, loading
from whystop.report.entries import Json
from whystop.report.examples import Examples
from whystop.report.gate import Gate
from whystop.report.loading import CountedRun
from whystop.sinks import run_file
from whystop.sinks.kept import run_id

_NOT_EXECUTABLE, _NOT_FOUND = 126, 127  # as in a shell


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTION ...] -- PROGRAM [ARGUMENT ...]"
    parser.add_argument(
        "--out", metavar="FILE", type=Path, help="keep the spans, as OTLP JSON lines (gzip if it ends in .gz)"
    )
    parser.add_argument("--live", action="store_true", help="print each suspect ending as it happens")
    parser.add_argument(
        "--keep", metavar="DIR", type=Path, help="save the text of suspect calls, to see and to replay"
    )
    parser.add_argument("--workload", metavar="NAME", help="name the calls that the program does not name")
    parser.add_argument("--proxy", action="store_true", help="observe a program in any language, by a proxy")
    gates.add_arguments(parser)
    parser.epilog = (
        "Exit status: the program's. Where that is 0 and --fail-on is given: "
        "1 where a rule is met, or 2 where there was nothing to judge or whystop had an internal error."
    )
    parser.add_argument(
        "command", nargs=argparse.REMAINDER, metavar="PROGRAM", help="the program and its arguments"
    )


def execute(arguments: argparse.Namespace) -> int:
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command:
        raise UserError("name a program to run, as in: whystop run -- python app.py")
    chosen = gates.read(arguments, comparing=bool(arguments.baseline))
    baselines = [Path(each).resolve() for each in arguments.baseline or ()]
    if chosen.rules and arguments.out and arguments.out.resolve() in baselines:
        raise UserError("--out would replace the baseline, and a failed run would then pass; name another")
    # It is read first, so that a typo costs no run.
    baseline = gates.load_baseline(arguments.baseline)
    arguments.keep = arguments.keep or ((kept_in := settings.read().keep) and Path(kept_in))
    base_urls = proxied.base_urls(os.environ) if arguments.proxy else {}
    # Look for the program before --out is emptied, so that a typo does not cost the last run's spans.
    if shutil.which(command[0]) is None:
        exists = os.path.exists(command[0])
        return _cannot_run(command[0], "not executable" if exists else "no such program", exists)
    with tempfile.TemporaryDirectory(prefix="whystop-") as folder:
        path = emptied(arguments.out or Path(folder, "spans.jsonl"))
        os.utime(path, (0, 0))  # whystop touches the file as it starts, which shows that it did
        notes = Path(folder, "notes.txt")
        given = {"enabled": "1", "run_file": path, "run_notes": notes}
        given |= {"keep": arguments.keep and arguments.keep.resolve(), "workload": arguments.workload}
        switches = {settings.variable(field): str(value) for field, value in given.items() if value}
        try:
            followed = path if arguments.live else None
            behind = proxied.behind_proxy(base_urls, {**os.environ, **switches})
            status = _supervise(command, behind, followed, arguments.keep)
        except OSError as error:
            return _cannot_run(command[0], error.strerror, exists=True)
        report, noted = None, run_notes.read(str(notes))
        try:
            written = path.stat()
            if written.st_size:
                if noted[run_notes.FAULT]:
                    run_file.append_faults(str(path), noted[run_notes.FAULT])
                report = _report(path, notes, arguments, chosen, baseline, status)
            elif not written.st_mtime:
                path.touch()
            for remark in _remarks(written, noted, status, list(base_urls)):
                _say(remark)
        except (UserError, OSError) as error:  # the program's status matters more than our report
            _say(f"no report: {error}")
    if status or not chosen.rules:
        return status
    if report is None or not report["checks"]:  # a check must not pass because nothing was recorded
        raise UserError("--fail-on has no generations to judge")
    return gates.exit_status(report)


def _supervise(
    command: list[str],
    behind: AbstractContextManager[dict[str, str]],
    followed: Path | None,
    keep: Path | None,
) -> int:

    if followed is None:
        with behind as environment:
            return supervise(command, environment, lambda: None)

    with followed.open("rb") as file:
        printer = LivePrinter(file, kept_in=keep)
        with behind as environment:
            status = supervise(command, environment, printer.print_new)
        printer.print_new()
    return status


def _report(
    path: Path,
    notes: Path,
    arguments: argparse.Namespace,
    chosen: Gate,
    baseline: CountedRun | None,
    status: int,
) -> Json:

    output, run = console(stderr=True), loading.load([str(path)])
    kept = kept_calls(arguments.keep) if arguments.keep and arguments.keep.is_dir() else []
    examples = Examples(kept := [call for call in kept if call.run == run_id(str(notes))])
    report = document.build(run, examples) | {"baseline": arguments.baseline or []}
    if report["generations"]:
        gate.apply(chosen, report, run, baseline)
    if status and chosen.rules:
        report["not_judged"] = f"the program exited with status {status}"
    gates.write_summary(report, arguments.markdown)
    terminal.print_short(report, output)
    for call, limit in examples.suggestions:
        note_suggested_limit(call, limit)
    if arguments.out:
        _offer("For the whole report", "report", arguments.out)
    if make_plan(kept).replays:
        _offer("To try the fixes", "replay", arguments.keep)
    return report


def _offer(purpose: str, command: str, path: Path) -> None:
    """Prints a command that can be pasted as it is."""
    argument = shlex.quote(os.path.join(".", path) if str(path).startswith("-") else str(path))
    console(stderr=True).print(
        f"\n{purpose}: whystop {command} {visible(argument)}", style="dim", soft_wrap=True
    )


def _remarks(
    written: os.stat_result, noted: dict[str, list[str]], status: int, pointed: list[str]
) -> list[str]:
    """What the run's spans leave out; where there are none, the likely reason."""
    unobserved, clients = noted[run_notes.UNOBSERVED], noted[run_notes.CLIENT]
    if written.st_size:
        return unobserved
    if settings.sdk_disabled():
        return ["nothing was observed, because OTEL_SDK_DISABLED is true"]
    if "start" in noted[run_notes.FAULT]:
        return [
            "nothing was observed, because whystop could not start inside the program; its warning says why"
        ]
    if not written.st_mtime:
        return [
            "nothing was observed, because whystop never started inside the program; "
            "install it in the Python environment that the program uses, or for any language, add --proxy"
        ]
    if unobserved:
        reason = "; ".join(unobserved)
    elif status:
        reason = f"the program exited with status {status}, most likely before its first call"
    elif pointed:
        reason = f"none reached the proxy; the program must take its base URL from {', '.join(pointed)}"
    elif not settings.read().http:
        reason = f"{settings.variable('http')} is off, which leaves out every client but openai and anthropic"
    elif clients:
        reason = f"the program imports {', '.join(clients)}, but made no call; does a cache or a mock answer?"
    else:
        reason = (
            "the program imported no client that whystop knows, and posted to no API that it knows; "
            "`whystop doctor` lists the libraries that it observes here. For another language, add --proxy"
        )
    return [f"no generations were observed: {reason}"]


def _cannot_run(program: str, reason: str | None, exists: bool) -> int:
    hint = f"; try: whystop run -- python {program}" if exists and program.endswith(".py") else ""
    _say(f"cannot run {program}: {reason}{hint}")
    return _NOT_EXECUTABLE if exists else _NOT_FOUND


def _say(message: str) -> None:
    console(stderr=True).print(f"whystop: {visible(message)}", soft_wrap=True)
