"""Reads chat completions and legacy completions, which differ only in where a choice keeps its text."""

from collections.abc import Mapping
from typing import Any

from whystop.formats import dialects
from whystop.formats.choice import PIECE_WEIGHT, REASONING, TEXT, UNSCANNED, Choice
from whystop.formats.format import Fit, Format, Keys
from whystop.formats.reader import Reader
from whystop.formats.reasons import Reason, prefer_native, read_reason
from whystop.formats.requests import Layout, Server
from whystop.formats.resending import OF_OPEN_SERVERS, ByType, Resending, opaque
from whystop.formats.usage import Usage, read_usage
from whystop.model import Request
from whystop.model.fields import MISSING, Members, at, count, declared, fields, items

_MOST_UNASKED_CHOICES = 128

# What a chunk, a choice and a message may hold besides their text. `_read` looks for these and no others,
# and any of them sends a chunk there. openai's models declare only `audio`, and keep the rest as extras.
_CHUNK_EXTRAS = frozenset(
    {"error", "timings", "value", "base_resp", dialects.GUARDRAIL_ACTION, *dialects.ENVELOPES}
)
_DIALECT_PATHS = dialects.REASON_PATHS + dialects.NATIVE_REASON_PATHS + dialects.MATCHED_STOP_PATHS
_CHOICE_EXTRAS = frozenset({"error", "usage", *(path[0] for path in _DIALECT_PATHS)}) - {"finish_reason"}
_MESSAGE_EXTRAS = frozenset(dialects.OTHER_OUTPUT_FIELDS)
_BESIDE_TEXT = ("refusal", "function_call", "tool_calls", *_MESSAGE_EXTRAS, *dialects.REASONING_FIELDS)


