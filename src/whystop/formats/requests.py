"""Reads a request's settings from its body, in a time that does not depend on the prompt's size."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Literal, NamedTuple

from whystop.formats.dialects import PROVIDERS, REGIONAL_HOSTS
from whystop.model import Request
from whystop.model.fields import Members, count, fields, is_number, items, word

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
    "stop_regex",
)
_SCALARS = frozenset({str, int, float, bool, type(None)})
_FREE_TO_CHOOSE = ("auto", "allowed_tools", "validated", "mode_unspecified", "")
_MOST_TOOLS = 128
_TOOL_SCHEMAS = (
    "parameters",
    "input_schema",
    "inputSchema",
    "parametersJsonSchema",
    "parameters_json_schema",
)
_PLAIN = frozenset({str, int})
# The first two are vLLM's, the last is llama.cpp's.
_JSON_SCHEMAS = ("structured_outputs", "guided_json", "json_schema")
_REASONING = (
    *("reasoning_effort", "reasoning", "thinking", "think", "thinking_level"),
    *("enable_thinking", "chat_template_kwargs"),
)
_ABOUT_REASONING = re.compile("(?:enable_)?thinking(?:_?[bBlL].*)?|enabled|effort|budget_tokens|type")
_LEAST_BUDGET = 1024

STRICT_JSON = {"type": "json_schema", "strict": True}
"""The `response_format` that stands for a schema in an API that enforces every one."""

_Digest = Callable[[object], Hashable]
_Json = Literal["any", "strict"] | None


class Server(NamedTuple):
    provider: str
    """The provider to report where the address is not a known provider's."""
    address: str | None = None
    port: int | None = None

    @property
    def domain(self) -> str:
        """Give a known provider's domain, or "". Vertex AI joins the region to its host with a hyphen."""
        return next((d for d in PROVIDERS if f".{self.address}".endswith((f".{d}", f"-{d}"))), "")

    @property
    def known_provider(self) -> str:
        regional = (name for host, name in REGIONAL_HOSTS.items() if re.fullmatch(host, self.address or ""))
        return PROVIDERS.get(self.domain) or next(regional, self.provider)


@dataclass(eq=False)
class Layout:
    """Says where a format keeps the settings that it does not name as OpenAI's chat does."""

    api: str
    limit_names: tuple[str, ...]
    """Where several are sent, the first is in force."""
    stop_name: str = "stop"
    output_formats: tuple[tuple[str, ...], ...] = (("response_format",),)
    """Paths to the object whose `type` may ask for JSON."""
    adjust: Callable[[Request, Members, Server], Request] = lambda request, settings, server: request
    """Sets what is particular to the format. It gets the settings and the digests."""
    digests: Mapping[str, _Digest] = field(default_factory=dict)
    """Functions that reduce a large or changing member to the part that matters."""

    def __post_init__(self) -> None:
        self._wanted: dict[str, _Digest | None] = {
            **dict.fromkeys((*_COMMON, *_SAMPLING, *self.limit_names, self.stop_name)),
            **dict.fromkeys(("tools", "functions"), _tools),
            **dict.fromkeys(("tool_choice", "function_call"), _tool_choice),
            **dict.fromkeys(_JSON_SCHEMAS, _schema),
            **dict.fromkeys(_REASONING, _is_little_reasoning),
            "structured_outputs": _structured_outputs,
            **{path[0]: partial(_output_format, path[1:]) for path in self.output_formats},
            **self.digests,
        }

    def read(self, body: Members, server: Server, path: str = "") -> Request:
        # An application sends the same few settings over and over, so the rest of the work is cached.
        settings: list[tuple[str, type, object]] = []
        wanted = self._wanted
        for name, value in body.items():
            if name in wanted:
                kind = type(value)
                if (digest := wanted[name]) is not None:
                    settings.append((name, object, digest(value)))
                elif kind in _SCALARS:
                    settings.append((name, kind, value))  # with its type, as True == 1 == 1.0
                elif isinstance(value, str):
                    settings.append((name, str, _plain(value)))
                elif isinstance(value, (list, tuple)):
                    settings.append((name, tuple, _members(value)))
        if "model" not in body and (deployment := path.partition("/deployments/")[2]):  # Azure's
            settings.append(("model", str, deployment.partition("/")[0]))
        return _request(self, server, tuple(settings))


