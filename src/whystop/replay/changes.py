"""The settings that a replay changes: those that the user names, or else the fix that was advised."""

from collections import Counter
from typing import NamedTuple

from whystop.diagnosis.advice import RAN_ON
from whystop.formats.resending import Resending
from whystop.model import Request
from whystop.model.fields import Members, fields
from whystop.model.vocabulary import Cause, Finding, Outcome
from whystop.offline.kept import KeptCall
from whystop.replay import LeftOutError
from whystop.report.limits import advise

PROTECTIVE_LIMIT = 4096
"""The limit for a request that loses its stops and has none, whose reply could fill the whole context."""

_SIGNS_OF_A_BAD_STOP = frozenset(
    {
        Finding.STOP_PREMATURE,
        Finding.UNFINISHED,
        Finding.EMPTY_OUTPUT,
        Finding.BROKEN_JSON,
        Finding.STOP_TOO_GENERIC,
        Finding.STOP_BREAKS_JSON,
    }
)


class Changes(NamedTuple):
    """The settings to change in a request. None leaves one as it was."""

    stops: tuple[str, ...] | None = None
    limit: int | None = None


def has_suspect_stop(call: KeptCall) -> bool:
    return call.ending.stop_hit is not False and not _SIGNS_OF_A_BAD_STOP.isdisjoint(call.ending.findings)


def advised(call: KeptCall, request: Request) -> Changes:
    ending = call.ending
    if ending.cause is Cause.MAX_TOKENS and ending.token_limit and set(ending.findings).isdisjoint(RAN_ON):
        guess = advise(Counter(), Counter([ending.token_limit]), Counter())
        return Changes(limit=call.suggested_limit or (guess.suggested if guess else None))
    if request.stops and (
        has_suspect_stop(call) or (ending.suspect and Finding.STOP_INVALID in ending.findings)
    ):
        return Changes(stops=())
    if not ending.suspect:
        raise LeftOutError("nothing makes the stops suspect; --no-stop shows whether one fires")
    what = ", ".join(call.findings) or ending.cause
    raise LeftOutError(
        f"the ending ({what}) is not for a limit or a stop to mend; --unchanged sends it again"
    )


def relevant(named: Changes, call: KeptCall, request: Request) -> Changes:
    """Give the named changes, or raise if none of them could change this call's ending."""
    stops_matter = named.stops is not None and named.stops != request.stops
    limit_matters = named.limit is not None and call.ending.outcome is Outcome.TRUNCATED
    if named == Changes() or stops_matter or limit_matters:
        return named
    raise LeftOutError("the stops are already so" if named.limit is None else "no limit cut the reply")


def limit_name(body: Members, how: Resending, request: Request) -> str:
    settings = (
        fields(next((body[name] for name in how.holders if name in body), None)) if how.holders else body
    )
    # Many compatible servers know only the older name, and OpenAI's reasoning models only the newer.
    is_openais = request.api == "chat" and request.server_address == "api.openai.com"
    usual = "max_completion_tokens" if is_openais else how.limit_names[0]
    return next((name for name in reversed(how.limit_names) if settings.get(name) is not None), usual)


def applied(changes: Changes, original: Members, how: Resending, request: Request) -> Members:
    """Give the same body, in the same order, with only these settings changed."""
    if changes.stops and not how.stop_names:
        raise LeftOutError(f"the {request.api} API has no field for a stop")
    if changes.limit is not None and changes.limit <= (budget := how.thinking_budget(original) or 0):
        raise LeftOutError(f"the limit must be above the thinking budget of {budget:,} tokens")
    body = settings = dict(original)
    if how.holders and changes != Changes():
        holder = next((name for name in how.holders if name in body), how.holders[0])
        settings = body[holder] = dict(fields(body.get(holder)))
    if changes.stops is not None:
        sent_as = [name for name in how.stop_names if name in settings] or how.stop_names[:1]
        for name in sent_as:
            if changes.stops:
                settings[name] = list(changes.stops)
            else:
                settings.pop(name, None)
    if changes.limit is not None:
        in_force = [name for name in how.limit_names if settings.get(name) is not None]
        settings.update(dict.fromkeys(in_force or [limit_name(original, how, request)], changes.limit))
        if how.longest_unstreamed is not None and changes.limit > how.longest_unstreamed:
            body["stream"] = True
    return body
