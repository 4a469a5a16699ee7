"""`whystop replay`: sends kept requests again with other settings, and says what that shows."""

import argparse
import os
import sys
from collections import Counter, defaultdict
from pathlib import Path

import requests

import whystop
from whystop.cli.saved import kept_calls, say
from whystop.cli.terminal import emptied, short_path, visible
from whystop.model.errors import UserError
from whystop.offline.kept import KeptCall
from whystop.replay import sending
from whystop.replay.changes import PROTECTIVE_LIMIT, Changes
from whystop.replay.lessons import lessons
from whystop.replay.plan import MOST_CALLS, Options, Plan, Replay, make_plan
from whystop.replay.sending import Result
from whystop.replay.targets import Routing, parsed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="DIR", type=Path, help="what `whystop run --keep` or WHYSTOP_KEEP saved"
    )
    what = parser.add_argument_group("what to change, in place of the advised fix")
    stops = what.add_mutually_exclusive_group()
    stops.add_argument(
        "--no-stop", action="store_true", help="send no stops, to see which fires and what it costs"
    )
    stops.add_argument(
        "--stop", metavar="TEXT", action="append", help="in place of the stops, as typed; repeat it for more"
    )
    stops.add_argument("--unchanged", action="store_true", help="change nothing")
    what.add_argument("--max-tokens", metavar="N", type=_positive, help="in place of the limit")
    which = parser.add_argument_group("which calls")
    which.add_argument(
        "--feature",
        metavar="NAME",
        action="append",
        default=[],
        help="only this workload, origin, calling function or FILE:LINE; may be repeated",
    )
    which.add_argument("--all-runs", action="store_true", help="not only those of the latest run")
    which.add_argument(
        "--host", action="append", default=[], help="only those that went to this host; may be repeated"
    )
    which.add_argument(
        "--max-calls", metavar="N", type=_positive, default=MOST_CALLS, help=f"{MOST_CALLS} unless given"
    )
    which.add_argument(
        "--allow",
        metavar="FIELD",
        action="append",
        default=[],
        help="send a field that is not known to be safe",
    )
    parser.add_argument("--base-url", metavar="URL", help="send them to this server instead")
    parser.add_argument(
        "--key-env", metavar="NAME", help="the environment variable that holds the server's key"
    )
    parser.add_argument("--out", metavar="FILE", type=Path, help="write a run file, for `whystop report`")
    parser.add_argument("--yes", action="store_true", help="do not ask before spending money")
    parser.epilog = "Exit status: 0, or 1 where a call failed, 2 where nothing was sent, or 130 at Ctrl-C."


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("expected a whole number above 0")
    return int(text)


def execute(arguments: argparse.Namespace) -> int:

    options = _options(arguments)
    plan = make_plan(_chosen(kept_calls(arguments.folder), arguments), options)
    _confirm(plan, arguments.yes)
    results: list[Result] = []
    status = _send(plan, arguments.out and str(emptied(arguments.out)), results)
    by_problem = defaultdict(list)
    for result in results:
        by_problem[result.replay.kept.problem, result.replay.changes].append(result)
    has_several_models = len({result.replay.kept.ending.model for result in results}) > 1
    for own in by_problem.values():
        say()
        say(_heading(own[0].replay, has_several_models), "bold")
        for lesson in lessons(own, _place(own[0].replay.kept)):
            say(f"  {lesson}")
    if results:
        say()
        say("These are new samples. They show what such calls do, and not what one past call did.", "dim")
    return status or int(any(result.verdict.error_type for result in results))


def _options(arguments: argparse.Namespace) -> Options:

    # Neither is repeated in a message, since a key or a password may have been typed there.
    if arguments.base_url is not None and parsed(arguments.base_url) is None:
        if "@" in arguments.base_url:
            raise UserError("--base-url takes no user or password; name the key's variable with --key-env")
        raise UserError("--base-url takes an address such as http://localhost:8080/v1")
    if arguments.key_env is not None and arguments.key_env not in os.environ:
        raise UserError(
            "--key-env takes the name of an environment variable that is set, and not the key itself"
        )
    if arguments.unchanged and arguments.max_tokens:
        raise UserError("--unchanged and --max-tokens contradict each other")
    named = Changes(
        () if arguments.no_stop else arguments.stop and tuple(arguments.stop), arguments.max_tokens
    )
    routing = Routing(arguments.base_url, arguments.key_env, tuple(arguments.host))
    changes = named if arguments.unchanged or named != Changes() else None
    return Options(changes, routing, tuple(arguments.allow), arguments.max_calls)


