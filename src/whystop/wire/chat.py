"""Reads chat completions: a whole reply is a stream of one chunk."""

from collections.abc import Mapping
from typing import Any

from whystop.fields import count, fields, items, word
from whystop.records import Generation, Reply, Request
from whystop.scan import ChoiceScanner
from whystop.vocabulary import Cause
from whystop.wire.dialects import CLAIMS


class _Choice:
    __slots__ = ("chunks", "reason", "refusal", "scanner", "tool_call")

    def __init__(self, request: Request) -> None:
        self.scanner = ChoiceScanner(request)
        self.chunks = 0
        self.reason: str | None = None
        self.refusal = False
        self.tool_call = False

    def feed(self, choice: Mapping[str, Any]) -> None:
        message = fields(choice.get("delta") or choice.get("message"))
        text = message.get("content")
        if text and isinstance(text, str):
            self.chunks += 1
            self.scanner.text(text)
        if message.get("tool_calls"):
            self.tool_call = True
        if message.get("refusal"):
            self.refusal = True
        self.reason = word(choice.get("finish_reason")) or self.reason


class ChatReader:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._choices: dict[int, _Choice] = {}
        self._id: str | None = None
        self._model: str | None = None
        self._usage: Mapping[str, Any] = {}

    def feed(self, chunk: object) -> None:
        body = fields(chunk)
        if self._id is None:
            self._id, self._model = word(body.get("id")), word(body.get("model"))
        for item in items(body.get("choices")):
            choice = fields(item)
            index = count(choice.get("index")) or 0
            if index not in self._choices:
                self._choices[index] = _Choice(self._request)
            self._choices[index].feed(choice)
        if body.get("usage"):
            self._usage = fields(body["usage"])

    def finish(self) -> Reply:
        choices = [self._choices[index] for index in sorted(self._choices)] or [_Choice(self._request)]
        output_tokens = count(self._usage.get("completion_tokens"))
        # Usage is summed over the choices, so it says nothing of any one among several.
        counted = output_tokens if len(choices) == 1 and output_tokens else None
        return Reply(
            generations=tuple(self._generation(choice, counted) for choice in choices),
            id=self._id,
            model=self._model,
            input_tokens=count(self._usage.get("prompt_tokens")),
            output_tokens=output_tokens,
        )

    def _generation(self, choice: _Choice, counted: int | None) -> Generation:
        estimated = counted is None and self._request.stream
        return Generation(
            finish_reason=choice.reason,
            claim=CLAIMS.get(choice.reason, Cause.UNKNOWN) if choice.reason else None,
            tokens=choice.chunks if estimated else counted,
            tokens_estimated=estimated,
            tool_call=choice.tool_call,
            refusal=choice.refusal,
            whole=not self._request.stream or bool(self._usage),
            output=choice.scanner.finish(),
        )
