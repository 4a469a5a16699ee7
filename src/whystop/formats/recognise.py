"""Tells the format of a reply that comes with no URL: one that was saved, or a stream handed to a guard."""

from whystop.model.fields import fields
from whystop.model.vocabulary import Api


def api_of_reply(chunk: object) -> Api | None:
    """From a whole reply or any one chunk. Legacy completions are read as chat is."""
    body = fields(chunk)
    kind = body.get("type")
    kind = kind if isinstance(kind, str) else ""
    if "choices" in body or "value" in body:
        return Api.CHAT
    if kind.startswith("response.") or body.get("object") == "response" or "output" in body:
        return Api.RESPONSES
    if kind.startswith(("message", "content_block")) or "stop_reason" in body:
        return Api.MESSAGES
    return None
