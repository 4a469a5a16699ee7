"""What `request` can return in the openai and anthropic clients, told apart without importing them."""

from enum import Enum, auto
from functools import lru_cache
from typing import Any

from whystop.integrations.http_response import HttpResponse


class Shape(Enum):
    PARSED = auto()
    STREAM = auto()
    WRAPPED = auto()
    """The result of `with_raw_response` or `with_streaming_response`."""
    HTTP = auto()
    """The result of `client.post(..., cast_to=httpx.Response)`."""


_MARKS = {"__stream__": Shape.STREAM, "http_request": Shape.WRAPPED, "iter_raw": Shape.HTTP}


def shape_of(result: object) -> Shape:
    # Not `type`: another instrumentation may have put a proxy around it.
    kind: type = result.__class__
    return _shape_of_class(kind)


@lru_cache(maxsize=256)
def _shape_of_class(kind: type) -> Shape:
    # By class, and cached: looking for a missing attribute on a pydantic model is slow.
    return next((shape for mark, shape in _MARKS.items() if hasattr(kind, mark)), Shape.PARSED)


def http_response(result: Any, shape: Shape) -> HttpResponse:
    wrapped = result.http_response if shape is Shape.WRAPPED else result
    response: HttpResponse = result.response if shape is Shape.STREAM else wrapped
    return response
