"""The wire formats. Plain and streamed replies share one reader, and none imports a client library."""

import pkgutil
import re
from collections.abc import Iterable
from functools import cache
from importlib import import_module

from whystop.formats.errors import read_error
from whystop.formats.format import Fit, Format
from whystop.formats.reader import Reader
from whystop.formats.requests import Server
from whystop.model.fields import Members, declared, fields

__all__ = ["Fit", "Format", "Reader", "Server", "at_path", "known", "of_reply", "read_error", "register"]

_MOST_PATHS = 256
_of_paths: dict[str, Format] = {}
"""A cache of the paths that have a format. Other paths hold ids, and would fill it."""


@cache
def known() -> dict[str, Format]:
    """Give every format, by name."""
    modules = (import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__))
    return {each.name: each for module in modules for each in getattr(module, "FORMATS", ())}


def register(added: Format) -> None:
    """Add a format that lives outside this package."""
    known()[added.name] = added
    _forget_paths()


def unregister(name: str) -> None:
    del known()[name]
    _forget_paths()


def _forget_paths() -> None:
    _any_path.cache_clear()
    _of_paths.clear()


def at_path(path: str) -> Format | None:
    """The format that is posted to this path, which has no query. Every POST of a process is asked about."""
    found = _of_paths.get(path)
    if found is None and _any_path().search(path):
        if len(_of_paths) >= _MOST_PATHS:
            _of_paths.clear()
        found = next(each for each in known().values() if re.search(rf"(?:{each.path})\Z", path))
        _of_paths[path] = found
    return found


@cache
def _any_path() -> re.Pattern[str]:
    return re.compile(rf"(?:{'|'.join(each.path for each in known().values())})\Z")


def of_request(body: Members, among: Iterable[Format] | None = None) -> Format | None:
    """The format that a body with no path fits best."""
    return max(known().values() if among is None else among, key=lambda each: each.fit(body), default=None)


def unwrapped(event: object) -> object:
    """The chunk, where a client hands it over inside an event of its own: Mistral's, and openai's helper."""
    members = declared(event)
    if members.get("type") == "chunk":
        return members.get("chunk", event)
    return members["data"] if len(members) == 1 and "data" in members else event


def of_reply(chunk: object, request: Members | None = None) -> Format | None:
    """The format of a whole reply or one chunk. The request decides between formats that reply alike."""
    body = fields(chunk)
    return of_request(request or {}, [each for each in known().values() if each.is_reply(body)])
