"""Reads Anthropic's Messages API: a message, or the events that build one."""

import re
from collections.abc import Mapping

from whystop.formats import dialects
from whystop.formats.choice import REASONING, TEXT, UNSCANNED, Choice
from whystop.formats.format import Fit, Format, Keys
from whystop.formats.reader import Reader
from whystop.formats.reasons import read_reason
from whystop.formats.requests import Layout, Server
from whystop.formats.resending import ByType, Resending, opaque
from whystop.formats.usage import Usage
from whystop.model import Request
from whystop.model.fields import Members, count, declared, fields, items, word
from whystop.model.vocabulary import Cause

_INPUTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
"""The conventions count cached tokens as input; Anthropic keeps them apart."""
_MOST_OPEN_CALLS = 64


class MessagesReader(Reader):
    _calls: tuple[int, ...] = ()
    """The latest blocks that are tool calls. JSON in any other is the input of the server's own tool."""
    _latest = 0
    _inputs: Mapping[str, int] = {}

    def feed(self, chunk: object) -> None:
        event = declared(chunk)
        name = event.get("type")
        choice = self.choices.get(0) or self._choice(0)
        if name != "content_block_delta":
            return self._read(choice, self._members(chunk), name)
        delta = declared(event.get("delta"))
        if text := delta.get("text"):
            choice.write(TEXT, text)
        elif thinking := delta.get("thinking"):
            choice.write(REASONING, thinking)
        else:
            index = event.get("index")
            index = index if type(index) is int else self._latest
            choice.write(index if index in self._calls else UNSCANNED, delta.get("partial_json"))

    def _read(self, choice: Choice, event: Members, name: object) -> None:
        self._note_guardrail(event)
        if name == "content_block_start":
            self._read_block(choice, fields(event.get("content_block")), count(event.get("index")) or 0)
        elif name == "message_start":
            self._open_answer(choice)
            self._read_message(choice, fields(event.get("message")), opening=True)
        elif name == "message_delta":
            self._read_ending(choice, fields(event.get("delta")))
            self._read_usage(choice, fields(event.get("usage")), opening=False)
        elif name == "message_stop":
            self.said_done()
        elif event.get("error"):
            self._fail(event["error"])
        elif "content" in event or "stop_reason" in event:
            self._read_message(choice, event, opening=False)

    def _read_message(self, choice: Choice, message: Members, opening: bool) -> None:
        self._identify(message)
        self._done = False
        for position, block in enumerate(items(message.get("content"))):
            self._read_block(choice, fields(block), position, whole=True)
        self._read_ending(choice, message)
        self._read_usage(choice, fields(message.get("usage")), opening)

    def _read_block(self, choice: Choice, block: Members, index: int, whole: bool = False) -> None:
        kind = block.get("type")
        self._latest = index
        if kind == "text":
            choice.write(TEXT, block.get("text"))
        elif kind in ("thinking", "redacted_thinking"):
            choice.reasoned = True
            choice.write(REASONING, block.get("thinking"))
        elif kind == "tool_use":
            self._calls = (index, *self._calls[:_MOST_OPEN_CALLS])
            choice.name_call(index, block.get("name"))
            # A streamed block opens with `{}` in place of the input that is still to come.
            choice.write_arguments(index, block.get("input") if whole else block.get("input") or None)
        elif kind == "fallback":
            choice.forget_calls()  # the model that declined may have left one half written
            self._fall_back(fields(block.get("to")).get("model"))
        else:
            choice.other_output = True
            if self.request.wants_json:
                choice.forget_text()

    def _fall_back(self, model: object) -> None:
        """The reply gives the model's full id, and the request may have given its alias."""
        if served := word(model):
            self._model = served
            limits = sorted(self.request.fallback_limits, reverse=True)
            self._limit = next((limit for asked, limit in limits if served.startswith(asked)), None)

    def _read_ending(self, choice: Choice, ending: Members) -> None:
        if reason := read_reason(ending.get("stop_reason")):
            choice.reason = None  # where the client resumes a paused turn, one stream holds several
            choice.end(reason)
            if reason.claim is Cause.END_OF_TURN and self._names_its_stops():
                choice.tells_stop_from_end = True
        if stop := ending.get("stop_sequence"):  # llama.cpp fills it, and says `end_turn`
            choice.matched(stop)

    def _names_its_stops(self) -> bool:
        """True if this server says when a stop matched."""
        # Ollama, SGLang and LiteLLM say `end_turn` and no more, whether or not a stop matched.
        request, reply_id = self.request, self.id or ""
        if reply_id.startswith("chatcmpl-"):  # made from a chat completion
            return re.fullmatch(dialects.LLAMA_CPP_ID, reply_id) is not None
        return request.server_address == "api.anthropic.com" or "claude" in (self._model or request.model)

    def _read_usage(self, choice: Choice, usage: Members, opening: bool) -> None:
        self._inputs = {**self._inputs, **{name: n for name in _INPUTS if (n := count(usage.get(name)))}}
        output = None if opening else count(usage.get("output_tokens"))
        details, inputs = usage.get("output_tokens_details"), self._inputs
        thinking = count(fields(details).get("thinking_tokens")) if details else None
        counts = Usage(sum(inputs.values()) or None, output, None, thinking, *map(inputs.get, _INPUTS[1:]))
        self._count(counts, closes=output is not None)
        # Around its own tools, and for a fallback, the server samples several times, each under a limit.
        for turn in map(fields, items(usage.get("iterations"))):
            if turn.get("type") == "fallback_message":
                self._fall_back(turn.get("model"))
            if turn.get("type") in ("message", "fallback_message"):
                choice.tokens = count(turn.get("output_tokens"))


