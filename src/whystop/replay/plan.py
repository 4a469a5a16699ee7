"""Chooses the kept requests that are safe and useful to send again."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from whystop import formats
from whystop.formats import Format
from whystop.formats.resending import Resending, unlisted
from whystop.model import Request
from whystop.model.fields import Members
from whystop.offline.kept import KeptCall
from whystop.replay import LeftOutError, changes, targets
from whystop.replay.changes import Changes
from whystop.replay.targets import Routing, Target

MOST_CALLS = 50
_RUNS_TOOLS_UNASKED = re.compile(r"(?<![a-z])(?:search|deep-research|sonar|compound|online)(?![a-z])")


class Options(NamedTuple):
    changes: Changes | None = None
    """None tries the advised fix of each problem."""
    routing: Routing = Routing()
    allowed: tuple[str, ...] = ()
    """The fields that may be sent although their format does not list them."""
    most_calls: int = MOST_CALLS


class Replay(NamedTuple):
    kept: KeptCall
    before: Request
    after: Request
    changes: Changes
    limit_name: str
    body: Members
    target: Target
    is_protected: bool
    """True if it gains a limit that neither the original nor the user gave it."""

    @property
    def input_tokens(self) -> int:
        return self.kept.input_tokens or len(json.dumps(self.body)) // 3


class Plan(NamedTuple):
    replays: list[Replay]
    left_out: Counter[str]
    """The number of calls, by the reason."""


DEFAULTS = Options()


def make_plan(kept: Sequence[KeptCall], options: Options = DEFAULTS) -> Plan:
    by_feature: defaultdict[object, dict[object, Replay]] = defaultdict(dict)
    left_out: Counter[str] = Counter()
    for call in kept:
        try:
            replay = _prepare(call, options)
        except LeftOutError as reason:
            left_out[str(reason)] += 1
        else:
            # A call with several choices may be kept for several problems, and is sent once for one change.
            by_feature[call.feature].setdefault((call.end_ns, replay.changes), replay)
    # In turns, so that the cap and Ctrl-C leave some of each feature.
    replays = list(filter(None, chain(*zip_longest(*(own.values() for own in by_feature.values())))))
    servers = sorted({targets.server_of(each.kept) for each in replays})
    if len(servers) > 1 and any(options.routing[:2]) and not options.routing.hosts:
        left_out[f"they first went to several servers ({', '.join(servers)}); pick with --host"] = len(
            replays
        )
        replays = []
    left_out[f"--max-calls is {options.most_calls}"] = len(replays[options.most_calls :])
    return Plan(replays[: options.most_calls], +left_out)


def _prepare(call: KeptCall, options: Options) -> Replay:
    if options.routing.hosts and not targets.is_picked(call, options.routing.hosts):
        raise LeftOutError(f"--host does not name {targets.server_of(call)}")
    sent_in, how = _format_of(call)
    if call.request is None:
        raise LeftOutError("the request was not kept, as it was over 2 MB or went by no HTTP library")
    before = _read(sent_in, call.request, call.host, call.url or call.path)
    chosen = (
        changes.advised(call, before)
        if options.changes is None
        else changes.relevant(options.changes, call, before)
    )
    _check_fields(call, call.request, how, options.allowed)
    is_protected = (
        bool(before.stops) and chosen.stops is not None and chosen.limit is None and before.limit is None
    )
    sent = (
        chosen._replace(limit=changes.PROTECTIVE_LIMIT + (how.thinking_budget(call.request) or 0))
        if is_protected
        else chosen
    )
    body = changes.applied(sent, call.request, how, before)
    target = targets.target_of(call, sent_in.provider, how, options.routing)
    after = _read(sent_in, body, urlsplit(target.url).hostname, target.url)
    name = changes.limit_name(call.request, how, before)
    return Replay(call, before, after, chosen, name, body, target, is_protected)


def _format_of(call: KeptCall) -> tuple[Format, Resending]:
    """The address decides, since one client may send its requests on in another's format."""
    if call.api not in formats.known():
        raise LeftOutError("the model ran inside the program")
    address = targets.parsed(call.url or "")
    sent_in = formats.at_path(unquote(address.path)) if address else formats.known()[call.api]
    if sent_in is None or sent_in.resending is None or not sent_in.resending.path:
        raise LeftOutError(f"replay does not speak the {sent_in.name if sent_in else call.api} API")
    return sent_in, sent_in.resending


def _check_fields(call: KeptCall, body: dict[str, object], how: Resending, allowed: tuple[str, ...]) -> None:
    if call.left_out:
        raise LeftOutError(f"{', '.join(call.left_out)} could hold a credential, and so was not kept")
    names = [each.name for each in unlisted(body, how.safe)]
    if _RUNS_TOOLS_UNASKED.search(str(body.get("model") or call.ending.model).rpartition("/")[2].lower()):
        names.append("model")
    if refused := [name for name in dict.fromkeys(names) if name not in allowed]:
        allowing = " ".join(f"--allow {name}" for name in refused)
        raise LeftOutError(
            f"{', '.join(refused)} may make the server act; if that is harmless, add {allowing}"
        )


def _read(sent_in: Format, body: Members, host: str | None, url: str) -> Request:
    path = unquote(url.partition("?")[0])
    return sent_in.read_request(body, formats.Server(sent_in.provider, host), path)
