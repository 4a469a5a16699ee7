"""Endpoints of SageMaker and Vertex AI that pass a body on to a model's server, in OpenAI's formats."""

import re

from whystop.formats import chat
from whystop.formats.format import Fit, Format
from whystop.formats.requests import Server
from whystop.model import Request
from whystop.model.fields import Members

_CHAT, _COMPLETIONS = chat.FORMATS
_SAGEMAKER = r"/endpoints/[^/]+/invocations(?:-response-stream)?"
_VERTEX = r"/(?:endpoints|publishers/(?!anthropic/)[^/]+/models)/[^/]+:(?:rawPredict|streamRawPredict)"


def _is_request(body: Members) -> bool:
    """True if this body asks for text. A prompt alone may ask for an image."""
    return _CHAT.is_request(body) or (_COMPLETIONS.is_request(body) and "max_tokens" in body)


def _read_request(body: Members, server: Server, path: str) -> Request:
    endpoint = re.search(r"([^/]+)(?:/invocations|:\w+$)", path)
    settings = {**body, "model": body.get("model") or (endpoint and endpoint[1])}
    server = server._replace(provider="aws.sagemaker" if "/invocations" in path else "gcp.vertex_ai")
    request = (_CHAT if "messages" in body else _COMPLETIONS).read_request(settings, server, "")
    return request._replace(stream=True) if path.endswith("-stream") else request


FORMATS = (
    Format(
        name="hosted",
        path=f"{_SAGEMAKER}|{_VERTEX}",
        is_request=_is_request,
        # With no path, it is OpenAI's format itself.
        fit=lambda body: Fit.NONE,
        is_reply=lambda body: False,
        read_request=_read_request,
        reader=chat.ChatReader,
        telltales=(b'"messages"', b'"prompt"'),
    ),
)
