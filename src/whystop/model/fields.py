"""Reads values of unknown shape: decoded JSON, or the client libraries' models of it.

Servers send wrong types and callers pass sentinels, so each takes what it expects and ignores the rest.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeGuard

Members = Mapping[str, Any]
"""The members of a JSON object. Any of them may hold any type."""

_NOTHING: Members = {}
_LARGEST_COUNT = 2**53
_LARGEST_NUMBER = 2**63

MISSING = object()
"""What `at` gives for a member that is absent, which is not the same as null."""


def fields(value: object) -> Members:
    """The members of a JSON object or a pydantic model, undeclared ones too. Do not change the result."""
    if isinstance(value, dict):
        return value
    members = getattr(value, "__dict__", _NOTHING)
    undeclared = getattr(value, "__pydantic_extra__", None) if members else None
    return {**members, **undeclared} if undeclared and type(undeclared) is dict else members


def declared(value: object) -> Members:
    """A cheaper `fields`, for members that the library's model is known to declare."""
    return value if isinstance(value, dict) else getattr(value, "__dict__", _NOTHING)


def at(members: Members, path: tuple[str, ...]) -> object:
    for name in path[:-1]:
        members = fields(members.get(name))
    return members.get(path[-1], MISSING)


def items(value: object) -> Sequence[object]:
    """A list's items. Other iterables are left unread, as they may be the caller's own iterator."""
    return value if isinstance(value, (list, tuple)) else ()


def count(value: object) -> int | None:
    """Read a count of tokens. Cohere, and Bedrock behind a guardrail, write theirs as 28.0."""
    if type(value) is int:
        return value if 0 <= value < _LARGEST_COUNT else None
    return count(int(value)) if type(value) is float and value.is_integer() else None


def is_number(value: object) -> TypeGuard[float]:
    """Whether this is a number that telemetry can carry."""
    return isinstance(value, (int, float)) and type(value) is not bool and abs(value) < _LARGEST_NUMBER


def word(value: object) -> str | None:
    """A short identifier, such as a model's name or a finish reason."""
    return value[:256] if isinstance(value, str) and value else None
