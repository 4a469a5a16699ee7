"""Reads chat completions and legacy completions, which differ only in where a choice keeps its text."""

from collections.abc import Mapping
from typing import Any

from whystop.formats import dialects
from whystop.formats.choice import PIECE_WEIGHT, REASONING, TEXT, UNSCANNED, Choice
from whystop.formats.reader import Reader
from whystop.formats.reasons import Reason, prefer_native, read_reason
from whystop.formats.usage import Usage, read_usage
from whystop.model.fields import MISSING, at, count, fields, items

_MOST_UNASKED_CHOICES = 128
_REASONING, _ALSO_REASONING = dialects.REASONING_FIELDS
# A chunk with one of these says more than its text.
_EVENTFUL = frozenset({"error", "timings", "value", *dialects.ENVELOPES})

_DIALECT_PATHS = dialects.REASON_PATHS + dialects.NATIVE_REASON_PATHS + dialects.MATCHED_STOP_PATHS
_DIALECT_FIELDS = frozenset({"error", "usage", *(path[0] for path in _DIALECT_PATHS)}) - {"finish_reason"}


class ChatReader(Reader):
    _writing: Mapping[int, Choice] = {}
    """The choices, once the reply has named itself. Until then no chunk takes the short way."""
    _last_call: tuple[Choice | None, object, object] = (None, None, None)
    _call_offset = 0

    def feed(self, chunk: Any) -> None:
        # Nearly every chunk of a live stream is a pydantic model with one more piece of the same kind as the
        # last. This is the way for those, at a quarter of the cost; all else falls through to `_read`.
        piece = None
        try:
            body = chunk.__dict__
            (only,) = body["choices"]
            entry = only.__dict__
            choice = self._writing[entry["index"]]
            if entry["finish_reason"] or entry["logprobs"] or body["usage"]:
                pass
            elif (delta := entry.get("delta")) is None:
                piece = choice.kind == TEXT and entry["text"]
            else:
                message, extra = delta.__dict__, delta.__pydantic_extra__
                text, calls = message["content"], message["tool_calls"]
                thought = extra and (extra.get(_REASONING) or extra.get(_ALSO_REASONING))
                if message["refusal"] or message["function_call"]:
                    pass
                elif text:
                    piece = choice.kind == TEXT and not (thought or calls) and text
                elif thought:
                    piece = choice.kind == REASONING and not calls and thought
                elif calls:
                    (call,) = calls
                    function = call.function.__dict__
                    if not function["name"] and 0 <= call.index + self._call_offset == choice.kind:
                        piece = function["arguments"]
        except (AttributeError, LookupError, TypeError, ValueError):
            pass
        if type(piece) is not str or not piece:
            return self._read(fields(chunk))
        choice.pending.append(piece)
        choice.room = room = choice.room - len(piece) - PIECE_WEIGHT
        if room < 0:
            choice.flush()

    def _read(self, body: Mapping[str, Any]) -> None:
        if self._model is None:
            self._identify(body)
            if self._model is not None:
                self._writing = self.choices
        entries = items(body.get("choices"))
        usage = body.get("usage")
        before = self._pieces() if usage and self.request.stream else 0
        for position, entry in enumerate(entries):
            self._read_choice(fields(entry), position)
        if not _EVENTFUL.isdisjoint(body):
            self._read_extensions(body)
        if usage:
            # Some servers repeat a running total with every piece; only one that comes alone is the last.
            closes = self._pieces() == before
            counts = _read_usage(usage)
            self._count(counts, closes and (bool(counts.output) or not entries))

    def _read_extensions(self, body: Mapping[str, Any]) -> None:
        if "value" in body and "choices" not in body:  # Writer
            self._choice(0).write(TEXT, body["value"])
        for part in (body, *(fields(body.get(name)) for name in dialects.ENVELOPES)):
            if part.get("error"):
                self._fail(part["error"])
            if part is not body and part.get("usage"):
                self._count(_read_usage(part["usage"]), closes=True)
        if predicted := count(at(body, ("timings", "predicted_n"))):  # llama.cpp
            self._count(self._usage._replace(output=predicted), self._usage_closes)

    def _read_choice(self, entry: Mapping[str, Any], position: int) -> None:
        index = count(entry.get("index"))
        if index is None or (position and index in self.choices and not self.request.stream):
            index = position
        choice = self.choices.get(index)
        if choice is None:
            if len(self.choices) >= self.request.choices + _MOST_UNASKED_CHOICES:
                return
            choice = self._choice(index)
        delta = entry.get("delta")
        # Perplexity sends the whole text so far beside each delta.
        message = entry.get("message") if delta is None else delta
        if message:
            self._read_message(choice, fields(message))
        else:
            choice.write(TEXT, entry.get("text"))
        if (logprobs := entry.get("logprobs")) and not self.request.echo:
            choice.scanner.logprobs(_logprob_entries(fields(logprobs)))
        if _DIALECT_FIELDS.isdisjoint(entry):
            choice.end(read_reason(entry.get("finish_reason")))
        else:
            self._read_dialect(choice, entry)

    def _read_message(self, choice: Choice, message: Mapping[str, Any]) -> None:
        # vLLM fills both with the same text.
        if thought := message.get(_REASONING) or message.get(_ALSO_REASONING):
            choice.write(REASONING, thought)
        content = message.get("content")
        if isinstance(content, str):
            choice.write(TEXT, content)
        elif content:
            _read_parts(choice, content)
        if calls := message.get("tool_calls"):
            for position, call in enumerate(items(calls)):
                self._read_call(choice, fields(call), position)
        # Snowflake sends every object that it does not use, with empty members.
        if (function := message.get("function_call")) and any(fields(function).values()):
            choice.write_arguments(0, fields(function).get("arguments"))
        if refusal := message.get("refusal"):
            choice.refusal = True
            choice.write(UNSCANNED, refusal)
        for name in dialects.OTHER_OUTPUT_FIELDS:
            if (other := message.get(name)) and (items(other) or any(fields(other).values())):
                choice.other_output = True

    def _read_call(self, choice: Choice, call: Mapping[str, Any], position: int) -> None:
        function = fields(call.get("function"))
        index = count(call.get("index")) if self.request.stream else position
        if function.get("name"):
            # Gemini gives every call of a stream the same index, or none.
            last_choice, last_index, last_id = self._last_call
            if choice is last_choice and index == last_index and (index is None or call.get("id") != last_id):
                self._call_offset += 1
            self._last_call = (choice, index, call.get("id"))
        choice.write_arguments((index or 0) + self._call_offset, function.get("arguments"))
        if custom := call.get("custom"):
            choice.write(UNSCANNED, fields(custom).get("input"))

    def _read_dialect(self, choice: Choice, entry: Mapping[str, Any]) -> None:
        if entry.get("error"):
            self._fail(entry["error"])
        if entry.get("usage"):  # Moonshot
            usage = _read_usage(entry["usage"])
            choice.tokens = usage.output
            if self.request.choices == 1:
                self._count(usage, closes=False)
        reason = _first_reason(entry, dialects.REASON_PATHS)
        if reason is None:  # the other fields are null on every chunk until the last
            return
        choice.end(prefer_native(reason, _first_reason(entry, dialects.NATIVE_REASON_PATHS)))
        for path in dialects.MATCHED_STOP_PATHS:
            if (stop := at(entry, path)) is not MISSING:
                choice.matched(stop)


def _read_usage(usage: object) -> Usage:
    return read_usage(fields(usage), "prompt_tokens", "completion_tokens")


def _first_reason(entry: Mapping[str, Any], paths: tuple[tuple[str, ...], ...]) -> Reason | None:
    for path in paths:
        if (value := at(entry, path)) is not MISSING and (reason := read_reason(value)):
            return reason
    return None


def _logprob_entries(logprobs: Mapping[str, Any]) -> list[object]:
    """In chat's layout. Legacy completions keep tokens and values in lists of their own."""
    pairs = zip(items(logprobs.get("tokens")), items(logprobs.get("token_logprobs")), strict=False)
    return [*items(logprobs.get("content"))] or [{"token": token, "logprob": value} for token, value in pairs]


def _read_parts(choice: Choice, parts: object) -> None:
    """Mistral's content is a list of typed parts."""
    for part in map(fields, items(parts)):
        if part.get("type") == "text":
            choice.write(TEXT, part.get("text"))
        elif part.get("type") == "thinking":
            for thought in items(part.get("thinking")):
                choice.write(REASONING, fields(thought).get("text"))
        else:
            choice.other_output = True
