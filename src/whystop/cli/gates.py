"""The options with which `run` and `report` judge a run and fail a CI job."""

import argparse
from collections.abc import Callable
from pathlib import Path

from whystop.cli.views import markdown
from whystop.model.errors import UserError
from whystop.report import checks
from whystop.report.entries import Json
from whystop.report.gate import Gate
from whystop.report.loading import CountedRun, Selection, load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--baseline", metavar="FILE", action="append", help="compare with an earlier run; may be repeated"
    )
    parser.add_argument(
        "--fail-on",
        metavar="RULE",
        action="append",
        default=[],
        help="exit with 1 on: regression, change, inconclusive (too few to tell), a name (truncated, "
        "broken_json), or a share ('truncated>5%%'); repeat it, or join rules with commas",
    )
    parser.add_argument(
        "--per-feature", action="store_true", help="judge each feature's share, and not that of all calls"
    )
    parser.add_argument(
        "--exempt",
        metavar="NAME",
        action="append",
        default=[],
        help="leave this workload, origin, calling function or FILE:LINE out of --fail-on; may be repeated",
    )
    parser.add_argument(
        "--markdown", metavar="FILE", type=Path, help="also write a summary for a pull request"
    )


def read(arguments: argparse.Namespace, comparing: bool) -> Gate:

    if arguments.markdown is not None:
        check_output("--markdown", arguments.markdown, "summary.md")
        write_output(arguments.markdown, "")  # or a run that ends in an error would leave the last verdict
    return Gate(checks.parse(arguments.fail_on, comparing), arguments.per_feature, tuple(arguments.exempt))


def check_output(option: str, path: Path, example: str) -> None:
    if not path.parent.is_dir():
        raise UserError(f"cannot write {path}: no such folder")
    # `--html *.jsonl` would put the page over the first file of spans.
    if path.suffix in (".jsonl", ".json", ".gz"):
        raise UserError(f"{option} {path} looks like a file of spans; name another, as in {option} {example}")


def write_output(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None


def load_baseline(
    paths: list[str] | None, advance: Callable[[int], None] = lambda _: None, services: tuple[str, ...] = ()
) -> CountedRun | None:

    baseline = load(paths, None, advance, Selection(services)) if paths else None
    if baseline is not None and not baseline.calls:
        raise UserError(f"no generations to compare with in {', '.join(paths or ())}")
    return baseline


def write_summary(report: Json, path: Path | None) -> None:
    if path is not None:
        write_output(path, markdown.render(report))


def exit_status(report: Json) -> int:
    if any(check["failed"] for check in report["checks"]):
        return 1
    if report["not_judged"]:
        raise UserError(f"--fail-on cannot pass: {report['not_judged']}")
    return 0
