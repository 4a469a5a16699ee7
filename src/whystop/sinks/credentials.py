"""Leaves out of a kept request whatever could be a credential.

The fields that a format lists are kept as they are, with their prompts, schemas and tool results. Of any
other field only numbers and plain words are kept, and only under a name that promises no secret. The names of
what was left out are kept.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote, urlsplit, urlunsplit

from whystop.formats.resending import Shape, unlisted
from whystop.scan.patterns import Lazy

_SECRET_NAME = Lazy(
    r"(?i)key|secret|passw|passphrase|pwd|token(?!s)|auth|credential|header|cookie|sig|connection|session|bearer"
)
_PLAIN_PIECE = Lazy(r"[A-Z]?[a-z]{1,15}|[A-Z]{1,5}|\d{1,8}|[a-z]{0,4}\d{1,3}[a-z]?|[^\x00-\x7f]+")
_STORED_ID = Lazy(r"(?:resp|conv|pmpt|msg|rs|vs|thread|container|file)[_-]\w+|cachedContents/\w+")
"""The id of something that the server stores, which is useless without the key."""
_KEY_IN_PATH = Lazy(r"\A(?:sk-|AIza)|(?=[^\W_]*[a-z])(?=[^\W_]*[A-Z])(?=[^\W_]*\d)[^\W_]{20}")
"""The ids of accounts and projects, which a replay needs, are written in one case."""
_NOT_A_MODEL = Lazy(r"(?<=/)(?<!/model/)(?<!/models/)(?<!/deployments/)[^/]+")
HIDDEN = "*"
"""Stands for a part of a path that was not kept."""
_MEANINGFUL_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta")


def remove_from_body(body: dict[str, object], safe: Mapping[str, Shape]) -> list[str]:
    """Changes `body`, and returns the names of what it has removed."""
    removed: list[str] = []
    for name, holder, key in list(unlisted(body, safe)):
        removed += _remove(holder, key, name)
    # The user's own, but gateways take keys in it.
    if isinstance(labels := body.get("metadata"), dict) and "metadata" in safe:
        for key in [key for key in labels if re.search(r"(?i)api.?key|secret|passw|token(?!s)|auth", key)]:
            del labels[key]
            removed.append(f"metadata.{key}")
    return list(dict.fromkeys(removed))


def _remove(holder: Any, key: str | int, name: str) -> Iterator[str]:
    value = holder[key]
    is_secret = isinstance(key, str) and not isinstance(value, bool) and _SECRET_NAME.re.search(key)
    if value is not None and (is_secret or (isinstance(value, str) and not _is_plain(value))):
        holder[key] = None
        yield name
    elif isinstance(value, (dict, list)):
        for inner in list(value) if isinstance(value, dict) else range(len(value)):
            yield from _remove(value, inner, f"{name}.{inner}" if isinstance(inner, str) else name)


def _is_plain(text: str) -> bool:
    if re.search(r"(?i)\A(?:sk-|bearer |basic )|://\S*[@?]", text):
        return False
    pieces = re.findall(r"[^\W_]+", text)
    return bool(_STORED_ID.re.fullmatch(text)) or all(map(_PLAIN_PIECE.re.fullmatch, pieces))


def address(url: str) -> str:
    """Give an address without its user and password, and without any part that could be a key."""
    parts = urlsplit(url)
    pairs = [(pair, *map(unquote, pair.partition("=")[::2])) for pair in parts.query.split("&") if pair]
    query = (pair for pair, name, value in pairs if not _SECRET_NAME.re.search(name) and _is_plain(value))
    path = _NOT_A_MODEL.re.sub(lambda at: HIDDEN if _KEY_IN_PATH.re.search(at[0]) else at[0], parts.path)
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], path, "&".join(query), ""))


def meaningful(headers: Mapping[str, object]) -> dict[str, str]:
    """The few headers that change what a request means. botocore holds its values as bytes."""
    return {
        str(name).lower(): value.decode("latin-1") if isinstance(value, bytes) else str(value)
        for name, value in headers.items()
        if str(name).lower() in _MEANINGFUL_HEADERS
    }
