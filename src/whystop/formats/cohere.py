"""Reads Cohere's chat API, version 2."""

from whystop.formats.choice import REASONING, TEXT, Choice
from whystop.formats.format import Fit, Format, Keys
from whystop.formats.reader import Reader
from whystop.formats.reasons import read_reason
from whystop.formats.requests import STRICT_JSON, Layout, Server
from whystop.formats.resending import Resending, opaque
from whystop.formats.usage import Usage
from whystop.model import Request
from whystop.model.fields import Members, count, fields, items

_EVENTS = ("message-start", "message-end", "content-", "tool-plan-", "tool-call-", "citation-")


class CohereReader(Reader):
    def feed(self, chunk: object) -> None:
        event = fields(chunk)
        choice = self.choices.get(0) or self._choice(0)
        if self.id is None:
            self._identify(event)
        if event.get("type") == "message-start":
            self._open_answer(choice)
        # An event's delta is laid out as a whole reply is, but has one object where that has a list.
        body = fields(event.get("delta")) or event
        message = fields(body.get("message"))
        choice.write(REASONING, message.get("tool_plan"))
        if content := message.get("content"):
            for part in map(fields, items(content) or (content,)):
                choice.write(REASONING, part.get("thinking"))
                choice.write(TEXT, part.get("text"))
        if calls := message.get("tool_calls"):
            for index, call in enumerate(items(calls) or (calls,), count(event.get("index")) or 0):
                function = fields(fields(call).get("function"))
                if fields(call).get("id") or function.get("name"):
                    choice.name_call(index, function.get("name"))
                choice.write_arguments(index, function.get("arguments"))
        if not message or body is event:
            self._read_ending(choice, body)

    def _read_ending(self, choice: Choice, body: Members) -> None:
        choice.end(read_reason(body.get("finish_reason")))
        choice.tells_stop_from_end = True
        if body.get("error"):
            self._fail(body["error"])
        # What is billed leaves out the markup, which counts against the limit.
        usage = fields(body.get("usage"))
        tokens = fields(usage.get("tokens") or usage.get("billed_units"))
        self._count(Usage(count(tokens.get("input_tokens")), count(tokens.get("output_tokens"))), True)


def _read_request(body: Members, server: Server, path: str) -> Request:
    settings = {**body, "top_p": body.get("p"), "top_k": body.get("k")}
    if fields(body.get("response_format")).get("json_schema"):
        settings["response_format"] = STRICT_JSON
    return _LAYOUT.read(settings, server)


def _is_reply(body: Members) -> bool:
    return str(body.get("type")).startswith(_EVENTS) or ("finish_reason" in body and "message" in body)


def _fit(body: Members) -> Fit:
    # Its models are also served in OpenAI's format, which has `stop`.
    is_its_model = str(body.get("model")).startswith(("command", "c4ai-"))
    return Fit.CERTAIN if is_its_model and "messages" in body and "stop" not in body else Fit.NONE


_LAYOUT = Layout("cohere", ("max_tokens",), "stop_sequences")
FORMATS = (
    Format(
        name="cohere",
        path="/v2/chat",
        is_request=lambda body: "model" in body and bool(items(body.get("messages"))),
        fit=_fit,
        is_reply=_is_reply,
        read_request=_read_request,
        reader=CohereReader,
        provider="cohere",
        stop_name="stop_sequences",
        keys=Keys(("messages",), ("content", "text"), _LAYOUT.limit_names),
        resending=Resending(opaque("model messages message documents tools response_format"), "", ()),
    ),
)