def _chosen(kept: list[KeptCall], arguments: argparse.Namespace) -> list[KeptCall]:
    calls = kept if arguments.all_runs else [call for call in kept if call.run == kept[0].run]
    if earlier := len(kept) - len(calls):
        say(f"Left out {_calls(earlier)} of earlier runs; --all-runs takes them too.", "dim")
    for name in arguments.feature if calls else ():
        if not any(call.feature.answers_to(name) for call in calls):
            there = "; ".join(sorted({call.feature.name for call in calls}))
            raise UserError(f"--feature {name} matches no kept call. The features are: {there}")
    return [
        call
        for call in calls
        if not arguments.feature or any(map(call.feature.answers_to, arguments.feature))
    ]


def _calls(count: int) -> str:
    return f"{count:,} call{'s' * (count != 1)}"


def _heading(replay: Replay, with_model: bool) -> str:
    call, (stops, limit) = replay.kept, replay.changes
    tried = [f"a limit of {limit:,}"] if limit is not None else []
    tried += [] if stops is None else ["other stops" if stops else "no stop"]
    was = ", with ".join(filter(None, (call.ending.cause, ", ".join(call.findings))))
    whose = call.feature.name + f" on {call.ending.model}" * with_model
    return f"{whose}: was {was}; sent {'with ' + ' and '.join(tried) if tried else 'unchanged'}"


def _place(call: KeptCall) -> str:
    """The line of the call, and that of the caller whose feature it is."""
    site, *above = map(short_path, call.lines or (call.ending.call_site or "the line that makes the call",))
    return f"{site}, for the call from {', from '.join(above)}" if call.feature.chain and above else site


def _confirm(plan: Plan, agreed: bool) -> None:

    for reason, count in plan.left_out.most_common():
        say(f"Left out {_calls(count)}: {reason}.", "dim")
    if not plan.replays:
        raise UserError("there is nothing to replay")
    for (server, variable), count in Counter(
        (each.target.server, each.target.key_variable) for each in plan.replays
    ).items():
        say(f"{_calls(count)} to {server}, with {f'the key in {variable}' if variable else 'no key'}.")
    if protected := sum(replay.is_protected for replay in plan.replays):
        say(f"{_calls(protected)} had no limit, and will be held to {PROTECTIVE_LIMIT:,} tokens of answer.")
    read = sum(replay.input_tokens for replay in plan.replays)
    written = sum((replay.after.limit or 0) * replay.after.choices for replay in plan.replays)
    unlimited = sum(replay.after.limit is None for replay in plan.replays)
    bounds = [f"at most {written:,} output tokens"] * (unlimited < len(plan.replays))
    bounds += [f"the output of {_calls(unlimited)} with no limit"] * bool(unlimited)
    say(f"That is about {read:,} input tokens, and {' plus '.join(bounds)}.")
    if agreed:
        return
    if not sys.stdin.isatty():
        raise UserError("nothing was sent: there is no terminal to ask in, so add --yes")
    print("Send them? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise UserError("nothing was sent")


def _send(plan: Plan, out: str | None, results: list[Result]) -> int:

    def tell(text: str) -> None:
        print(visible(text), file=sys.stderr, flush=True)

    whystop.uninstrument()  # the shell may be set up for a service, whose counts these calls are no part of
    try:
        with requests.Session() as session:
            session.auth = lambda request: request  # or a .netrc would replace the key
            blocked: set[str] = set()
            for replay in (each for each in plan.replays if each.target.server not in blocked):
                results.append(result := sending.send(session, replay, tell))
                if out is not None:
                    sending.record(out, result)
                done = f"{len(results)}/{len(plan.replays)}"
                tell(f"{done} {replay.kept.feature.name}: {result.verdict.leading.cause}")
                if obstacle := result.obstacle:
                    tell(f"{obstacle}, so no more is sent there.")
                    blocked.add(replay.target.server)
    except KeyboardInterrupt:
        tell(f"Interrupted after {len(results)} of {len(plan.replays)} calls.")
        return 130
    except OSError as error:
        raise UserError(f"cannot write {out}: {error.strerror}") from None
    return 0
