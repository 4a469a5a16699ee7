"""Reads a request's settings from its body, in a time that does not depend on the prompt's size."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from whystop.formats.dialects import COMPLETIONS_DEFAULT_LIMITS, PROVIDERS
from whystop.model import Request
from whystop.model.fields import count, fields, is_number, items, word
from whystop.model.vocabulary import Api

_SAMPLING = ("temperature", "top_p", "top_k", "frequency_penalty", "presence_penalty", "seed")
# Where several are sent, the first is in force. `n_predict` is llama.cpp's.
_LIMITS = {
    Api.CHAT: ("n_predict", "max_completion_tokens", "max_tokens"),
    Api.COMPLETIONS: ("n_predict", "max_tokens"),
    Api.RESPONSES: ("max_output_tokens",),
    Api.MESSAGES: ("max_tokens",),
}
_SETTINGS = frozenset(
    ("model", "stream", "n", "best_of", "echo", "background", "logprobs", "ignore_eos")
).union(("stop", "stop_sequences", "stop_token_ids"), _SAMPLING, *_LIMITS.values())
_SCALARS = frozenset({str, int, float, bool, type(None)})
_PLAIN = frozenset({str, int})
_JSON_FORMATS = ("json_object", "json_schema")
# The first two are vLLM's, the last is llama.cpp's.
_JSON_SCHEMAS = frozenset({"structured_outputs", "guided_json", "json_schema"})
# All that `_facts` reads.
_SHAPING = _JSON_SCHEMAS.union(
    ("tools", "functions", "prompt", "response_format", "text", "output_config", "output_format")
)


def read_request(
    api: Api, body: Mapping[str, Any], provider: str, address: str | None = None, port: int | None = None
) -> Request:
    """`provider` stands where the address is not that of a known one."""
    # An application sends the same few settings over and over. Of the rest, only a few facts matter.
    facts = (False, False, 1) if _SHAPING.isdisjoint(body) else _facts(api, body)
    settings: list[tuple[str, object, Any]] = []
    for name, value in body.items():
        if name in _SETTINGS:
            kind = type(value)
            if kind in _SCALARS:
                settings.append((name, kind, value))  # with its type, as True == 1 == 1.0
            elif isinstance(value, str):
                settings.append((name, str, _plain(value)))
            elif isinstance(value, (list, tuple)):
                settings.append((name, tuple, _members(value)))
    return _request(api, provider, address, port, facts, tuple(settings))


def _facts(api: Api, body: Mapping[str, Any]) -> tuple[bool, bool, int]:
    has_tools = bool(items(body.get("tools")) or items(body.get("functions")))
    return _wants_json(api, body), has_tools, _prompts(body.get("prompt"))


@lru_cache(maxsize=256)
def _request(
    api: Api,
    provider: str,
    address: str | None,
    port: int | None,
    facts: tuple[bool, bool, int],
    settings: tuple[tuple[str, object, Any], ...],
) -> Request:
    body = {name: value for name, _, value in settings}
    get = body.get
    wants_json, has_tools, prompts = facts
    legacy = api is Api.COMPLETIONS
    # Vertex AI joins the region to its host with a hyphen.
    domain = next((d for d in PROVIDERS if f".{address}".endswith((f".{d}", f"-{d}"))), "")
    limit = next((n for name in _LIMITS[api] if (n := count(get(name))) is not None), None)
    # An explicit null lifts the default.
    default = COMPLETIONS_DEFAULT_LIMITS.get(domain) if legacy and "max_tokens" not in body else None
    choices = count(get("n")) or 1
    stop = get("stop_sequences" if api is Api.MESSAGES else "stop")
    return Request(
        api=api,
        provider=PROVIDERS.get(domain, provider),
        model=word(get("model")) or "unknown",
        server_address=address,
        server_port=port,
        stream=get("stream") is True,
        choices=choices * prompts if legacy else choices,
        limit=default if limit is None else limit,
        limit_implicit=limit is None and default is not None,
        stops=(stop,) if isinstance(stop, str) else tuple(s for s in items(stop) if isinstance(s, str)),
        stop_token_ids=tuple(n for n in items(get("stop_token_ids")) if isinstance(n, int)),
        ignore_eos=get("ignore_eos") is True,
        wants_json=wants_json,
        has_tools=has_tools,
        logprobs=get("logprobs") is True or (legacy and type(get("logprobs")) is int),
        sampling=tuple((name, body[name]) for name in _SAMPLING if is_number(get(name))),
        echo=get("echo") is True,
        hidden_choices=legacy and (count(get("best_of")) or 0) > choices,
        background=get("background") is True,
    )


def _prompts(prompt: object) -> int:
    """A list of numbers is one prompt, given as tokens."""
    prompts = items(prompt)
    return len(prompts) if prompts and not isinstance(prompts[0], int) else 1


def _members(values: list[Any] | tuple[Any, ...]) -> tuple[str | int, ...]:
    if _PLAIN.issuperset(map(type, values)):
        return tuple(values)
    return tuple(
        [_plain(v) if isinstance(v, str) else v for v in values if isinstance(v, str) or type(v) is int]
    )


def _plain(text: str) -> str:
    """For a member of a string enum, its value, which is what goes on the wire."""
    return str.__str__(text)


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