def _fit(body: Members) -> Fit:
    if "system" in body or "anthropic_version" in body:
        return Fit.LIKELY
    # Claude is also served in OpenAI's format, and other models in Anthropic's.
    model = str(body.get("model"))
    if "stop" in body or "max_completion_tokens" in body or model.startswith("gpt-"):
        return Fit.NONE
    return Fit.LIKELY if "stop_sequences" in body or model.startswith("claude-") else Fit.NONE


def _is_reply(body: Members) -> bool:
    kind = str(body.get("type"))
    return kind == "message" or kind.startswith(("message_", "content_block")) or "stop_reason" in body


def _fallback_limits(fallbacks: object) -> tuple[tuple[str, int], ...]:
    pairs = [
        (word(each.get("model")), count(each.get("max_tokens"))) for each in map(fields, items(fallbacks))
    ]
    return tuple((model, limit) for model, limit in pairs if model and limit)


def _adjust(request: Request, settings: Members, server: Server) -> Request:
    # This API has no schema that is not strict.
    return request._replace(strict_schema=request.wants_json, fallback_limits=settings.get("fallbacks", ()))


LAYOUT = Layout(
    "messages",
    ("max_tokens",),
    "stop_sequences",
    (("output_config", "format"), ("output_format",)),
    _adjust,
    {"fallbacks": _fallback_limits},
)
# The application runs these tools itself, and the results of the server's own are only history.
_TOOLS = ByType(opaque("custom bash text_editor computer memory"), "custom")
_BLOCKS = opaque(
    """
    text image document search_result thinking redacted_thinking tool_use tool_result server_tool_use
    web_search_tool_result web_fetch_tool_result compaction
    """
)
RESENDING = Resending(
    opaque(
        """
        model system stream max_tokens stop_sequences temperature top_p top_k thinking tool_choice
        output_config output_format cache_control context_management metadata service_tier inference_geo speed
        fallbacks anthropic_version anthropic_beta
        """
    )
    | {"messages": {"role": None, "content": ByType(_BLOCKS)}, "tools": _TOOLS},
    "/v1/messages",
    ("max_tokens",),
    ("stop_sequences",),
    key_header="x-api-key",
    thinking_budget=lambda body: count(fields(body.get("thinking")).get("budget_tokens")),
    longest_unstreamed=21_333,
)
FORMATS = (
    Format(
        name="messages",
        path="/v1/messages",
        is_request=lambda body: "model" in body and bool(items(body.get("messages"))),
        fit=_fit,
        is_reply=_is_reply,
        read_request=LAYOUT.read,
        reader=MessagesReader,
        provider="anthropic",
        stop_name="stop_sequences",
        keys=Keys(("system", "messages"), ("content", "text"), LAYOUT.limit_names),
        resending=RESENDING,
    ),
)
