"""Reads a request that was saved or is yet to be sent: an API's body, or a `generation_config.json`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from whystop import formats
from whystop.diagnosis.request_findings import prompt_problems
from whystop.formats import Fit, Format, Server
from whystop.formats.format import Keys
from whystop.model import Request
from whystop.model.exchange import Problem
from whystop.model.fields import Members, count, fields, items
from whystop.model.request import of_transformers
from whystop.model.vocabulary import Finding
from whystop.offline.arguments import as_sent
from whystop.offline.documents import InputError, as_json, as_text

_TRANSFORMERS_STOPS = "stop_strings"
_TRANSFORMERS_LIMITS = ("max_new_tokens", "max_length")
_OF_TRANSFORMERS = frozenset(
    ("transformers_version", "eos_token_id", "bos_token_id", _TRANSFORMERS_STOPS, *_TRANSFORMERS_LIMITS)
)
_DEFAULT_NEW_TOKENS = 20
_HOSTS = {"openai": "api.openai.com", "anthropic": "api.anthropic.com"}


class Saved(NamedTuple):
    request: Request
    problems: tuple[Problem, ...]
    """The problems that only the whole body shows."""


def read_body(document: object) -> dict[str, Any]:
    """Read a request from JSON, decoded or not, or from the arguments of a client's `create` or `parse`."""
    if isinstance(document, (str, bytes, bytearray)):
        document = as_json("request", as_text("request", document))
    if not isinstance(document, Mapping):
        raise InputError("request", f"a request is a JSON object, not {_kind(document)}")
    body = as_sent(document)
    if formats.of_reply(body) is not None:
        raise InputError("request", "this is a reply, not a request")
    keys = _keys()
    of_any_request = _OF_TRANSFORMERS.union(("model", "stream"), _stop_keys(), keys.limits, keys.prompts)
    if of_any_request.isdisjoint(body) and not any(
        each.fit(body) is Fit.CERTAIN for each in formats.known().values()
    ):
        raise InputError("request", "not a request: it has no model, messages, prompt, input, stop or limit")
    for settings in (body, *(fields(body.get(name)) for name in keys.settings)):
        _refuse_wrong_types(settings, keys)
    return body


def has_prompt(body: Members) -> bool:
    return not body.keys().isdisjoint(_keys().prompts)


def format_of(body: Members) -> Format | None:
    """The one that a body's fields fit best. None for a generation config."""
    if not has_prompt(body) and not _OF_TRANSFORMERS.isdisjoint(body):
        return None
    return formats.of_request(body)


def read_saved(
    body: Members,
    provider: str | None,
    sent_in: Format | None,
    stops: Sequence[str] | None = None,
    limit: int | None = None,
) -> Saved:
    """Read a request's settings and problems. `stops` and `limit` replace the body's own."""
    request = _read(body, provider, sent_in)
    if stops:
        request = request._replace(stops=tuple(stops))
    if limit is not None:
        request = request._replace(limit=count(limit), limit_implicit=False, default_limit=None)
    right = _TRANSFORMERS_STOPS if sent_in is None else sent_in.stop_name
    misnamed = tuple(
        Problem(Finding.STOP_INVALID, f"stops are sent as {name}, and this API reads {right}")
        for name in _stop_keys()
        if _is_given(body.get(name)) and not _read({name: body[name]}, provider, sent_in).stops
    )
    return Saved(request, misnamed + prompt_problems(request, _prompts(body)))


def _keys() -> Keys:
    """Give the keys of every format, as a saved request does not say which API it is for."""
    declared = (each.keys for each in formats.known().values())
    return Keys(*(tuple(dict.fromkeys(chain(*names))) for names in zip(*declared, strict=True)))


def _stop_keys() -> list[str]:
    return sorted(
        {_TRANSFORMERS_STOPS, *(each.stop_name.split(".")[-1] for each in formats.known().values())}
    )


def _read(body: Members, provider: str | None, sent_in: Format | None) -> Request:
    if sent_in is None:
        return _read_configuration(body)
    return sent_in.read_request(body, Server(provider or sent_in.provider, _HOSTS.get(provider or "")), "")


def _read_configuration(body: Members) -> Request:
    stops = body.get(_TRANSFORMERS_STOPS)
    limit = count(body.get("max_new_tokens"))
    implicit = limit is None
    if implicit:
        limit = count(body.get("max_length")) or _DEFAULT_NEW_TOKENS
    return of_transformers(str(body.get("model") or "unknown"))._replace(
        limit=limit,
        limit_implicit=implicit,
        stops=(stops,) if isinstance(stops, str) else tuple(map(str, items(stops))),
        eos_missing=body.get("eos_token_id") in (None, []),
    )


def _refuse_wrong_types(body: Members, keys: Keys) -> None:
    """Refuse a request whose limit or stops have the wrong type."""
    # A live call passes over these. Here that would end in "no findings" for a request that cannot work.
    for name in _stop_keys():
        if _is_given(value := body.get(name)) and not isinstance(value, str):
            if not isinstance(value, (list, tuple)):
                raise InputError("request", f'"{name}" takes a string or a list of them, not {_kind(value)}')
            for at, stop in enumerate(value):
                if not isinstance(stop, str):
                    raise InputError("request", f'"{name}"[{at}] is {_kind(stop)}, not a string')
    for name in (*keys.limits, *_TRANSFORMERS_LIMITS):
        if _is_given(value := body.get(name)) and type(value) is not int and count(value) is None:
            raise InputError("request", f'"{name}" takes a whole number, not {_kind(value)}')


def _is_given(value: object) -> bool:
    return value is not None and value != []


def _kind(value: object) -> str:
    kinds = {
        str: "a string",
        bool: "true or false",
        int: "a number",
        float: "a decimal number",
        list: "a list",
        dict: "an object",
        type(None): "null",
    }
    return kinds.get(type(value), type(value).__name__)


def _prompts(body: Members) -> Iterator[str]:
    keys = _keys()
    waiting = [body.get(name) for name in keys.prompts]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif value is not None:
            waiting += items(value) or map(fields(value).get, keys.parts)
