"""Reads Gemini's `generateContent`, on Google's own API and on Vertex AI."""

from whystop.formats.choice import REASONING, TEXT, Choice
from whystop.formats.format import Fit, Format, Keys
from whystop.formats.reader import Reader
from whystop.formats.reasons import Reason, read_reason
from whystop.formats.requests import STRICT_JSON, Layout, Server
from whystop.formats.resending import Resending, in_both_cases, opaque
from whystop.formats.usage import Usage
from whystop.model import Generation, Reply, Request
from whystop.model.fields import Members, count, fields, items, word
from whystop.model.vocabulary import Cause

_MOST_CANDIDATES = 128
_UNCOUNTED_TOKENS = 16
"""A reply that was cut at the limit may count this many fewer."""
# Google's older clients ask for numbers in place of names. Its two APIs agree only on the first five.
_NUMBERED = dict(enumerate(("STOP", "MAX_TOKENS", "SAFETY", "RECITATION", "OTHER"), 1))
_NUMBERED_ON_VERTEX = _NUMBERED | dict(
    enumerate(("BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MALFORMED_FUNCTION_CALL", "MODEL_ARMOR"), 6)
)
_OTHER_PARTS = ("inlineData", "fileData", "executableCode", "codeExecutionResult", "toolCall", "toolResponse")
_SETTINGS = {
    "candidateCount": "n",
    "maxOutputTokens": "maxOutputTokens",
    "stopSequences": "stopSequences",
    "temperature": "temperature",
    "topP": "top_p",
    "topK": "top_k",
    "frequencyPenalty": "frequency_penalty",
    "presencePenalty": "presence_penalty",
    "seed": "seed",
    "thinkingConfig": "thinking",
}


class GeminiReader(Reader):
    _calls = 0

    def feed(self, chunk: object) -> None:
        body = _members(chunk)
        self.id = self.id or word(body.get("responseId"))
        self._model = self._model or word(body.get("modelVersion"))
        for position, candidate in enumerate(items(body.get("candidates"))):
            self._read_candidate(_members(candidate), position)
        if blocked := _members(body.get("promptFeedback")).get("blockReason"):
            # Whatever its word, `OTHER` included, the prompt was blocked.
            said = read_reason(blocked) if isinstance(blocked, str) else None
            self._choice(0).end(Reason(said.word if said else "other", Cause.CONTENT_FILTER))
        if body.get("error"):
            self._fail(body["error"])
        # Every chunk has a running total, so only one that comes with the reason or after it is the last.
        if usage := body.get("usageMetadata"):
            ended = bool(self.choices) and all(choice.reason for choice in self.choices.values())
            self._count(_read_usage(_members(usage)), closes=ended)

    def _read_candidate(self, candidate: Members, position: int) -> None:
        index = count(candidate.get("index")) or position
        if index >= _MOST_CANDIDATES:
            return
        choice = self._choice(index)
        for part in items(_members(candidate.get("content")).get("parts")):
            self._read_part(choice, _members(part))
        if reason := candidate.get("finishReason"):
            if type(reason) is int:
                on_vertex = self.request.provider == "gcp.vertex_ai"
                reason = (_NUMBERED_ON_VERTEX if on_vertex else _NUMBERED).get(reason, reason)
            if reason != "FINISH_REASON_UNSPECIFIED":
                choice.end(read_reason(reason))

    def _read_part(self, choice: Choice, part: Members) -> None:
        if text := part.get("text"):
            choice.write(REASONING if part.get("thought") else TEXT, text)
        elif call := _members(part.get("functionCall")):
            # On Vertex, a call's arguments may follow it in nameless pieces, which are not JSON text.
            if call.get("name"):
                choice.name_call(self._calls, call["name"])
                choice.write_arguments(self._calls, call.get("args"))
                self._calls += 1
        elif any(map(part.get, _OTHER_PARTS)):
            choice.other_output = True

    def finish(self) -> Reply:
        reply = super().finish()
        return reply._replace(generations=tuple(map(self._with_slack, reply.generations)))

    def _with_slack(self, generation: Generation) -> Generation:
        short_by = (self.request.limit or 0) - (generation.tokens or 0)
        if not 0 < short_by <= _UNCOUNTED_TOKENS:
            return generation
        if not self.choices and generation.claim is None and generation.reasoned:
            # Where thinking took all of the limit, no candidate may come, and so no reason.
            generation = generation._replace(claim=Cause.MAX_TOKENS, claim_inferred=True)
        return generation._replace(tokens_whole=False) if generation.claim is Cause.MAX_TOKENS else generation


