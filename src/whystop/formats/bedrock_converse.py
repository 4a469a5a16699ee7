"""Reads Bedrock's Converse API, whose shapes Amazon's Nova models also use under `invoke`."""

import re
from urllib.parse import unquote

from whystop.formats.choice import REASONING, TEXT, UNSCANNED, Choice
from whystop.formats.format import Fit, Format, Keys
from whystop.formats.reader import Reader
from whystop.formats.reasons import read_reason
from whystop.formats.requests import STRICT_JSON, Layout, Server
from whystop.formats.resending import Resending, opaque
from whystop.formats.usage import Usage
from whystop.model import Request
from whystop.model.fields import Members, at, count, fields, items

_INPUTS = (
    "inputTokens",
    *("cacheReadInputTokens", "cacheWriteInputTokens"),
    *("cacheReadInputTokenCount", "cacheWriteInputTokenCount"),  # Nova's own names, which Converse may repeat
)
_EVENTS = ("messageStart", "contentBlockStart", "contentBlockDelta", "contentBlockStop", "messageStop")
_SETTINGS = {
    "maxTokens": "maxTokens",
    "max_new_tokens": "maxTokens",  # Nova
    "stopSequences": "stopSequences",
    "temperature": "temperature",
    "topP": "top_p",
    "topK": "top_k",
}
_ACCOUNT = re.compile(r"^arn:[^/]*/")


class ConverseReader(Reader):
    _arguments_kind = UNSCANNED
    """What the JSON of the open block is: a tool call's arguments, or the input of the server's own tool."""

    def feed(self, chunk: object) -> None:
        body = fields(chunk)
        choice = self.choices.get(0) or self._choice(0)
        if event := body.get("contentBlockDelta"):
            self._read_delta(choice, fields(fields(event).get("delta")))
        elif event := fields(body.get("contentBlockStart")):
            self._read_block(choice, fields(event.get("start")), count(event.get("contentBlockIndex")) or 0)
        elif body.get("error"):
            self._fail(body["error"])
        elif "messageStart" in body:
            self._open_answer(choice)
        else:
            for position, block in enumerate(items(at(body, ("output", "message", "content")))):
                self._read_block(choice, fields(block), position)
            self._read_ending(choice, fields(body.get("messageStop") or body))
            self._read_usage(fields(fields(body.get("metadata") or body).get("usage")))

    def _read_delta(self, choice: Choice, delta: Members) -> None:
        if "text" in delta:
            choice.write(TEXT, delta["text"])
        elif "toolUse" in delta:
            choice.write(self._arguments_kind, fields(delta["toolUse"]).get("input"))
        elif "reasoningContent" in delta:
            choice.reasoned = True
            choice.write(REASONING, fields(delta["reasoningContent"]).get("text"))
        elif "image" in delta or "toolResult" in delta:
            choice.other_output = True

    def _read_block(self, choice: Choice, block: Members, index: int) -> None:
        self._arguments_kind = UNSCANNED
        call = fields(block.get("toolUse"))
        if "text" in block:
            choice.write(TEXT, block["text"])
        elif call and call.get("type") != "server_tool_use":
            self._arguments_kind = index
            choice.name_call(index, call.get("name"))
            choice.write_arguments(index, call.get("input"))
        elif "reasoningContent" in block:
            choice.reasoned = True
            choice.write(REASONING, at(block, ("reasoningContent", "reasoningText", "text")))
        elif "citationsContent" in block:
            for cited in items(at(block, ("citationsContent", "content"))):
                choice.write(TEXT, fields(cited).get("text"))
        elif block:
            choice.other_output = True

    def _read_ending(self, choice: Choice, ending: Members) -> None:
        choice.end(read_reason(ending.get("stopReason")))
        # Claude names its stop, where `additionalModelResponseFieldPaths` asks for that.
        if stop := fields(ending.get("additionalModelResponseFields")).get("stop_sequence"):
            choice.matched(stop)

    def _read_usage(self, usage: Members) -> None:
        if usage:
            fresh, read, written, nova_read, nova_written = [count(usage.get(name)) or 0 for name in _INPUTS]
            read, written = read or nova_read, written or nova_written
            counts = Usage(fresh + read + written or None, count(usage.get("outputTokens")))
            self._count(counts._replace(cached=read or None, cache_written=written or None), closes=True)


def model_in(path: str) -> str | None:
    """Read the model's name from a path."""
    # An ARN is cut down to its last part, as the rest would put the account's number into every label.
    return _ACCOUNT.sub("", unquote(path.partition("/model/")[2].rpartition("/")[0])) or None


def settings_of(body: Members) -> dict[str, object]:
    config = fields(body.get("inferenceConfig"))
    settings = {_SETTINGS[name]: value for name, value in config.items() if name in _SETTINGS}
    if tools := fields(body.get("toolConfig")).get("tools"):
        settings["tools"] = tools
        chosen = fields(at(body, ("toolConfig", "toolChoice")))
        settings["tool_choice"] = "required" if "any" in chosen or "tool" in chosen else None
    if at(body, ("outputConfig", "textFormat", "type")) == "json_schema":
        settings["response_format"] = STRICT_JSON
    return settings


def _read_request(body: Members, server: Server, path: str) -> Request:
    named = {"model": model_in(path) or body.get("modelId"), "stream": path.endswith("-stream")}
    return _LAYOUT.read(settings_of(body) | named, server)


def _fit(body: Members) -> Fit:
    if "schemaVersion" in body:  # Nova's, under `invoke`
        return Fit.LIKELY
    if not body.keys().isdisjoint(("inferenceConfig", "toolConfig", "modelId")) and "contents" not in body:
        return Fit.CERTAIN
    # Its blocks are the only ones that have no `type`.
    first = fields(next(iter(items(body.get("messages"))), None))
    block = fields(next(iter(items(first.get("content"))), None))
    return Fit.CERTAIN if block and "type" not in block and "model" not in body else Fit.NONE


def is_reply(body: Members) -> bool:
    return "stopReason" in body or not body.keys().isdisjoint(_EVENTS)


_LAYOUT = Layout("converse", ("maxTokens",), "stopSequences")
FORMATS = (
    Format(
        name="converse",
        path="/model/.+/converse(?:-stream)?",
        # A managed prompt brings its own messages.
        is_request=lambda body: bool(items(body.get("messages"))) or "promptVariables" in body,
        fit=_fit,
        is_reply=is_reply,
        read_request=_read_request,
        reader=ConverseReader,
        provider="aws.bedrock",
        stop_name="inferenceConfig.stopSequences",
        keys=Keys(("system", "messages"), ("content", "text"), _LAYOUT.limit_names, ("inferenceConfig",)),
        resending=Resending(opaque("messages system inferenceConfig toolConfig outputConfig"), "", ()),
    ),
)
