"""Reads Ollama's own API: `/api/chat` and `/api/generate`."""

from whystop.formats.choice import REASONING, TEXT
from whystop.formats.format import Fit, Format, Keys
from whystop.formats.reader import Reader
from whystop.formats.reasons import Reason, read_reason
from whystop.formats.requests import STRICT_JSON, Layout, Server
from whystop.formats.resending import ByType, Resending, opaque
from whystop.formats.usage import Usage
from whystop.model import Reply, Request
from whystop.model.fields import Members, count, fields, items
from whystop.model.vocabulary import Cause


class OllamaReader(Reader):
    _calls = 0
    _is_ollama = False

    def feed(self, chunk: object) -> None:
        body = fields(chunk)
        choice = self.choices.get(0) or self._choice(0)
        if not self._is_ollama:
            self._identify(body)
            self._is_ollama = "done" in body
        message = fields(body.get("message")) or body
        choice.write(REASONING, message.get("thinking"))
        choice.write(TEXT, message.get("content") or body.get("response"))
        for call in items(message.get("tool_calls")):
            function = fields(fields(call).get("function"))
            choice.name_call(self._calls, function.get("name"))
            choice.write_arguments(self._calls, function.get("arguments"))
            self._calls += 1
        if body.get("error"):
            self._fail(body["error"])
        elif body.get("done"):
            choice.other_output = bool(body.get("image"))
            choice.end(read_reason(body.get("done_reason")))
            self._count(Usage(count(body.get("prompt_eval_count")), count(body.get("eval_count"))), True)
            if (
                choice.reason is not None
                and choice.reason.claim is Cause.MAX_TOKENS
                and self._fills_context()
            ):
                choice.reason = Reason(choice.reason.word, Cause.CONTEXT_WINDOW, inferred=True)
        self._gave_up = body.get("done") is False

    def _fills_context(self) -> bool:
        request, read, written = self.request, self._usage.input or 0, self._usage.output or 0
        # With far more than `num_ctx`, the server has shifted its context, and something else cut the reply.
        is_full = request.context_size is not None and abs(read + written - request.context_size) <= 1
        return is_full and written != request.limit

    def finish(self) -> Reply:
        # Other services have an `/api/chat` too. Their replies are unknown to us, and not cut.
        if not self._is_ollama:
            self.said_done()
        return super().finish()


def _read_request(body: Members, server: Server, path: str) -> Request:
    form = body.get("format")
    # A stop or a limit outside `options` is ignored by the server.
    settings = {
        **fields(body.get("options")),
        "model": body.get("model"),
        "stream": body.get("stream") is not False,
        "tools": body.get("tools"),
        "infill": bool(body.get("suffix") or body.get("raw")),
        "think": body.get("think"),
        "response_format": STRICT_JSON if fields(form) else {"type": "json_object"} if form else None,
    }
    return (_CHAT if body.get("messages") else _GENERATE).read(settings, server)


def _layout(operation: str) -> Layout:
    def adjust(request: Request, settings: Members, server: Server) -> Request:
        # To Ollama, 0 means no limit, as -1 does.
        request = request._replace(operation=operation, limit=request.limit or None)
        return request._replace(infill=settings["infill"], context_size=settings.get("num_ctx"))

    return Layout("ollama", ("num_predict",), adjust=adjust, digests={"num_ctx": count, "infill": bool})


_CHAT, _GENERATE = _layout("chat"), _layout("text_completion")
_SAFE = opaque(
    """
    model messages prompt suffix system template context images raw format options stream keep_alive think
    logprobs top_logprobs truncate shift
    """
) | {"tools": ByType(opaque("function"), "function")}
FORMATS = (
    Format(
        name="ollama",
        path="/api/(?:chat|generate)",
        # With no prompt, the request only loads or unloads the model.
        is_request=lambda body: "model" in body and bool(items(body.get("messages")) or body.get("prompt")),
        fit=lambda body: Fit.NONE if body.keys().isdisjoint(("options", "keep_alive")) else Fit.CERTAIN,
        is_reply=lambda body: "done" in body,
        read_request=_read_request,
        reader=OllamaReader,
        provider="ollama",
        stop_name="options.stop",
        keys=Keys(("system", "messages", "prompt"), ("content",), _CHAT.limit_names, ("options",)),
        resending=Resending(_SAFE, "/api/{}", _CHAT.limit_names, ("stop",), ("options",)),
    ),
)
