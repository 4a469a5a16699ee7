"""Reads Gemini's Interactions API: an interaction, or the events that lead up to one."""

from whystop.formats.choice import REASONING, TEXT, Choice
from whystop.formats.format import Fit, Format, Keys
from whystop.formats.reader import Reader
from whystop.formats.reasons import Reason, read_reason
from whystop.formats.requests import Layout, Server
from whystop.formats.usage import Usage
from whystop.model import Reply, Request
from whystop.model.fields import Members, count, fields, items
from whystop.model.vocabulary import Cause

_STATUSES = {
    "requires_action": Reason("requires_action", Cause.TOOL_CALL),
    # It comes with no reason, so the count of tokens decides whose limit it was.
    "incomplete": Reason("incomplete", Cause.MAX_TOKENS, inferred=True),
    "budget_exceeded": Reason("budget_exceeded", Cause.SERVER_LIMIT),
    "requires_continuation": Reason("requires_continuation", Cause.PAUSED),
    "idle": Reason("idle", Cause.PAUSED),  # an agent waits for its next input
}


class InteractionsReader(Reader):
    _streamed = False
    _running: Reason | None = None

    def feed(self, chunk: object) -> None:
        event, choice = self._members(chunk), self._choice(0)
        index = count(event.get("index")) or 0
        if event.get("error"):
            self._fail(event["error"])
        elif part := fields(event.get("delta") or event.get("step")):
            self._streamed = True
            self._read_part(choice, index, part)
        elif "status" in event or "interaction" in event:
            self._read_interaction(choice, fields(event.get("interaction")) or event)

    def finish(self) -> Reply:
        choice = self._choice(0)
        if choice.reason is None and (self.request.background or not self.request.stream):
            choice.end(self._running)
        return super().finish()

    def _read_interaction(self, choice: Choice, interaction: Members) -> None:
        self._identify(interaction)
        status = interaction.get("status")
        reason = _STATUSES.get(str(status)) or read_reason(status)
        if reason is None or reason.claim is Cause.QUEUED:
            self._running = reason
            return
        for index, step in enumerate(() if self._streamed else items(interaction.get("steps"))):
            self._read_part(choice, index, fields(step))
        for error in items(interaction.get("errors")) if reason.claim is Cause.ERROR else ():
            self._fail(error)
        choice.reason = None  # an agent that was idle may have gone on
        choice.end(reason)
        usage = fields(interaction.get("usage"))
        read, answer, thoughts, cached = (
            count(usage.get(f"total_{kind}_tokens")) for kind in ("input", "output", "thought", "cached")
        )
        self._count(Usage(read, (answer or 0) + (thoughts or 0) or None, None, thoughts, cached), closes=True)

    def _read_part(self, choice: Choice, index: int, part: Members) -> None:
        """A step, a piece of its content, or a delta."""
        kind = part.get("type")
        if kind == "text":
            choice.write(TEXT, part.get("text"))
        elif kind == "model_output":
            for content in map(fields, items(part.get("content"))):
                choice.write(TEXT, content.get("text"))
                choice.other_output |= content.get("type") != "text"
        elif kind in ("function_call", "arguments_delta"):
            if kind == "function_call":
                choice.name_call(index, part.get("name"))
            choice.write_arguments(index, part.get("arguments") or None)
        elif str(kind).startswith("thought"):
            choice.reasoned = True
            for summary in items(part.get("summary")) or [part.get("content")]:
                choice.write(REASONING, fields(summary).get("text"))
        elif kind not in ("user_input", "function_result"):
            choice.other_output = True


def _read_request(body: Members, server: Server, path: str) -> Request:
    settings = {
        **body,
        **fields(body.get("generation_config")),
        "model": body.get("model") or body.get("agent"),
    }
    request = _LAYOUT.read(
        settings, server._replace(provider="gcp.vertex_ai") if "/locations/" in path else server
    )
    return request.as_later_part() if body.get("continuation_token") else request


def _wants_json(formats: object) -> str | None:
    kinds = (fields(each).get("mime_type") for each in items(formats) or [formats])
    return "any" if "application/json" in kinds else None


def _fit(body: Members) -> Fit:
    is_googles = "generation_config" in body or "agent" in body or "previous_interaction_id" in body
    return Fit.CERTAIN if ("input" in body and is_googles) or "continuation_token" in body else Fit.NONE


def _is_reply(body: Members) -> bool:
    is_whole = "steps" in body and "status" in body
    return is_whole or str(body.get("event_type")).startswith(("interaction.", "step."))


_LAYOUT = Layout(
    "interactions",
    ("max_output_tokens",),
    "stop_sequences",
    digests={"response_format": _wants_json},
    adjust=lambda request, *_: request._replace(operation="generate_content"),
)
FORMATS = (
    Format(
        name="interactions",
        path=r"/v1[a-z0-9]*/(?:projects/[^/]+/locations/[^/]+/)?interactions",
        is_request=lambda body: (
            "continuation_token" in body or ("input" in body and ("model" in body or "agent" in body))
        ),
        fit=_fit,
        is_reply=_is_reply,
        read_request=_read_request,
        reader=InteractionsReader,
        provider="gcp.gemini",
        stop_name="generation_config.stop_sequences",
        keys=Keys(
            ("system_instruction", "input"), ("content", "text"), _LAYOUT.limit_names, ("generation_config",)
        ),
    ),
)
