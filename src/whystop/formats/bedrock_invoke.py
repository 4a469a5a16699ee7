"""Reads Bedrock's `invoke`, which carries each family of models in that family's own shapes.

The path need not name the family, as it may hold the id of a profile. So the shapes tell it.
"""

from collections.abc import Callable

from whystop.formats import bedrock_converse, messages
from whystop.formats.chat import ChatReader
from whystop.formats.choice import BLOCK, TEXT, TokenCounter
from whystop.formats.dialects import GUARDRAIL_ACTION
from whystop.formats.format import Fit, Format, Keys
from whystop.formats.framing import json_or_none
from whystop.formats.reader import Reader
from whystop.formats.reasons import read_reason
from whystop.formats.requests import Layout, Server
from whystop.formats.resending import Resending, opaque
from whystop.formats.usage import Usage
from whystop.model import Reply, Request
from whystop.model.fields import Members, count, fields, items
from whystop.model.vocabulary import Cause
from whystop.scan import ChoiceScanner

# The families that answer in plain text differ only in these names.
_LISTS = ("results", "outputs", "generations", "completions")  # Titan, Mistral, Command, Jurassic
_TEXTS = ("generation", "outputText", "completion", "text")  # Llama, Titan, Claude 2, the rest
_REASONS = ("stop_reason", "completionReason", "finish_reason")
_INPUT_COUNTS = ("prompt_token_count", "inputTextTokenCount", "inputTokenCount")
_OUTPUT_COUNTS = ("generation_token_count", "totalOutputTextTokenCount", "tokenCount", "outputTokenCount")
_LIMITS = ("max_completion_tokens", "max_tokens", "max_gen_len", "max_tokens_to_sample", "maxTokens")
_USUAL_LIMITS = (("llama", "max_gen_len"), ("titan", "maxTokenCount"), ("nova", "maxTokens"))
_RENAMED = {
    "maxTokenCount": "maxTokens",
    "stopSequences": "stop",
    "stop_sequences": "stop",
    "topP": "top_p",
    "p": "top_p",
    "k": "top_k",
    "num_generations": "n",
}
_MOST_CHOICES = 128
_METRICS = "amazon-bedrock-invocationMetrics"
_END_OF_CLAUDES_TURN = "\n\nHuman:"


class _PlainTextReader(Reader):
    _input: int | None = None
    """Llama counts the prompt in its first chunk alone."""

    def feed(self, chunk: object) -> None:
        body = fields(chunk)
        if body.get("error"):
            return self._fail(body["error"])
        entries = items(_first(body, _LISTS)) or (body,)
        for position, entry in enumerate(entries[:_MOST_CHOICES]):
            self._read_entry(fields(entry), position)
        metrics = fields(body.get(_METRICS))
        self._input = _number(metrics or body, _INPUT_COUNTS) or self._input
        output = _number(metrics or body, _OUTPUT_COUNTS) or _number(fields(entries[0]), _OUTPUT_COUNTS)
        if "outputText" in body and output and output - 1 == self.request.limit:
            output -= 1  # Titan counts one more in a stream than it does in a whole reply
        self._count(Usage(self._input, output), closes=bool(metrics))

    def _read_entry(self, entry: Members, position: int) -> None:
        index = _number(entry, ("index",))
        choice = self._choice(min(index or position, _MOST_CHOICES))
        choice.write(TEXT, _first(fields(entry.get("data")) or entry, _TEXTS))
        for call, function in enumerate(map(fields, items(entry.get("tool_calls")))):  # Command R
            choice.name_call(call, function.get("name"))
            choice.write_arguments(call, function.get("parameters"))
        reason = read_reason(_first(entry, _REASONS) or fields(entry.get("finishReason")).get("reason"))
        if reason is None:
            return
        stop = entry.get("stop")
        if stop == _END_OF_CLAUDES_TURN:
            choice.tells_stop_from_end = True
            reason, stop = reason._replace(claim=Cause.END_OF_TURN), None
        # Command ends all the choices of a stream with one chunk.
        for ended in self.choices.values() if self.request.stream and index is None else (choice,):
            ended.end(reason)
        if isinstance(stop, str):
            choice.matched(stop)


