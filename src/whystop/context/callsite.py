"""Finds the application's line that asked for a generation.

It is the nearest frame that is the application's. A task or a pool's thread may have none, so it
inherits the line that started it. Failing both, it is the nearest installed package that may be the
application.
"""

import inspect
import linecache
import sys
from enum import Enum, auto
from functools import cache
from types import CodeType, FrameType
from typing import NamedTuple
from weakref import WeakKeyDictionary
from zlib import crc32

from whystop.context import installs
from whystop.context.installs import Owner
from whystop.context.tasks import Task, current_task, running_loop

_MOST_FILES = 10_000
_MOST_CALLERS = 16


class CallSite(NamedTuple):
    """The application's line that made a call. Few are reported, so its parts are worked out on demand."""

    code: CodeType
    offset: int
    module: str
    installed: bool = False
    """True where the line is in an installed package, so that it is only a guess at the application."""

    @property
    def path(self) -> str:
        return self.code.co_filename

    @property
    def line(self) -> int:
        lines = (line for start, end, line in self.code.co_lines() if start <= self.offset < end)
        return next(lines, None) or self.code.co_firstlineno

    @property
    def name(self) -> str:
        return getattr(self.code, "co_qualname", None) or self.code.co_name

    @property
    def function(self) -> str:
        """The same name in every process, though a spawned worker runs the script as `__mp_main__`."""
        return f"{'__main__' if self.module == '__mp_main__' else self.module}.{self.name}"

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"

    @property
    def is_unnamed(self) -> bool:
        """True for a lambda or a comprehension, which is a function in some versions of Python only."""
        return self.code.co_name.startswith("<") and self.code.co_name != "<module>"


class _Edge(Enum):
    """A frame at which the search stops: those above it run the event loop or the server."""

    LOOP = auto()
    REQUEST = auto()


_EDGES = {
    "asyncio.events": _Edge.LOOP,
    "asyncio.runners": _Edge.LOOP,
    "whystop.integrations.servers.asgi": _Edge.REQUEST,
    "whystop.integrations.servers.wsgi": _Edge.REQUEST,
}
_APPLICATION, _LIBRARY, _INSTALLED = Owner.APPLICATION, Owner.LIBRARY, Owner.INSTALLED
_LOOP, _REQUEST = _Edge  # looking a member up is slow, and would be done for each frame

_kinds: dict[str, Owner | _Edge] = {}
"""The owner of each source file, by its path."""
_may_be_application = cache(installs.may_be_application)

of_tasks: "WeakKeyDictionary[Task, CallSite]" = WeakKeyDictionary()
chains_of_tasks: "WeakKeyDictionary[Task, tuple[CallSite, ...]]" = WeakKeyDictionary()

follows_callers = False
"""Walking the whole stack at each call and handover is too slow for a service, so only a run does it."""


def find(inherited: CallSite | None = None) -> CallSite | None:
    """Find the call site. `inherited` submitted this thread's job, and serves if the stack has none."""
    first = sys._getframe(1)
    frame: FrameType | None = first
    while frame is not None:
        kind = _kinds.get(frame.f_code.co_filename) or _classify(frame.f_code.co_filename, frame.f_globals)
        if kind is not _INSTALLED and kind is not _LIBRARY:
            if kind is _APPLICATION:
                return CallSite(frame.f_code, frame.f_lasti, frame.f_globals.get("__name__") or "")
            if kind is _REQUEST:
                inherited = None
                break
            if running_loop() is not None:  # or the loop is yet to be started
                task = current_task()
                inherited = (task and of_tasks.get(task)) or inherited
                break
        frame = frame.f_back
    if inherited is not None and not inherited.installed:
        return inherited
    return _in_installed_application(first, frame) or inherited


def chain(inherited: tuple[CallSite, ...] = ()) -> tuple[CallSite, ...]:
    """The application's lines that led here, nearest first, with one line for each function.

    In a task they go on with the lines that created it, and in a pool's thread with `inherited`.
    """
    frames, inherited = _application_frames(inherited)
    sites = (CallSite(each.f_code, each.f_lasti, each.f_globals.get("__name__") or "") for each in frames)
    found: dict[CodeType, CallSite] = {}
    for site in (*sites, *inherited):
        found.setdefault(site.code, site)
    return tuple(found.values())[:_MOST_CALLERS]


def checksum(sites: tuple[CallSite, ...]) -> str:
    """Give a checksum of the text on these lines."""
    written = "\n".join(linecache.getline(site.path, site.line).strip() for site in sites)
    return f"{crc32(written.encode(errors='replace')):08x}"


def files() -> dict[str, str]:
    """The path and module of each file in `chain`, which are far cheaper to find than its lines."""
    frames, inherited = _application_frames(())
    found = {each.f_code.co_filename: each.f_globals.get("__name__") or "" for each in frames}
    found |= {site.path: site.module for site in inherited}
    # The script led to every call, though it is on no stack of a task, a thread or a spawned worker.
    script = getattr(sys.modules.get("__main__"), "__dict__", {})
    path = script.get("__file__")
    if isinstance(path, str) and (_kinds.get(path) or _classify(path, script)) is _APPLICATION:
        found[path] = "__main__"
    return found


def _application_frames(inherited: tuple[CallSite, ...]) -> tuple[list[FrameType], tuple[CallSite, ...]]:
    """The application's frames on this stack, and the lines that led to the stack's task or job."""
    frames = []
    frame: FrameType | None = sys._getframe(2)
    while frame is not None:
        kind = _kinds.get(frame.f_code.co_filename) or _classify(frame.f_code.co_filename, frame.f_globals)
        if kind is _APPLICATION:
            frames.append(frame)
        elif kind is _REQUEST:
            return frames, ()
        elif kind is _LOOP and running_loop() is not None:
            return frames, ((task := current_task()) and chains_of_tasks.get(task)) or inherited
        frame = frame.f_back
    return frames, inherited


def is_applications(code: CodeType) -> bool:
    """Whether this is application code. False for a file that `find` has not classified yet."""
    return _kinds.get(code.co_filename) is _APPLICATION


def of_function(function: object) -> CallSite | None:
    """A handler's first line: the call site of a streaming response, which runs after the handler returns."""
    inner = inspect.unwrap(function) if callable(function) else None
    if not (inspect.isfunction(inner) or inspect.ismethod(inner)):
        return None
    code, names = inner.__code__, inner.__globals__  # type: ignore[union-attr]
    kind = _kinds.get(code.co_filename) or _classify(code.co_filename, names)
    if kind is _APPLICATION or (kind is _INSTALLED and _may_be_application(code.co_filename)):
        return CallSite(code, -1, inner.__module__, kind is _INSTALLED)
    return None


def _in_installed_application(frame: FrameType | None, edge: FrameType | None) -> CallSite | None:
    while frame is not None and frame is not edge:
        path = frame.f_code.co_filename
        if _kinds.get(path) is _INSTALLED and _may_be_application(path):
            return CallSite(frame.f_code, frame.f_lasti, frame.f_globals.get("__name__") or "", True)
        frame = frame.f_back
    return None


def _classify(path: str, names: dict[str, object]) -> Owner | _Edge:
    kind = _EDGES.get(str(names.get("__name__"))) or installs.owner(names)
    if len(_kinds) >= _MOST_FILES:  # each cell of a notebook is a file
        _kinds.clear()
    if not path.startswith("<") or path.startswith("<frozen "):  # anyone's code may be called `<string>`
        _kinds[path] = kind
    return kind
