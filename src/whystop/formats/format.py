"""What a wire format declares. A module of this package that has `FORMATS` is found by itself."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from whystop.formats.reader import Reader
from whystop.formats.requests import Server
from whystop.formats.resending import Resending
from whystop.model import Request
from whystop.model.fields import Members


class Fit(IntEnum):
    """How well a request's body fits a format, where no path says which it is for."""

    NONE = 0
    POSSIBLE = 1
    LIKELY = 2
    CERTAIN = 3


class Keys(NamedTuple):
    """The members of a request that `check` and `explain` search, or hold to a type."""

    prompts: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()
    """The members that lead from a message to its text."""
    limits: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    """Objects that hold the limit and the stops."""


class Format(NamedTuple):
    name: str
    path: str
    """A regular expression for the end of a request's path."""
    is_request: Callable[[Members], bool]
    """Whether a body that is posted to that path asks for a generation."""
    fit: Callable[[Members], Fit]
    is_reply: Callable[[Members], bool]
    """Whether a whole reply, or any one chunk, is in this format."""
    read_request: Callable[[Members, Server, str], Request]
    """Reads the settings from the body, the server and the path, which is empty where it is not known."""
    reader: type[Reader]
    provider: str = "openai"
    """Whose format it is. The name stands where neither the host nor the client names another."""
    usage_is_opt_in: bool = False
    """Its streams bring no counts unless `stream_options` asks, so whystop will have to estimate them."""
    stop_name: str = "stop"
    """Where its requests keep their stops, for messages. A dot leads into an object."""
    keys: Keys = Keys()
    telltales: tuple[bytes, ...] = ()
    """Where its path mostly serves other models: a body that holds none of these is not worth parsing."""
    resending: Resending | None = None
    """None for a format that replay does not speak."""
