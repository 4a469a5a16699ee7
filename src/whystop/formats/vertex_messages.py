"""Anthropic's Messages API as Vertex AI serves it, with the model in the path."""

from whystop.formats import messages
from whystop.formats.format import Fit
from whystop.formats.requests import Server
from whystop.model import Request
from whystop.model.fields import Members, items


def _read_request(body: Members, server: Server, path: str) -> Request:
    model = path.rpartition("/")[2].rpartition(":")[0]
    return _MESSAGES.read_request({**body, "model": model}, server, path)


(_MESSAGES,) = messages.FORMATS
FORMATS = (
    _MESSAGES._replace(
        name="vertex_messages",
        path="/publishers/anthropic/models/(?!count-tokens)[^/]+:(?:rawPredict|streamRawPredict)",
        is_request=lambda body: bool(items(body.get("messages"))),
        # With no path, it is Messages itself.
        fit=lambda body: Fit.NONE,
        is_reply=lambda body: False,
        read_request=_read_request,
        provider="gcp.vertex_ai",
        resending=messages.RESENDING._replace(path=""),
    ),
)