def _read_usage(usage: Members) -> Usage:
    """The conventions count thinking as output, and what the server's own tools read as input."""
    answer, thoughts = count(usage.get("candidatesTokenCount")), count(usage.get("thoughtsTokenCount"))
    read = (count(usage.get("promptTokenCount")) or 0) + (count(usage.get("toolUsePromptTokenCount")) or 0)
    cached = count(usage.get("cachedContentTokenCount"))
    return Usage(read or None, (answer or 0) + (thoughts or 0) or None, None, thoughts, cached)


def _members(value: object) -> Members:
    """Give the members of decoded JSON, or of a google-genai model, which spells them with underscores."""
    return value if isinstance(value, dict) else _in_camel_case(fields(value))


def _in_camel_case(members: Members) -> Members:
    return {_camel(name) if "_" in name else name: value for name, value in members.items()}


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.capitalize, rest))


def _read_request(body: Members, server: Server, path: str) -> Request:
    # The server takes both spellings. `config` is google-genai's argument.
    body = _in_camel_case(body)
    config = _in_camel_case(fields(body.get("generationConfig") or body.get("config")))
    model, _, method = path.rpartition("/")[2].rpartition(":")
    settings = {_SETTINGS[name]: value for name, value in config.items() if name in _SETTINGS}
    settings["model"] = model or body.get("model")
    settings["stream"] = method.startswith("stream")
    if tools := body.get("tools") or config.get("tools"):
        declared = [
            _in_camel_case(fields(tool)).get("functionDeclarations") or [tool] for tool in items(tools)
        ]
        settings["tools"] = [function for functions in declared for function in items(functions)]
        tool_config = _in_camel_case(fields(body.get("toolConfig") or config.get("toolConfig")))
        settings["tool_choice"] = fields(tool_config.get("functionCallingConfig")).get("mode")
    if config.get("responseMimeType") == "application/json":
        has_schema = config.get("responseSchema") or config.get("responseJsonSchema")
        settings["response_format"] = STRICT_JSON if has_schema else {"type": "json_object"}
    if "/publishers/" in path or "/locations/" in path:
        server = server._replace(provider="gcp.vertex_ai")
    request = _LAYOUT.read(settings, server)
    if body.get("continuationToken") or config.get("continuationToken"):
        return request.as_later_part()
    return request


def _thinking_budget(body: Members) -> int | None:
    config = _in_camel_case(fields(_in_camel_case(body).get("generationConfig")))
    return count(_in_camel_case(fields(config.get("thinkingConfig"))).get("thinkingBudget")) or None


_RESENDING = Resending(
    in_both_cases(
        opaque(
            "model contents systemInstruction generationConfig safetySettings toolConfig labels serviceTier"
        )
        | {"tools": in_both_cases(opaque("functionDeclarations"))}
    ),
    "/v1beta/models/{}",
    ("maxOutputTokens", "max_output_tokens"),
    ("stopSequences", "stop_sequences"),
    ("generationConfig", "generation_config"),
    key_header="x-goog-api-key",
    thinking_budget=_thinking_budget,
)
_LAYOUT = Layout(
    "gemini",
    ("maxOutputTokens",),
    "stopSequences",
    adjust=lambda request, *_: request._replace(operation="generate_content"),
)
FORMATS = (
    Format(
        name="gemini",
        path=":(?:generateContent|streamGenerateContent)",
        is_request=lambda body: bool(body.get("contents")),
        fit=lambda body: Fit.CERTAIN if "contents" in body or "generationConfig" in body else Fit.NONE,
        is_reply=lambda body: not body.keys().isdisjoint(("candidates", "promptFeedback", "usageMetadata")),
        read_request=_read_request,
        reader=GeminiReader,
        provider="gcp.gemini",
        stop_name="generationConfig.stopSequences",
        keys=Keys(
            prompts=("contents", "systemInstruction", "system_instruction"),
            parts=("parts", "text"),
            limits=("maxOutputTokens", "max_output_tokens"),
            settings=("generationConfig", "generation_config", "config"),
        ),
        resending=_RESENDING,
    ),
)