@lru_cache(maxsize=256)
def _request(
    layout: Layout,
    server: Server,
    settings: tuple[tuple[str, type, object], ...],
) -> Request:
    body: Members = {name: value for name, _, value in settings}
    get = body.get
    tools = get("tools") or get("functions") or ()
    tool_names = tuple(name for name, _ in tools)
    limit_name = next((name for name in layout.limit_names if count(get(name)) is not None), None)
    tool_choice = tool_names and (get("tool_choice") or get("function_call"))
    json = {get(name) for name in (*_JSON_SCHEMAS, *(path[0] for path in layout.output_formats))}
    request = Request(
        api=layout.api,
        provider=server.known_provider,
        model=word(get("model")) or "unknown",
        server_address=server.address,
        server_port=server.port,
        stream=get("stream") is True,
        choices=count(get("n")) or 1,
        limit=count(get(limit_name)) if limit_name else None,
        limit_name=limit_name or layout.limit_names[-1],
        stops=_texts(get(layout.stop_name)),
        stop_token_ids=tuple(n for n in items(get("stop_token_ids")) if isinstance(n, int)),
        ignore_eos=get("ignore_eos") is True,
        wants_json=any(json),
        tool_names=tool_names,
        tools_needing_arguments=tuple(name for name, needs_arguments in tools if needs_arguments),
        logprobs=get("logprobs") is True,
        sampling=tuple((name, body[name]) for name in _SAMPLING if is_number(get(name))),
        echo=get("echo") is True,
        background=get("background") is True,
        must_call_tool=tool_choice == "required",
        calls_barred=tool_choice == "none",
        strict_schema="strict" in json,
        reasons_little=any(map(get, _REASONING)),
        stop_patterns=_texts(get("stop_regex")),
    )
    return layout.adjust(request, body, server)


def _texts(value: object) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(s for s in items(value) if isinstance(s, str))


def _members(values: Sequence[object]) -> tuple[object, ...]:
    if _PLAIN.issuperset(map(type, values)):
        return tuple(values)
    return tuple(
        [_plain(v) if isinstance(v, str) else v for v in values if isinstance(v, str) or type(v) is int]
    )


def _plain(text: str) -> str:
    """Give a string enum's value, which is what goes on the wire."""
    return str.__str__(text)


def _tools(tools: object) -> tuple[tuple[str, bool], ...]:
    """Each tool's name, and whether it requires arguments."""
    found = []
    for tool in map(fields, items(tools)[:_MOST_TOOLS]):
        spec = tool if "name" in tool else fields(tool.get("function") or tool.get("toolSpec"))
        name, schema = spec.get("name"), fields(next(filter(None, map(spec.get, _TOOL_SCHEMAS)), None))
        required = schema.get("required") or ("json" in schema and fields(schema["json"]).get("required"))
        found.append((name if type(name) is str else "", bool(items(required))))
    return tuple(found)


def _tool_choice(choice: object) -> Literal["required", "none"] | None:
    """A word, or an object that holds one or names a tool."""
    if not isinstance(choice, str):
        members = fields(choice)
        mode = fields(members.get("allowed_tools")).get("mode") or members.get("mode")
        choice = mode or members.get("type") or members.get("name")
    if not isinstance(choice, str) or choice.lower() in _FREE_TO_CHOOSE:
        return None
    return "none" if choice.lower() == "none" else "required"


def _is_little_reasoning(setting: object) -> bool:
    """Read a switch, a level or a budget, which may stand inside an object."""
    if isinstance(setting, dict):
        inner = (value for name, value in setting.items() if _ABOUT_REASONING.fullmatch(str(name)))
        return any(_is_little_reasoning(value) for value in inner if not isinstance(value, dict))
    if isinstance(setting, str):
        return setting.lower() in ("none", "disabled", "minimal", "low")
    return setting is False or (type(setting) is int and 0 <= setting <= _LEAST_BUDGET)


def _output_format(path: tuple[str, ...], value: object) -> _Json:
    for name in path:
        value = fields(value).get(name)
    asked = fields(value)
    if asked.get("type") == "json_schema":
        return "strict" if (fields(asked.get("json_schema")) or asked).get("strict") is True else "any"
    return "any" if asked.get("type") == "json_object" else None


def _schema(schema: object) -> _Json:
    return "strict" if isinstance(schema, (dict, str)) else None


def _structured_outputs(value: object) -> _Json:
    asked = fields(value)
    return _schema(asked.get("json")) or ("any" if asked.get("json_object") is True else None)
