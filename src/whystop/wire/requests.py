"""Reads a request's settings from its body. It never looks at the prompt."""

from collections.abc import Mapping
from typing import Any

from whystop.fields import count, fields, items, word
from whystop.records import Request
from whystop.vocabulary import Api

_SAMPLING = ("temperature", "top_p", "top_k", "frequency_penalty", "presence_penalty", "seed")


def read_request(
    api: Api, body: Mapping[str, Any], provider: str, address: str | None = None, port: int | None = None
) -> Request:
    get = body.get
    stop = get("stop")
    return Request(
        api=api,
        provider=provider,
        model=word(get("model")) or "unknown",
        server_address=address,
        server_port=port,
        stream=get("stream") is True,
        choices=count(get("n")) or 1,
        limit=count(get("max_completion_tokens")) or count(get("max_tokens")),
        stops=(stop,) if isinstance(stop, str) else tuple(s for s in items(stop) if isinstance(s, str)),
        wants_json=fields(get("response_format")).get("type") in ("json_object", "json_schema"),
        has_tools=bool(items(get("tools"))),
        logprobs=get("logprobs") is True,
        sampling=tuple((name, value) for name in _SAMPLING if type(value := get(name)) in (int, float)),  # type: ignore[misc]
    )
