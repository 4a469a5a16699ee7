"""Reads a request's settings from its body, in a time that does not depend on the prompt's size."""

from collections.abc import Mapping
from functools import lru_cache
from math import isfinite
from typing import Any

from whystop.fields import count, fields, items, word
from whystop.records import Request
from whystop.vocabulary import Api
from whystop.wire.dialects import COMPLETIONS_DEFAULT_LIMITS, PROVIDERS

_SAMPLING = ("temperature", "top_p", "top_k", "frequency_penalty", "presence_penalty", "seed")
_LARGEST_NUMBER = 2**63
# Where several are sent, the first is in force. `n_predict` is llama.cpp's.
_LIMITS = {
    Api.CHAT: ("n_predict", "max_completion_tokens", "max_tokens"),
    Api.COMPLETIONS: ("n_predict", "max_tokens"),
    Api.RESPONSES: ("max_output_tokens",),
    Api.MESSAGES: ("max_tokens",),
}
_JSON_FORMATS = ("json_object", "json_schema")
# The first two are vLLM's, the last is llama.cpp's.
_JSON_SCHEMAS = frozenset({"structured_outputs", "guided_json", "json_schema"})


def read_request(
    api: Api, body: Mapping[str, Any], provider: str, address: str | None = None, port: int | None = None
) -> Request:
    """`provider` stands where the address is not that of a known one."""
    get = body.get
    known_provider, default_limit = _known_of(address)
    limit = None
    for name in _LIMITS[api]:
        if (limit := count(get(name))) is not None:
            break
    choices = count(get("n")) or 1
    legacy = api is Api.COMPLETIONS
    # An explicit null lifts the default.
    limit_implicit = (
        legacy and limit is None and default_limit is not None and get("max_tokens", 0) is not None
    )
    stop = get("stop_sequences" if api is Api.MESSAGES else "stop")
    token_ids = get("stop_token_ids")
    logprobs = get("logprobs")
    return Request(
        api=api,
        provider=known_provider or provider,
        model=word(get("model")) or "unknown",
        server_address=address,
        server_port=port,
        stream=get("stream") is True,
        choices=choices * _prompts(get("prompt")) if legacy else choices,
        limit=default_limit if limit_implicit else limit,
        limit_implicit=limit_implicit,
        stops=_stops(stop) if stop is not None else (),
        stop_token_ids=tuple([n for n in items(token_ids) if type(n) is int])
        if token_ids is not None
        else (),
        ignore_eos=get("ignore_eos") is True,
        wants_json=_wants_json(api, body),
        has_tools=bool(items(get("tools")) or items(get("functions"))),
        logprobs=logprobs is True or (legacy and type(logprobs) is int),
        sampling=tuple([(name, body[name]) for name in _SAMPLING if name in body and _is_number(body[name])]),
        echo=get("echo") is True,
        hidden_choices=legacy and (count(get("best_of")) or 0) > choices,
        background=get("background") is True,
    )


@lru_cache(maxsize=256)
def _known_of(address: str | None) -> tuple[str | None, int | None]:
    # Vertex AI joins the region to its host with a hyphen.
    domain = next((d for d in PROVIDERS if f".{address}".endswith((f".{d}", f"-{d}"))), "")
    return PROVIDERS.get(domain), COMPLETIONS_DEFAULT_LIMITS.get(domain)


def _prompts(prompt: object) -> int:
    """A list of numbers is one prompt, given as tokens."""
    prompts = items(prompt)
    return len(prompts) if prompts and not isinstance(prompts[0], int) else 1


def _stops(stop: object) -> tuple[str, ...]:
    # `str.__str__` gives the value of a member of a string enum, which is what goes on the wire.
    listed = (stop,) if isinstance(stop, str) else items(stop)
    return tuple(
        [each if type(each) is str else str.__str__(each) for each in listed if isinstance(each, str)]
    )


def _wants_json(api: Api, body: Mapping[str, Any]) -> bool:
    if api is Api.RESPONSES:
        wanted = fields(body.get("text")).get("format")
    elif api is Api.MESSAGES:
        wanted = fields(body.get("output_config")).get("format") or body.get("output_format")
    else:
        wanted = body.get("response_format")
    if wanted is not None and fields(wanted).get("type") in _JSON_FORMATS:
        return True
    if body.keys().isdisjoint(_JSON_SCHEMAS):
        return False
    structured = fields(body.get("structured_outputs"))
    schemas = (structured.get("json"), structured.get("json_object"), body.get("guided_json"))
    return any(isinstance(s, (dict, str)) or s is True for s in (*schemas, body.get("json_schema")))


def _is_number(value: object) -> bool:
    """One that telemetry can carry."""
    return abs(value) < _LARGEST_NUMBER if type(value) is int else type(value) is float and isfinite(value)
