"""`whystop check`: reviews a request before it is sent."""

import argparse
import sys
from pathlib import Path
from typing import Any

from whystop.cli import saved
from whystop.cli.saved import say
from whystop.diagnosis.naming import AS_SENT, capitalised, quoted
from whystop.diagnosis.request_findings import findings_of, request_problems
from whystop.model import Request
from whystop.model.errors import UserError
from whystop.model.vocabulary import Finding
from whystop.offline import tokens
from whystop.offline.documents import InputError
from whystop.offline.requests import Saved, format_of, read_body, read_saved


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "request",
        nargs="?",
        metavar="FILE",
        help="an API's request body, or a generation_config.json; - for standard input",
    )
    parser.add_argument(
        "--stop",
        action="append",
        metavar="TEXT",
        help="a stop, taken as typed (a newline is $'\\n' in bash); repeat it for more",
    )
    parser.add_argument("--model", metavar="NAME", help="the model")
    parser.add_argument("--max-tokens", type=int, metavar="N", help="the limit")
    parser.add_argument(
        "--tokenizer",
        metavar="NAME",
        help="a tiktoken encoding, a Hugging Face model or a folder (default: the model's tiktoken encoding)",
    )
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        choices=[finding.value for finding in Finding],
        metavar="FINDING",
        help="leave this finding out; repeat it for more",
    )
    saved.add_common_arguments(parser)
    parser.epilog = (
        "--stop, --model and --max-tokens replace the file's values. The exit status is 0 with no findings, "
        "1 with any, and 2 for input that cannot be read or is over 64 MB."
    )


def execute(arguments: argparse.Namespace) -> int:
    request, of_body = _read(arguments)
    problems = [p for p in request_problems(request) + of_body if p.finding not in arguments.ignore]
    tokenizer, note = _tokenizer(arguments, request)
    stops = []
    for stop in request.stops:
        alone, spaced = tokenizer.spellings(stop) if tokenizer else (None, None)
        stops.append({"text": stop, "token_ids": alone, "token_ids_after_space": spaced})
    result = {
        "api": request.api,
        "model": request.model,
        "token_limit": request.limit,
        "tokenizer": tokenizer and tokenizer.name,
        "tokenizer_note": note,
        "stops": stops,
        "findings": [
            {
                "name": finding,
                "details": [
                    capitalised(AS_SENT.describe(each)) for each in problems if each.finding is finding
                ],
                "remedy": finding.remedy,
            }
            for finding in findings_of(problems)
        ],
    }
    (saved.print_json if arguments.json else _print)(result)
    return 1 if problems else 0


def _read(arguments: argparse.Namespace) -> Saved:
    path = arguments.request
    if path is None and not arguments.stop:
        if sys.stdin is None or sys.stdin.isatty():
            raise UserError("name a request, as in: whystop check request.json, or give a stop with --stop")
        path = "-"
    try:
        body = {} if path is None else read_body(saved.read(path))
    except InputError as error:
        raise UserError(error.naming(saved.name_of(path))) from error
    if arguments.model:
        body["model"] = arguments.model
    return read_saved(body, arguments.provider, format_of(body), arguments.stop, arguments.max_tokens)


def _tokenizer(
    arguments: argparse.Namespace, request: Request
) -> tuple[tokens.NamedTokenizer | None, str | None]:
    try:
        if arguments.tokenizer:
            return tokens.by_name(arguments.tokenizer), None
        if not request.stops:
            return None, None
        beside = Path(arguments.request or "-").with_name("tokenizer.json")
        if request.in_process and arguments.request not in (None, "-") and beside.is_file():
            return tokens.by_name(str(beside)), None
        return tokens.for_model(request.model), None
    except UserError as error:
        if arguments.tokenizer:
            raise
        return None, str(error)


def _print(result: dict[str, Any]) -> None:
    limit = "no limit" if result["token_limit"] is None else f"limit {result['token_limit']}"
    say(f"{result['api']} request, model {result['model']}, {limit}")
    say()
    if result["stops"]:
        say(f"Stops, with token ids in {result['tokenizer']}" if result["tokenizer"] else "Stops", "bold")
        for stop in result["stops"]:
            line = f"  {quoted(stop['text'])}"
            if stop["token_ids"] is not None:
                line += f"  {stop['token_ids']}"
            if stop["token_ids_after_space"]:
                line += f", but {stop['token_ids_after_space']} after a space"
            say(line)
        if result["tokenizer_note"]:
            say(f"  No token ids: {result['tokenizer_note']}.", "dim")
        say()
    for finding in result["findings"]:
        saved.say_finding(**finding)
        say()
    found = len(result["findings"])
    say(f"{found} finding{'' if found == 1 else 's'}." if found else "No findings.", "bold")
