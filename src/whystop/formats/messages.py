"""Reads Anthropic's Messages API: a message, or the events that build one."""

from collections.abc import Mapping

from whystop.formats.choice import REASONING, TEXT, UNSCANNED, Choice
from whystop.formats.format import Fit, Format
from whystop.formats.reader import Reader
from whystop.formats.reasons import read_reason
from whystop.formats.requests import Layout
from whystop.formats.usage import Usage
from whystop.model.fields import Members, count, declared, fields, items

_INPUTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
"""The conventions count cached tokens as input; Anthropic keeps them apart."""


class MessagesReader(Reader):
    _arguments_kind = UNSCANNED
    """What the JSON of the open block is: a tool call's arguments, or the input of the server's own tool."""
    _inputs: Mapping[str, int] = {}

    def feed(self, chunk: object) -> None:
        event = declared(chunk)
        name = event.get("type")
        choice = self.choices.get(0) or self._choice(0)
        if name != "content_block_delta":
            return self._read(choice, fields(chunk), name)
        delta = declared(event.get("delta"))
        if text := delta.get("text"):
            choice.write(TEXT, text)
        elif thinking := delta.get("thinking"):
            choice.write(REASONING, thinking)
        else:
            choice.write(self._arguments_kind, delta.get("partial_json"))

    def _read(self, choice: Choice, event: Members, name: object) -> None:
        if name == "content_block_start":
            self._read_block(choice, fields(event.get("content_block")), count(event.get("index")) or 0)
        elif name == "message_start":
            self._read_message(choice, fields(event.get("message")), opening=True)
        elif name == "message_delta":
            self._read_ending(choice, fields(event.get("delta")))
            self._read_usage(choice, fields(event.get("usage")), opening=False)
        elif event.get("error"):
            self._fail(event["error"])
        elif "content" in event or "stop_reason" in event:
            self._read_message(choice, event, opening=False)

    def _read_message(self, choice: Choice, message: Members, opening: bool) -> None:
        self._identify(message)
        for position, block in enumerate(items(message.get("content"))):
            self._read_block(choice, fields(block), position, whole=True)
        self._read_ending(choice, message)
        self._read_usage(choice, fields(message.get("usage")), opening)

    def _read_block(self, choice: Choice, block: Members, index: int, whole: bool = False) -> None:
        kind = block.get("type")
        self._arguments_kind = index if kind == "tool_use" else UNSCANNED
        if kind == "text":
            choice.write(TEXT, block.get("text"))
        elif kind in ("thinking", "redacted_thinking"):
            choice.reasoned = True
            choice.write(REASONING, block.get("thinking"))
        elif kind == "tool_use":
            choice.name_call(index, block.get("name"))
            # A streamed block opens with `{}` in place of the input that is still to come.
            choice.write_arguments(index, block.get("input") if whole else block.get("input") or None)
        else:
            choice.other_output = True

    def _read_ending(self, choice: Choice, ending: Members) -> None:
        if reason := read_reason(ending.get("stop_reason")):
            choice.reason = None  # where the client resumes a paused turn, one stream holds several
            choice.end(reason)
        if stop := ending.get("stop_sequence"):  # llama.cpp fills it, and says `end_turn`
            choice.matched(stop)

    def _read_usage(self, choice: Choice, usage: Members, opening: bool) -> None:
        self._inputs = {**self._inputs, **{name: n for name in _INPUTS if (n := count(usage.get(name)))}}
        output = None if opening else count(usage.get("output_tokens"))
        self._count(Usage(sum(self._inputs.values()) or None, output), closes=output is not None)
        # Around its own tools the server samples several times, each under the limit, and sums them.
        turns = [
            turn for turn in map(fields, items(usage.get("iterations"))) if turn.get("type") == "message"
        ]
        if turns:
            choice.tokens = count(turns[-1].get("output_tokens"))


def _fit(body: Members) -> Fit:
    if "system" in body or "anthropic_version" in body:
        return Fit.LIKELY
    # Claude is also served in OpenAI's format, and other models in Anthropic's.
    model = str(body.get("model"))
    if "stop" in body or "max_completion_tokens" in body or model.startswith("gpt-"):
        return Fit.NONE
    return Fit.LIKELY if "stop_sequences" in body or model.startswith("claude-") else Fit.NONE


def _is_reply(body: Members) -> bool:
    return str(body.get("type")).startswith(("message", "content_block")) or "stop_reason" in body


LAYOUT = Layout(
    "messages", ("max_tokens",), "stop_sequences", (("output_config", "format"), ("output_format",))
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
    ),
)
