"""Reads the Responses API: a response object, or the events that lead up to one."""

from whystop.formats.choice import REASONING, TEXT, UNSCANNED, Choice
from whystop.formats.format import Fit, Format
from whystop.formats.reader import Reader
from whystop.formats.reasons import Reason, read_reason
from whystop.formats.requests import Layout
from whystop.formats.usage import read_usage
from whystop.model import Reply
from whystop.model.fields import Members, count, declared, fields, items
from whystop.model.vocabulary import Cause

_ARGUMENTS = 0
_DELTAS = {
    "response.output_text.delta": TEXT,
    "response.reasoning_text.delta": REASONING,
    "response.reasoning_summary_text.delta": REASONING,
    "response.function_call_arguments.delta": _ARGUMENTS,
    "response.custom_tool_call_input.delta": UNSCANNED,
    "response.refusal.delta": UNSCANNED,
}
# Items that the application has to act on. The server runs every other tool itself, and goes on.
_TOOL_CALLS = (
    "function_call",
    "custom_tool_call",
    "computer_call",
    "local_shell_call",
    "apply_patch_call",
    "mcp_approval_request",
)
_TOOL_CALLS_IF_LAST = ("shell_call", "tool_search_call")
"""These run on either side. The server's own have their output after them."""


class ResponsesReader(Reader):
    _streamed: frozenset[int] = frozenset()
    """The kinds of output that came as deltas, and so are not read again from the closing response."""
    _running: Reason | None = None

    def feed(self, chunk: object) -> None:
        event = declared(chunk)
        name = event.get("type")
        choice = self.choices.get(0) or self._choice(0)
        kind = _DELTAS.get(name) if type(name) is str else None
        if kind is None:
            return self._read(choice, fields(chunk), name)
        if kind not in self._streamed:
            self._streamed |= {kind}
        if kind == _ARGUMENTS:
            choice.write_arguments(count(event.get("output_index")) or 0, event.get("delta"))
        else:
            choice.refusal |= name == "response.refusal.delta"
            choice.write(kind, event.get("delta"))

    def finish(self) -> Reply:
        # A background response goes on at the server, whatever becomes of its stream.
        choice = self._choice(0)
        if choice.reason is None and (self.request.background or not self.request.stream):
            choice.end(self._running)
        return super().finish()

    def _read(self, choice: Choice, event: Members, name: object) -> None:
        if name == "error":
            self._fail(event)
        elif event.get("response"):
            self._read_response(choice, fields(event["response"]))
        elif name is None or "output" in event:
            self._read_response(choice, event)

    def _read_response(self, choice: Choice, response: Members) -> None:
        self._identify(response)
        if response.get("error"):
            self._fail(response["error"])
        status = read_reason(response.get("status"))
        if status is not None and status.claim is Cause.QUEUED:
            self._running = status
            return
        if choice.reason is not None:
            return
        choice.end(read_reason(fields(response.get("incomplete_details")).get("reason")) or status)
        output = items(response.get("output"))
        for position, item in enumerate(output):
            self._read_item(choice, fields(item), position, position == len(output) - 1)
        self._count(read_usage(fields(response.get("usage")), "input_tokens", "output_tokens"), closes=True)

    def _read_item(self, choice: Choice, item: Members, position: int, last: bool) -> None:
        kind = item.get("type")
        if kind == "message":
            for part in map(fields, items(item.get("content"))):
                choice.refusal |= bool(part.get("refusal"))
                if TEXT not in self._streamed:
                    choice.write(TEXT, part.get("text"))
                if logprobs := items(part.get("logprobs")):
                    choice.scanner.logprobs(list(logprobs))
        elif kind == "reasoning":
            choice.reasoned = True
            if REASONING not in self._streamed:
                for part in map(fields, items(item.get("content") or item.get("summary"))):
                    choice.write(REASONING, part.get("text"))
        elif kind in _TOOL_CALLS or (last and kind in _TOOL_CALLS_IF_LAST):
            unread = kind == "function_call" and _ARGUMENTS not in self._streamed
            if kind == "function_call":
                choice.name_call(position, item.get("name"))
            choice.write_arguments(position, item.get("arguments") if unread else None)
        else:
            choice.other_output = True


def _fit(body: Members) -> Fit:
    return (
        Fit.CERTAIN
        if "messages" not in body and ("input" in body or "max_output_tokens" in body)
        else Fit.NONE
    )


def _is_reply(body: Members) -> bool:
    return (
        str(body.get("type")).startswith("response.") or body.get("object") == "response" or "output" in body
    )


_LAYOUT = Layout(
    "responses",
    ("max_output_tokens",),
    output_formats=(("text", "format"),),
    adjust=lambda request, settings, server: request._replace(takes_stops=False),
)
RESPONSES = Format(
    name="responses",
    path="/responses",
    is_request=lambda body: "model" in body and ("input" in body or "prompt" in body),
    fit=_fit,
    is_reply=_is_reply,
    read_request=_LAYOUT.read,
    reader=ResponsesReader,
    limit_names=_LAYOUT.limit_names,
)
FORMATS = (RESPONSES,)
