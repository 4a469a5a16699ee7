"""Reads a request's settings from its body, in a time that does not depend on the prompt's size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from whystop.formats.dialects import PROVIDERS
from whystop.model import Request
from whystop.model.fields import Members, at, count, fields, is_number, items, word

_SAMPLING = ("temperature", "top_p", "top_k", "frequency_penalty", "presence_penalty", "seed")
_COMMON = (
    "model",
    "stream",
    "n",
    "best_of",
    "echo",
    "background",
    "logprobs",
    "ignore_eos",
    "stop_token_ids",
)
_SCALARS = frozenset({str, int, float, bool, type(None)})
_PLAIN = frozenset({str, int})
_JSON_FORMATS = ("json_object", "json_schema")
# The first two are vLLM's, the last is llama.cpp's.
_JSON_SCHEMAS = frozenset({"structured_outputs", "guided_json", "json_schema"})


class Server(NamedTuple):
    provider: str
    """It stands where the address is not that of a known provider."""
    address: str | None = None
    port: int | None = None

    @property
    def domain(self) -> str:
        """That of a known provider, or nothing. Vertex AI joins the region to its host with a hyphen."""
        return next((d for d in PROVIDERS if f".{self.address}".endswith((f".{d}", f"-{d}"))), "")


@dataclass(eq=False)
class Layout:
    """Where a format keeps the settings that it does not name as OpenAI's chat does."""

    api: str
    limit_names: tuple[str, ...]
    """Where several are sent, the first is in force."""
    stop_name: str = "stop"
    output_formats: tuple[tuple[str, ...], ...] = (("response_format",),)
    """Paths to the object whose `type` may ask for JSON."""
    adjust: Callable[[Request, Members, Server], Request] = lambda request, settings, server: request
    """For what is particular to the format. Beside the settings, it gets the number of `prompts`."""

    def __post_init__(self) -> None:
        self._settings = frozenset((*_COMMON, *_SAMPLING, *self.limit_names, self.stop_name))
        heads = (path[0] for path in self.output_formats)
        self._shaping = _JSON_SCHEMAS.union(("tools", "functions", "prompt"), heads)

    def read(self, body: Members, server: Server, path: str = "") -> Request:
        # An application sends the same few settings over and over. Of the rest, only a few facts matter.
        facts = (False, False, 1) if self._shaping.isdisjoint(body) else self._facts(body)
        settings: list[tuple[str, type, object]] = []
        wanted = self._settings
        for name, value in body.items():
            if name in wanted:
                kind = type(value)
                if kind in _SCALARS:
                    settings.append((name, kind, value))  # with its type, as True == 1 == 1.0
                elif isinstance(value, str):
                    settings.append((name, str, _plain(value)))
                elif isinstance(value, (list, tuple)):
                    settings.append((name, tuple, _members(value)))
        return _request(self, server, facts, tuple(settings))

    def _facts(self, body: Members) -> tuple[bool, bool, int]:
        has_tools = bool(items(body.get("tools")) or items(body.get("functions")))
        asked = (fields(at(body, path)).get("type") for path in self.output_formats if path[0] in body)
        wants_json = any(kind in _JSON_FORMATS for kind in asked) or _has_schema(body)
        return wants_json, has_tools, _prompts(body.get("prompt"))


@lru_cache(maxsize=256)
def _request(
    layout: Layout,
    server: Server,
    facts: tuple[bool, bool, int],
    settings: tuple[tuple[str, type, object], ...],
) -> Request:
    wants_json, has_tools, prompts = facts
    body: Members = {"prompts": prompts, **{name: value for name, _, value in settings}}
    get = body.get
    stop = get(layout.stop_name)
    request = Request(
        api=layout.api,
        provider=PROVIDERS.get(server.domain, server.provider),
        model=word(get("model")) or "unknown",
        server_address=server.address,
        server_port=server.port,
        stream=get("stream") is True,
        choices=count(get("n")) or 1,
        limit=next((n for name in layout.limit_names if (n := count(get(name))) is not None), None),
        stops=(stop,) if isinstance(stop, str) else tuple(s for s in items(stop) if isinstance(s, str)),
        stop_token_ids=tuple(n for n in items(get("stop_token_ids")) if isinstance(n, int)),
        ignore_eos=get("ignore_eos") is True,
        wants_json=wants_json,
        has_tools=has_tools,
        logprobs=get("logprobs") is True,
        sampling=tuple((name, body[name]) for name in _SAMPLING if is_number(get(name))),
        echo=get("echo") is True,
        background=get("background") is True,
    )
    return layout.adjust(request, body, server)


def _prompts(prompt: object) -> int:
    """A list of numbers is one prompt, given as tokens."""
    prompts = items(prompt)
    return len(prompts) if prompts and not isinstance(prompts[0], int) else 1


def _members(values: Sequence[object]) -> tuple[object, ...]:
    if _PLAIN.issuperset(map(type, values)):
        return tuple(values)
    return tuple(
        [_plain(v) if isinstance(v, str) else v for v in values if isinstance(v, str) or type(v) is int]
    )


def _plain(text: str) -> str:
    """For a member of a string enum, its value, which is what goes on the wire."""
    return str.__str__(text)


def _has_schema(body: Members) -> bool:
    if body.keys().isdisjoint(_JSON_SCHEMAS):
        return False
    structured = fields(body.get("structured_outputs"))
    schemas = (structured.get("json"), structured.get("json_object"), body.get("guided_json"))
    return any(isinstance(s, (dict, str)) or s is True for s in (*schemas, body.get("json_schema")))
