"""Reads the Responses API: a response object, or the events that lead up to one."""

from whystop.formats.choice import REASONING, TEXT, UNSCANNED, Choice
from whystop.formats.format import Fit, Format, Keys
from whystop.formats.reader import Reader
from whystop.formats.reasons import Reason, read_reason
from whystop.formats.requests import Layout
from whystop.formats.resending import OF_OPEN_SERVERS, ByType, Resending, Shape, opaque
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
_NAMED_CALLS = ("function_call", "custom_tool_call")
_OTHER_CALLS = ("computer_call", "local_shell_call", "apply_patch_call", "mcp_approval_request")
_CALLS_IF_LAST = ("shell_call", "tool_search_call")
"""These run on either side. The server's own have their output after them."""


class ResponsesReader(Reader):
    """An item may come up to three times: as deltas, whole when it is done, and in the closing response."""

    _streamed: frozenset[int] = frozenset()
    """The kinds of output that came as deltas, and so are not read again."""
    _items_read = 0
    _ends_in_call = _answered = False
    _running: Reason | None = None

    def feed(self, chunk: object) -> None:
        event = declared(chunk)
        name = event.get("type")
        choice = self.choices.get(0) or self._choice(0)
        kind = _DELTAS.get(name) if type(name) is str else None
        if kind is None:
            return self._read(choice, self._members(chunk), name)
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
        elif name == "response.output_item.added":
            choice.reasoned |= fields(event.get("item")).get("type") == "reasoning"
        elif name == "response.output_item.done":
            self._read_item(choice, fields(event.get("item")), count(event.get("output_index")))
        elif event.get("response"):
            if name == "response.created":
                self._open_answer(choice)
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
        for item in items(response.get("output"))[self._items_read :]:
            self._read_item(choice, fields(item))
        if self._ends_in_call:
            choice.write_arguments(self._items_read, None)
        choice.end(read_reason(fields(response.get("incomplete_details")).get("reason")) or status)
        self._count(read_usage(fields(response.get("usage")), "input_tokens", "output_tokens"), closes=True)

    def _read_item(self, choice: Choice, item: Members, index: int | None = None) -> None:
        kind = item.get("type")
        index = self._items_read if index is None else index
        self._items_read += 1
        self._ends_in_call = kind in _CALLS_IF_LAST
        if kind == "message":
            self._read_message(choice, item)
        elif kind == "reasoning":
            choice.reasoned = True
            if REASONING not in self._streamed:
                for part in map(fields, items(item.get("content") or item.get("summary"))):
                    choice.write(REASONING, part.get("text"))
        elif kind in _NAMED_CALLS:
            choice.name_call(index, item.get("name"))
            choice.write_whole_arguments(index, item.get("arguments"))
            choice.write_free_input(index, item.get("input"), counted=UNSCANNED in self._streamed)
        elif kind in _OTHER_CALLS:
            choice.write_arguments(index, None)
        else:
            choice.other_output = True
            self._set_text_aside(choice)

    def _read_message(self, choice: Choice, message: Members) -> None:
        phase = message.get("phase")
        is_aside = phase == "commentary" and self.request.wants_json
        for part in map(fields, items(message.get("content"))):
            choice.refusal |= bool(part.get("refusal"))
            if TEXT not in self._streamed and not is_aside:
                choice.write(TEXT, part.get("text"))
            if logprobs := items(part.get("logprobs")):
                choice.scanner.logprobs(list(logprobs))
        self._answered |= phase == "final_answer"
        if is_aside:
            self._set_text_aside(choice)

    def _set_text_aside(self, choice: Choice) -> None:
        if self.request.wants_json and not self._answered:
            choice.forget_text()
            self._streamed -= {TEXT}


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
    adjust=lambda request, settings, server: request._replace(
        takes_stops=False, warm_up=settings.get("generate") or settings.get("prompt_cache_options") or False
    ),
    digests={
        "generate": lambda generate: generate is False,
        "prompt_cache_options": lambda options: fields(options).get("prewarm") is True,
    },
)
# The application runs these tools itself.
_OWN_TOOLS = opaque("function custom local_shell apply_patch computer computer_use_preview")
_TOOLS = ByType(_OWN_TOOLS | {"namespace": opaque("type name description") | {"tools": ByType(_OWN_TOOLS)}})
_ITEMS = opaque(
    """
    message reasoning compaction function_call function_call_output custom_tool_call custom_tool_call_output
    local_shell_call local_shell_call_output apply_patch_call apply_patch_call_output computer_call
    computer_call_output web_search_call
    """
) | {"additional_tools": opaque("type id role") | {"tools": _TOOLS}}
_SAFE: dict[str, Shape] = {
    **OF_OPEN_SERVERS,
    **opaque(
        """
        model instructions stream stream_options max_output_tokens max_tool_calls temperature top_p seed
        top_logprobs reasoning text tool_choice parallel_tool_calls include truncation store metadata user
        service_tier safety_identifier prompt_cache_key prompt_cache_retention client_metadata
        """
    ),
    "input": ByType(_ITEMS, "message"),
    "tools": _TOOLS,
}
RESPONSES = Format(
    name="responses",
    path="/responses",
    is_request=lambda body: "model" in body and ("input" in body or "prompt" in body),
    fit=_fit,
    is_reply=_is_reply,
    read_request=_LAYOUT.read,
    reader=ResponsesReader,
    keys=Keys(("instructions", "input"), ("content", "text", "output"), _LAYOUT.limit_names),
    resending=Resending(_SAFE, "/responses", _LAYOUT.limit_names),
)
FORMATS = (RESPONSES,)
