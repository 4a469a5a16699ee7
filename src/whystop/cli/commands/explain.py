"""`whystop explain`: the verdict on a saved exchange."""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import Any

from whystop.cli import saved
from whystop.cli.saved import say
from whystop.diagnosis import judge
from whystop.diagnosis.advice import on_finding
from whystop.diagnosis.endings import ending_of
from whystop.diagnosis.naming import AS_SENT, capitalised, quoted
from whystop.diagnosis.symptoms import symptom
from whystop.model.errors import UserError
from whystop.model.verdict import ChoiceVerdict
from whystop.offline.documents import InputError
from whystop.offline.exchange import read_exchange


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "request",
        metavar="REQUEST",
        help="the request's JSON body, or - for standard input; or a kept call, or a folder of them",
    )
    parser.add_argument(
        "response",
        metavar="RESPONSE",
        nargs="?",
        help="a JSON reply or an event stream, with or without HTTP headers; - for standard input",
    )
    saved.add_common_arguments(parser)
    parser.epilog = (
        "The exit status is 0 if no ending is suspect, 1 if one is, and 2 for input that cannot be read or "
        "is over 64 MB."
    )


def execute(arguments: argparse.Namespace) -> int:
    if arguments.response is None:
        return _explain_kept(Path(arguments.request), arguments.json)
    if arguments.request == arguments.response == "-":
        raise UserError("only one of the request and the response can come from standard input")
    try:
        exchange, status, break_line = read_exchange(
            saved.read(arguments.request), saved.read(arguments.response), arguments.provider
        )
    except InputError as error:
        raise UserError(error.naming(saved.name_of(getattr(arguments, error.part)))) from error
    verdict = judge(exchange)
    result = {
        "api": exchange.request.api,
        "model": exchange.request.model,
        "stream": exchange.request.stream,
        "http_status": status,
        "break_line": break_line,
        "endings": list(map(_described, verdict.choices)),
    }
    if arguments.json:
        saved.print_json(result)
    else:
        _print(result, saved.name_of(arguments.response))
    return int(verdict.leading.suspect)


def _explain_kept(path: Path, as_json: bool) -> int:
    """The newest call of each problem, with the verdict that it got when it was kept."""
    calls = {call.problem: call for call in reversed(saved.kept_calls(path))}.values()
    if not calls:
        raise UserError(f"{path} holds no kept call")
    endings = []
    for call in calls:
        findings = [{"name": name, "details": [], "remedy": name.remedy} for name in call.ending.findings]
        endings.append(asdict(call.ending) | {"findings": findings, "last_words": call.reply.last_words})
    if as_json:
        saved.print_json({"endings": endings})
    for call, ending in () if as_json else zip(calls, endings, strict=True):
        say(", ".join(filter(None, (call.feature.name, call.ending.model, call.ending.call_site))), "bold")
        _print_ending(ending, "")
        say()
    return int(any(call.ending.suspect for call in calls))


def _described(choice: ChoiceVerdict) -> dict[str, Any]:
    findings = []
    for name in choice.findings:
        seen = [AS_SENT.describe(problem) for problem in choice.problems if problem.finding is name]
        particular, fix = on_finding(name, choice)
        details = list(map(capitalised, seen or [particular or symptom(name, choice, AS_SENT)]))
        findings.append({"name": name, "details": details, "remedy": f"{capitalised(fix)}."})
    return asdict(ending_of(choice)) | {"findings": findings}


def _print(result: dict[str, Any], file: str) -> None:
    status = f", HTTP {result['http_status']}" if result["http_status"] else ""
    say(f"{result['api']} {'stream' if result['stream'] else 'reply'}, model {result['model']}{status}")
    if result["break_line"]:
        say(f"The stream breaks off in mid-event, at {file}:{result['break_line']}.", "bold red")
    for index, ending in enumerate(result["endings"]):
        choice = f"Choice {index}: " if len(result["endings"]) > 1 else ""
        say()
        _print_ending(ending, choice)


def _print_ending(ending: dict[str, Any], choice: str) -> None:
    source = f" by {ending['cancellation_source']}" if ending["cancellation_source"] else ""
    say(
        f"{choice}{ending['outcome']}: {ending['cause']}{source} ({ending['evidence']})",
        "bold red" if ending["suspect"] else "bold green",
    )
    if ending["suspect"]:
        say(f"  {ending['summary']}")
    say(f"  finish reason: {ending['finish_reason'] or 'none'}")
    if ending["stop_sequence"] is not None:
        say(f"  stop: {quoted(ending['stop_sequence'])}")
    elif ending["stop_hit"] is None:
        say("  stop: this server does not say whether one fired")
    say(f"  tokens: {_tokens(ending)}")
    if ending.get("last_words"):
        say(f"  ends: {quoted(ending['last_words'])}")
    for finding in ending["findings"]:
        say()
        saved.say_finding(**finding, indent="  ")


def _tokens(ending: dict[str, Any]) -> str:
    generated, limit = ending["tokens_generated"], ending["token_limit"]
    if generated is None:
        return "not counted" + ("" if limit is None else f", limit {limit}")
    counted = f"about {generated}" if ending["tokens_estimated"] else str(generated)
    return f"{counted}, no limit sent" if limit is None else f"{counted} of {limit}"