class ChatReader(Reader):
    _writing: Mapping[int, Choice] = {}
    """The choices, set once the reply's id and model are read. Until then no chunk takes the fast path."""
    _last_call: tuple[Choice | None, object, object] = (None, None, None)
    _call_offset = 0
    _reopened: tuple[object, int] = (MISSING, 0)
    """The id of a chunk that opened an answer in mid-stream, and how many pieces had come before it."""

    def feed(self, chunk: Any) -> None:
        # Nearly every chunk of a stream is one more piece of the same kind as the last. This is the short
        # way for those, as JSON or as the client's model, at a quarter of the cost. All else goes to `_read`.
        piece = None
        try:
            if not self._writing:
                pass
            elif type(chunk) is dict:
                (entry,) = chunk["choices"]
                choice, message = self._writing[entry["index"]], entry["delta"]
                if not (
                    choice.kind != TEXT
                    or chunk.get("usage")
                    or entry.get("finish_reason")
                    or entry.get("logprobs")
                    or (not _CHUNK_EXTRAS.isdisjoint(chunk) and any(map(chunk.get, _CHUNK_EXTRAS)))
                    or (not _CHOICE_EXTRAS.isdisjoint(entry) and any(map(entry.get, _CHOICE_EXTRAS)))
                    or (len(message) > 1 and any(map(message.get, _BESIDE_TEXT)))
                ):
                    piece = message["content"]
            else:
                body = chunk.__dict__
                (only,) = body["choices"]
                entry = only.__dict__
                choice = self._writing[entry["index"]]
                if not (
                    entry["finish_reason"]
                    or entry["logprobs"]
                    or body["usage"]
                    or ((extra := chunk.__pydantic_extra__) and any(map(extra.get, _CHUNK_EXTRAS)))
                    or ((extra := only.__pydantic_extra__) and any(map(extra.get, _CHOICE_EXTRAS)))
                ):
                    piece = self._next_piece(choice, entry)
        except (AttributeError, LookupError, TypeError, ValueError):
            pass
        if type(piece) is not str or not piece:
            self._read(self._members(chunk))
            if self._writing is not self.choices and self.request.stream and self._model and _is_usual(chunk):
                self._writing = self.choices
            return
        choice.pending.append(piece)
        choice.room = room = choice.room - len(piece) - PIECE_WEIGHT
        if room < 0:
            choice.flush()

    def _next_piece(self, choice: Choice, entry: Members) -> object:
        """The new text of a streamed choice object, if it holds nothing else."""
        if (delta := entry.get("delta")) is None:
            return choice.kind == TEXT and entry["text"]
        message, extra = delta.__dict__, delta.__pydantic_extra__
        if message["refusal"] or message["function_call"] or message.get("audio"):
            return None
        if extra and any(map(extra.get, _MESSAGE_EXTRAS)):
            return None
        text, calls, thought = message["content"], message["tool_calls"], extra and _thought_in(extra)
        if text:
            return choice.kind == TEXT and not (thought or calls) and text
        if thought:
            return choice.kind == REASONING and not calls and thought
        (call,) = calls
        function = call.function.__dict__
        goes_on = not function["name"] and 0 <= call.index + self._call_offset == choice.kind
        return goes_on and function["arguments"]

    def _read(self, body: Members) -> None:
        if self._model is None:
            self._identify(body)
            if body.get("system_fingerprint") == dialects.OLLAMA_FINGERPRINT:
                self._hides_no_tokens = self._ends_loops_silently = True
        entries = items(body.get("choices"))
        if self.request.stream and 0 in self.choices and body.get("id") != self.id:
            self._read_other_id(body.get("id"), fields(next(iter(entries), None)))
        usage = body.get("usage")
        before = self.pieces() if usage and self.request.stream else 0
        for position, entry in enumerate(entries):
            self._read_choice(fields(entry), position)
        if not _CHUNK_EXTRAS.isdisjoint(body):
            self._read_extensions(body)
        if usage:
            # Some servers repeat a running total with every piece; only one that comes alone is the last.
            closes = self.pieces() == before
            counts = _read_usage(usage)
            self._count(counts, closes and (bool(counts.output) or not entries))

    def _read_other_id(self, reply_id: object, entry: Members) -> None:
        """Tell a second answer from a chunk that merely has another id."""
        # Some servers give each chunk a new id, so a second answer must keep the one that it opened with.
        choice, delta = self.choices[0], fields(entry.get("delta"))
        said = [name for name, value in delta.items() if value]
        if reply_id == self._reopened[0] and choice.pieces > self._reopened[1]:
            self._open_answer(choice)
        elif reply_id and choice.pieces and entry.get("index") == 0 and said == ["role"]:
            self._reopened = reply_id, choice.pieces

    def _read_extensions(self, body: Members) -> None:
        self._note_guardrail(body)
        if (status := fields(body.get("base_resp"))).get("status_code"):  # MiniMax fails under HTTP 200
            self._fail({"code": str(status["status_code"]), "message": status.get("status_msg")})
        if "value" in body and "choices" not in body:  # Writer
            self._choice(0).write(TEXT, body["value"])
        for part in (body, *(fields(body.get(name)) for name in dialects.ENVELOPES)):
            if part.get("error"):
                self._fail(part["error"])
            if part is not body and part.get("usage"):
                self._count(_read_usage(part["usage"]), closes=True)
        if predicted := count(at(body, ("timings", "predicted_n"))):  # llama.cpp
            self._count(self._usage._replace(output=predicted), self._usage_closes)

    def _read_choice(self, entry: Members, position: int) -> None:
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
        if _CHOICE_EXTRAS.isdisjoint(entry):
            choice.end(read_reason(entry.get("finish_reason")))
        else:
            self._read_dialect(choice, entry)

    def _read_message(self, choice: Choice, message: Members) -> None:
        if thought := _thought_in(message):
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
            choice.name_call(0, fields(function).get("name"))
            choice.write_arguments(0, fields(function).get("arguments"))
        if refusal := message.get("refusal"):
            choice.refusal = True
            choice.write(UNSCANNED, refusal)
        for name in _MESSAGE_EXTRAS:
            if (other := message.get(name)) and (items(other) or any(fields(other).values())):
                choice.other_output = True

    def _read_call(self, choice: Choice, call: Members, position: int) -> None:
        function, custom = fields(call.get("function")), fields(call.get("custom"))
        if not (call.get("id") or custom or any(function.values())):
            return  # an unused object, with empty members
        index = count(call.get("index")) if self.request.stream else position
        if function.get("name"):
            # Gemini gives every call of a stream the same index, or none.
            last_choice, last_index, last_id = self._last_call
            if choice is last_choice and index == last_index and (index is None or call.get("id") != last_id):
                self._call_offset += 1
            self._last_call = (choice, index, call.get("id"))
        index = (index or 0) + self._call_offset
        if function or custom:
            choice.name_call(index, function.get("name") or custom.get("name"))
        choice.write_arguments(index, function.get("arguments"))
        choice.write_free_input(index, custom.get("input"))

    def _read_dialect(self, choice: Choice, entry: Members) -> None:
        if entry.get("error"):
            self._fail(entry["error"])
        if entry.get("usage"):  # Moonshot
            usage = _read_usage(entry["usage"])
            choice.tokens = usage.output
            if self.request.choices == 1:
                self._count(usage, closes=False)
        reason = _first_reason(entry, dialects.REASON_PATHS)
        if reason is None:  # the other fields are null on every chunk until the last
            if "finish_reason" not in entry:  # DeepSeek and Mistral on Bedrock
                choice.end(read_reason(entry.get("stop_reason")))
            return
        native = _first_reason(entry, dialects.NATIVE_REASON_PATHS)
        choice.end(prefer_native(reason, native))
        choice.tells_stop_from_end |= native is not None and native.word in dialects.NATIVE_NATURAL_ENDS
        for path in dialects.MATCHED_STOP_PATHS:
            if (stop := at(entry, path)) is not MISSING:
                choice.matched(stop)
                self._hides_no_tokens = True


