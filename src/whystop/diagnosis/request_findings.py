"""What is wrong with a request. A live call is judged by its settings alone, never by its prompt."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from whystop.diagnosis import stop_rules
from whystop.model import Interruption, Request
from whystop.model.exchange import Problem
from whystop.model.vocabulary import Cause, Finding

_ORDER = {finding: rank for rank, finding in enumerate(Finding)}
_MOST_COMPARED = 256
"""Only this many stops are compared pairwise."""


def request_problems(request: Request) -> tuple[Problem, ...]:
    return _review(request) if request.stops or request.limit_implicit or request.eos_missing else ()


def refusals(error: Interruption, known: tuple[Problem, ...]) -> tuple[Problem, ...]:
    """Findings from the server's own error, which covers models that our rules do not list yet."""
    if error.cause is not Cause.ERROR or not stop_rules.is_stop_parameter(error.parameter):
        return ()
    if Finding.STOP_INVALID in findings_of(known):
        return ()
    return (Problem(Finding.STOP_INVALID, "the server refused its stops"),)


def prompt_problems(request: Request, prompts: Iterable[str]) -> tuple[Problem, ...]:
    # A line break or a mark is in nearly every prompt; `stop_too_generic` is the finding for those.
    stops = [
        stop for stop in dict.fromkeys(request.stops) if stop.strip() and not stop_rules.is_generic(stop)
    ]
    prompt = "\n".join(prompts)
    problems = [
        Problem(Finding.STOP_IN_PROMPT, "{stop} is in the prompt, so the model may copy it", stop)
        for stop in stops[:_MOST_COMPARED]
        if stop in prompt
    ]
    if hidden := stop_rules.first_invisible(prompt):
        problems.append(Problem(Finding.PROMPT_INVISIBLE, f"the prompt holds the hidden character {hidden}"))
    return tuple(problems)


def findings_of(problems: Iterable[Problem]) -> tuple[Finding, ...]:
    return tuple(sorted({problem.finding for problem in problems}, key=_ORDER.__getitem__))


@lru_cache(maxsize=512)
def _review(request: Request) -> tuple[Problem, ...]:
    mistakes = _mistakes(request.stops, request.wants_json, request.has_tools)
    problems = [*_refused(request), *mistakes, *_limits(request)]
    return tuple(sorted(problems, key=lambda problem: _ORDER[problem.finding]))


def _refused(request: Request) -> Iterator[Problem]:
    stops, provider = request.stops, stop_rules.maker(request)
    if not stops:
        return
    if "" in stops:
        yield Problem(Finding.STOP_INVALID, "one stop is empty")
    if not request.takes_stops and provider in stop_rules.OPENAI:
        yield Problem(Finding.STOP_INVALID, f"OpenAI's {request.api.capitalize()} API takes no stops")
    elif stop_rules.takes_no_stops(provider, request.model):
        yield Problem(Finding.STOP_INVALID, "this model takes no stops")
    elif len(stops) > (most := stop_rules.MOST_STOPS.get(provider or "", len(stops))):
        yield Problem(Finding.STOP_INVALID, f"{len(stops)} stops are sent, and this provider takes {most}")
    if provider == "anthropic":
        for stop in filter(str.isspace, stops):
            yield Problem(Finding.STOP_INVALID, "{stop} is only whitespace, which Anthropic refuses", stop)


@lru_cache(maxsize=256)
def _mistakes(stops: tuple[str, ...], wants_json: bool, has_tools: bool) -> tuple[Problem, ...]:
    """Find the mistaken stops. They are cached apart, as a limit or a seed may differ for each call."""
    return tuple(_mistaken([stop for stop in dict.fromkeys(stops) if stop], wants_json, has_tools))


def _mistaken(stops: list[str], wants_json: bool, has_tools: bool) -> Iterator[Problem]:
    for stop in stops:
        if stop_rules.is_generic(stop):
            yield Problem(Finding.STOP_TOO_GENERIC, "{stop} is part of ordinary text", stop)
        # One that is another's ending fires at the same moment, and hides nothing.
        if other := next((other for other in stops[:_MOST_COMPARED] if other in stop[:-1]), None):
            yield Problem(Finding.STOP_SHADOWED, "{stop} never fires, as {other} comes first", stop, other)
        if stop_rules.is_escaped(stop):
            yield Problem(
                Finding.STOP_ESCAPED, "{stop} holds a backslash and a letter, not a line break", stop
            )
        if hidden := stop_rules.first_invisible(stop):
            yield Problem(Finding.STOP_INVISIBLE, f"{{stop}} holds the hidden character {hidden}", stop)
        if (wants_json or has_tools) and stop_rules.breaks_json(stop):
            wanted = "the JSON that is asked for" if wants_json else "a tool call's JSON"
            yield Problem(Finding.STOP_BREAKS_JSON, f"{{stop}} can fire inside {wanted}", stop)
        if stop_rules.overlaps_control(stop):
            yield Problem(Finding.STOP_OVERLAPS_CONTROL, "{stop} is only part of a control token", stop)


def _limits(request: Request) -> Iterator[Problem]:
    limit = request.limit
    needs = [stop_rules.fewest_tokens(stop) for stop in request.stops if stop]
    if needs and limit and 1 < limit <= min(needs):
        yield Problem(
            Finding.LIMIT_TOO_SMALL, f"a limit of {limit} has no room for both an answer and a stop"
        )
    if request.in_process and request.limit_implicit:
        yield Problem(
            Finding.LIMIT_IMPLICIT, "the limit is a default, or a max_length that counts the prompt"
        )
    if request.eos_missing:
        yield Problem(Finding.EOS_MISSING, "no end token is in force")
