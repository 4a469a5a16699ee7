"""Reads a request that was saved or is yet to be sent: an API's body, or a `generation_config.json`."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from whystop.diagnosis.request_findings import Problem, prompt_problems
from whystop.formats import read_request
from whystop.formats.recognise import api_of_reply
from whystop.model import Request
from whystop.model.fields import count, fields, items
from whystop.model.vocabulary import Api, Finding
from whystop.offline.documents import InputError, as_json, as_text

_STOP_NAMES = ("stop", "stop_sequences", "stop_strings")
_LIMIT_NAMES = ("max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens", "max_length")
_PROMPT_NAMES = ("system", "instructions", "messages", "input", "prompt")
_TEXT_NAMES = ("content", "text", "output")
_OF_TRANSFORMERS = frozenset(
    ("transformers_version", "eos_token_id", "bos_token_id", "max_new_tokens", "max_length", "stop_strings")
)
_OF_ANY_REQUEST = (
    frozenset(("model", "stream", *_STOP_NAMES, *_LIMIT_NAMES, *_PROMPT_NAMES)) | _OF_TRANSFORMERS
)
_DEFAULT_NEW_TOKENS = 20
_HOSTS = {"openai": "api.openai.com", "anthropic": "api.anthropic.com"}


class Saved(NamedTuple):
    request: Request
    problems: tuple[Problem, ...]
    """Those that only the whole body shows."""


def read_body(document: object) -> dict[str, Any]:
    """`document` is JSON, decoded or not. The arguments of a client's `create` will do too."""
    if isinstance(document, (str, bytes, bytearray)):
        document = as_json("request", as_text("request", document))
    if not isinstance(document, Mapping):
        raise InputError("request", f"a request is a JSON object, not {_kind(document)}")
    body = {**document, **fields(document.get("extra_body"))}
    if api_of_reply(body) is not None:
        raise InputError("request", "this is a reply, not a request")
    if _OF_ANY_REQUEST.isdisjoint(body):
        raise InputError("request", "not a request: it has no model, messages, prompt, input, stop or limit")
    _refuse_wrong_types(body)
    return body


def read_saved(body: dict[str, Any], provider: str | None = None, api: Api | None = None) -> Saved:
    """Without `api`, the body's fields decide which it is for."""
    api = api or _api_of(body)
    if api is Api.TRANSFORMERS:
        request = _read_configuration(body)
    else:
        client = "anthropic" if api is Api.MESSAGES else "openai"
        request = read_request(api, body, provider or client, _HOSTS.get(provider or ""))
    right = stop_name(api)
    misnamed = tuple(
        Problem(Finding.STOP_INVALID, f"stops are sent as {name}, and this API reads {right}")
        for name in _STOP_NAMES
        if name != right and _is_given(body.get(name))
    )
    return Saved(request, misnamed + prompt_problems(request, _prompts(body)))


def stop_name(api: Api) -> str:
    return {Api.MESSAGES: "stop_sequences", Api.TRANSFORMERS: "stop_strings"}.get(api, "stop")


def _api_of(body: Mapping[str, Any]) -> Api:
    if body.keys().isdisjoint(_PROMPT_NAMES) and not _OF_TRANSFORMERS.isdisjoint(body):
        return Api.TRANSFORMERS
    if "messages" not in body and ("input" in body or "max_output_tokens" in body):
        return Api.RESPONSES
    if "messages" not in body and "prompt" in body:
        return Api.COMPLETIONS
    model = str(body.get("model"))
    if "system" in body or "anthropic_version" in body:
        return Api.MESSAGES
    # Claude is also served in OpenAI's format, and other models in Anthropic's.
    if "stop" in body or "max_completion_tokens" in body or model.startswith("gpt-"):
        return Api.CHAT
    return Api.MESSAGES if "stop_sequences" in body or model.startswith("claude-") else Api.CHAT


def _read_configuration(body: Mapping[str, Any]) -> Request:
    stops = body.get("stop_strings")
    limit = count(body.get("max_new_tokens"))
    implicit = limit is None
    if implicit:
        limit = count(body.get("max_length")) or _DEFAULT_NEW_TOKENS
    return Request(
        Api.TRANSFORMERS,
        "transformers",
        str(body.get("model") or "unknown"),
        limit=limit,
        limit_implicit=implicit,
        stops=(stops,) if isinstance(stops, str) else tuple(items(stops)),
        eos_missing=body.get("eos_token_id") in (None, []),
    )


def _refuse_wrong_types(body: Mapping[str, Any]) -> None:
    """A live call passes over these. Here that would end in "no findings" for a request that cannot work."""
    for name in _STOP_NAMES:
        if _is_given(value := body.get(name)) and not isinstance(value, str):
            if not isinstance(value, (list, tuple)):
                raise InputError("request", f'"{name}" takes a string or a list of them, not {_kind(value)}')
            for at, stop in enumerate(value):
                if not isinstance(stop, str):
                    raise InputError("request", f'"{name}"[{at}] is {_kind(stop)}, not a string')
    for name in _LIMIT_NAMES:
        if _is_given(value := body.get(name)) and type(value) is not int:
            raise InputError("request", f'"{name}" takes a whole number, not {_kind(value)}')


def _is_given(value: object) -> bool:
    """Not null, an empty list, or a client library's mark for an argument that was left out."""
    return isinstance(value, (str, int, float, dict, list, tuple)) and value not in ([], ())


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


def _prompts(body: Mapping[str, Any]) -> Iterator[str]:
    waiting = [body.get(name) for name in _PROMPT_NAMES]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif value is not None:
            waiting += items(value) or map(fields(value).get, _TEXT_NAMES)