def _thought_in(message: Members) -> object:
    """Find a message's reasoning. vLLM fills several fields with the same text, so the first is enough."""
    for name in dialects.REASONING_FIELDS:
        if thought := message.get(name):
            return thought
    return None


def _is_usual(chunk: object) -> bool:
    """Tell whether a client's model declares none of the extra fields, which `feed` would then miss."""
    if type(chunk) is dict:
        return True
    body = declared(chunk)
    entry = declared(next(iter(items(body.get("choices"))), None))
    message = declared(entry.get("delta")).keys() - {"audio"}
    return (
        bool(entry)
        and _CHUNK_EXTRAS.isdisjoint(body)
        and _CHOICE_EXTRAS.isdisjoint(entry)
        and message.isdisjoint((*_MESSAGE_EXTRAS, *dialects.REASONING_FIELDS))
    )


def _read_usage(usage: object) -> Usage:
    return read_usage(fields(usage), "prompt_tokens", "completion_tokens")


def _first_reason(entry: Members, paths: tuple[tuple[str, ...], ...]) -> Reason | None:
    for path in paths:
        if (value := at(entry, path)) is not MISSING and (reason := read_reason(value)):
            return reason
    return None


def _logprob_entries(logprobs: Members) -> list[object]:
    """Give log probabilities in chat's layout. Legacy completions list tokens and values apart."""
    pairs = zip(items(logprobs.get("tokens")), items(logprobs.get("token_logprobs")), strict=False)
    return [*items(logprobs.get("content"))] or [{"token": token, "logprob": value} for token, value in pairs]


def _read_parts(choice: Choice, parts: object) -> None:
    """Read content that is a list of typed parts, as Mistral's is."""
    for part in map(fields, items(parts)):
        if part.get("type") == "text":
            choice.write(TEXT, part.get("text"))
        elif part.get("type") == "thinking":
            for thought in items(part.get("thinking")):
                choice.write(REASONING, fields(thought).get("text"))
        else:
            choice.other_output = True