class InvokeReader(Reader):
    """Hands the reply to the reader of the family that its first chunk is from."""

    def __init__(
        self,
        request: Request,
        count_tokens: TokenCounter | None = None,
        scanner: Callable[[Request], ChoiceScanner] = ChoiceScanner,
        block: int = BLOCK,
    ) -> None:
        super().__init__(request, count_tokens, scanner, block)
        self._family: Reader | None = None
        self._metrics: Members = {}

    def feed(self, chunk: object) -> None:
        body = fields(chunk)
        if "chunk" in body:  # an event as boto3 yields it
            chunk = body = _decoded(fields(body["chunk"]).get("bytes"))
        if self._family is None:
            self._family = _reader_of(body)(self.request, self._count_tokens, self._scanner, self._block)
            self.choices = self._family.choices
        self._family.feed(chunk)
        self._family._note_guardrail(body)
        self._metrics = fields(body.get(_METRICS)) or self._metrics

    def finish(self) -> Reply:
        if self._family is None:
            return super().finish()
        if not self._family._usage.output:  # several families count nothing, but Bedrock does
            self._family._count(Usage(self._counted("input"), self._counted("output")), closes=True)
        return self._family.finish()

    def _counted(self, side: str) -> int | None:
        in_header = self.headers.get(f"x-amzn-bedrock-{side}-token-count", "")
        return count(int(in_header[:9]) if in_header.isdecimal() else self._metrics.get(f"{side}TokenCount"))


def _reader_of(body: Members) -> type[Reader]:
    if bedrock_converse.is_reply(body) or "output" in body:
        return bedrock_converse.ConverseReader
    if "choices" in body:
        return ChatReader
    return messages.MessagesReader if body.get("type") in ("message", "message_start") else _PlainTextReader


def _decoded(data: object) -> Members:
    return fields(json_or_none(data)) if isinstance(data, (bytes, str)) else {}


def _first(members: Members, names: tuple[str, ...]) -> object:
    return next(filter(None, map(members.get, names)), None)


def _number(members: Members, names: tuple[str, ...]) -> int | None:
    return count(_first(members, names))


def _read_request(body: Members, server: Server, path: str) -> Request:
    nested = bedrock_converse.settings_of(body) | dict(fields(body.get("textGenerationConfig")))
    settings = {_RENAMED.get(name, name): value for name, value in {**body, **nested}.items()}
    settings["model"] = bedrock_converse.model_in(path) or body.get("model")
    settings["stream"] = path.endswith("-stream")
    request = _LAYOUT.read(settings, server)
    limit_name = next((name for name in (*_LIMITS, "maxTokenCount") if name in body or name in nested), None)
    return request._replace(
        operation="chat" if "messages" in body or "message" in body else "text_completion",
        limit_name=limit_name
        or next((name for part, name in _USUAL_LIMITS if part in request.model), "max_tokens"),
    )


def _is_request(body: Members) -> bool:
    """True if this body asks for text. Embeddings, images and rankings are posted to the same path."""
    if "prompt" in body:
        return body.keys().isdisjoint(("aspect_ratio", "output_format", "image", "mode", "negative_prompt"))
    return bool(items(body.get("messages"))) or "textGenerationConfig" in body or "message" in body


def _is_reply(body: Members) -> bool:
    named = (
        *_LISTS,
        "generation",
        "outputText",
        "completion",
        "is_finished",
        "generation_id",
        "chunk",
        "event_type",
    )
    return GUARDRAIL_ACTION in body or not body.keys().isdisjoint(named)


def _fit(body: Members) -> Fit:
    named = ("max_gen_len", "max_tokens_to_sample", "textGenerationConfig", "schemaVersion")
    is_claudes = str(body.get("anthropic_version")).startswith("bedrock")
    return Fit.CERTAIN if is_claudes or not body.keys().isdisjoint(named) else Fit.NONE


_LAYOUT = Layout("invoke", _LIMITS, output_formats=(("response_format",), ("output_config", "format")))
_RESENDING = Resending({**messages.RESENDING.safe, **opaque("prompt inputText toolConfig")}, "", ())
_INVOKE = Format(
    name="invoke",
    path=r"/model/(?!.*stability\.).+/invoke(?:-with-response-stream)?",
    is_request=_is_request,
    fit=_fit,
    is_reply=_is_reply,
    read_request=_read_request,
    reader=InvokeReader,
    provider="aws.bedrock",
    stop_name="stop_sequences",
    keys=Keys(
        prompts=("system", "messages", "prompt", "inputText"),
        parts=("content", "text"),
        limits=(*_LIMITS, "maxTokenCount"),
        settings=("inferenceConfig", "textGenerationConfig"),
    ),
    resending=_RESENDING,
)
# A bare `inputText` also asks for an embedding, so there only the model's name tells a generation.
_TITAN = _INVOKE._replace(
    name="titan",
    path=r"/model/.*amazon\.titan-(?:text|tg1).*/invoke(?:-with-response-stream)?",
    is_request=lambda body: "inputText" in body,
    fit=lambda body: Fit.NONE,
    is_reply=lambda body: False,
)
FORMATS = (_TITAN, _INVOKE)
