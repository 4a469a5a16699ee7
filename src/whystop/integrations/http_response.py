"""What we read of a response of httpx or httpx2, neither of which is imported."""

from collections.abc import Mapping
from typing import Any, Protocol


class HttpResponse(Protocol):
    stream: Any
    """The one source of every way to read the body, sync or async."""
    headers: Mapping[str, str]
    content: bytes


def content_of(response: HttpResponse) -> bytes | None:
    """The body, if the library has read it already."""
    try:
        content = response.content
    except RuntimeError:  # `ResponseNotRead`
        return None
    return content if isinstance(content, bytes) else None