def _is_reply(body: Members) -> bool:
    return "choices" in body or "value" in body


def _of_prompt(prompt: object) -> tuple[int, bool]:
    """How many prompts, and whether it asks to fill a gap. A list of numbers is one prompt, as tokens."""
    if isinstance(prompt, str):
        return 1, prompt.endswith(dialects.INFILL_TOKENS)
    prompts = items(prompt)
    return len(prompts) if prompts and not isinstance(prompts[0], int) else 1, False


def _as_legacy(request: Request, settings: Members, server: Server) -> Request:
    # An explicit null lifts the default.
    unset = request.limit is None and "max_tokens" not in settings
    default = dialects.COMPLETIONS_DEFAULT_LIMITS.get(server.domain) if unset else None
    prompts, fills_gap = settings.get("prompt", (1, False))
    return request._replace(
        operation="text_completion",
        choices=request.choices * prompts,
        limit=default or request.limit,
        limit_implicit=default is not None,
        default_limit=dialects.COMPLETIONS_USUAL_LIMIT if unset and default is None else None,
        infill=settings.get("suffix", False) or fills_gap,
        logprobs=request.logprobs or type(settings.get("logprobs")) is int,
        hidden_choices=(count(settings.get("best_of")) or 0) > request.choices,
    )


# `n_predict` is llama.cpp's.
_CHAT_LIMITS = ("n_predict", "max_completion_tokens", "max_tokens")
_LEGACY_LIMITS = ("n_predict", "max_tokens")
_SAFE_IN_BOTH = OF_OPEN_SERVERS | opaque(
    """
    model stream stream_options n stop max_tokens temperature top_p frequency_penalty presence_penalty seed
    random_seed logit_bias logprobs top_logprobs echo user response_format options keep_alive
    """
)
_SAFE_IN_CHAT = _SAFE_IN_BOTH | opaque(
    """
    messages max_completion_tokens functions function_call tool_choice parallel_tool_calls modalities audio
    prediction reasoning_effort verbosity store metadata service_tier safety_identifier prompt_cache_key
    prompt_cache_retention reasoning thinking think enable_thinking thinking_budget safe_prompt prompt_mode
    do_sample usage
    """
)
FORMATS = (
    Format(
        name="chat",
        path="/chat/completions",
        is_request=lambda body: bool(items(body.get("messages"))),
        fit=lambda body: Fit.POSSIBLE,
        is_reply=_is_reply,
        read_request=Layout("chat", _CHAT_LIMITS).read,
        reader=ChatReader,
        usage_is_opt_in=True,
        keys=Keys(("messages",), ("content", "text"), _CHAT_LIMITS),
        resending=Resending(
            _SAFE_IN_CHAT | {"tools": ByType(opaque("function custom"), "function")},
            "/chat/completions",
            ("max_tokens", "max_completion_tokens", "n_predict"),
            ("stop",),
        ),
    ),
    Format(
        name="completions",
        path="/(?<!/chat/)completions",
        is_request=lambda body: isinstance(body.get("prompt"), (str, list)),
        fit=lambda body: Fit.LIKELY if "prompt" in body and "messages" not in body else Fit.NONE,
        is_reply=_is_reply,
        read_request=Layout(
            "completions",
            _LEGACY_LIMITS,
            adjust=_as_legacy,
            digests={"prompt": _of_prompt, "suffix": lambda suffix: isinstance(suffix, str)},
        ).read,
        reader=ChatReader,
        usage_is_opt_in=True,
        keys=Keys(("prompt",), limits=_LEGACY_LIMITS),
        resending=Resending(
            _SAFE_IN_BOTH | opaque("prompt suffix best_of"),
            "/completions",
            ("max_tokens", "n_predict"),
            ("stop",),
        ),
    ),
)
