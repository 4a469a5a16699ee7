"""Works out the feature that a generation belongs to: the innermost agent, node, task, request or test.

Where a framework has a way to ask what it is running, it is asked, and never imported. The others
are entered by an integration. Each entry notes the answer at that time, so another answer is further in.
"""

import os
import re
import sys
import threading
from contextvars import ContextVar
from functools import lru_cache
from typing import NamedTuple

from whystop.context import inbound
from whystop.context.callsite import CallSite

_LONGEST = 200
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "QUERY", "WEBSOCKET"})
_UNNAMED_SCOPES = re.compile(r"(\.<locals>)?\.<(lambda|genexpr|listcomp|setcomp|dictcomp)>")
_TEST = re.compile(r"(.*?::[^[]*?)(\[.*)? \(\w+\)", re.S)


class Feature(NamedTuple):
    name: str
    inside: str | None
    """What the frameworks that are asked were running when it was entered."""
    outer: "Feature | None"
    owner: object
    """Whoever entered it, and is to leave it."""


current: ContextVar[Feature | None] = ContextVar("whystop.feature", default=None)
of_threads: dict[int, str] = {}
"""Lent to a pool's thread for one job. Not in its context, which the job may swap for a copy of another."""


def find(site: CallSite | None) -> str | None:
    if name := innermost() or _test():
        return _exportable(name)
    return site and _function(site.module, site.name)


def enter(name: str, owner: object) -> None:
    current.set(Feature(name, _asked(), current.get(), owner))


def begin(name: str) -> None:
    """For a context that holds this feature alone, and ends with it."""
    current.set(Feature(name, _asked(), None, None))


def leave(owner: object) -> None:
    """It does nothing in a context where `owner` has not entered, or has left already."""
    feature = current.get()
    while feature is not None and feature.owner is not owner:
        feature = feature.outer
    if feature is not None:
        current.set(feature.outer)


def of_route(method: object, template: str) -> str:
    """A caller can send any word as its method."""
    return f"{method if method in _METHODS else 'HTTP'} {template}"


def innermost() -> str | None:
    asked, entered = _asked(), current.get()
    if entered is not None and asked in (None, entered.inside):
        return entered.name
    return asked or (of_threads.get(threading.get_ident()) if of_threads else None)


def _asked() -> str | None:
    modules = sys.modules
    node = _graph_node() if "langgraph.config" in modules else None
    if (pydantic_ai := modules.get("pydantic_ai._run_context")) is not None:
        run = getattr(pydantic_ai, "get_current_run_context", lambda: None)()
        name = getattr(getattr(run, "agent", None), "name", None)
        # Of an agent, only a tool can run a graph.
        if name and not (node and getattr(run, "tool_name", None)):
            return f"agent {name}"
    if node:
        return node
    if "celery.app.task" in modules and (name := _celery_task()):
        return name
    request = inbound.current.get()
    return None if request is None else request.origin()


def _graph_node() -> str | None:
    try:
        metadata = sys.modules["langgraph.config"].get_config().get("metadata") or {}
    except (RuntimeError, AttributeError):  # outside any runnable, or still being imported
        return None
    node, agent = metadata.get("langgraph_node"), metadata.get("lc_agent_name")
    # Every agent from LangChain's `create_agent` calls its node `model`.
    return f"agent {agent}" if agent and node == "model" else node and f"node {node}"


def _celery_task() -> str | None:
    name = getattr(getattr(sys.modules.get("celery"), "current_task", None), "name", None)
    return name and f"task {name}"


def _test() -> str | None:
    """The variable alone would also name the programs that a test starts."""
    running = os.environ.get("PYTEST_CURRENT_TEST") if "pytest" in sys.modules else None
    return running and _test_name(running)


@lru_cache(maxsize=1)
def _test_name(running: str) -> str | None:
    """Without its parameters, which are often prompts."""
    match = _TEST.fullmatch(running)
    return match and f"test {match[1]}"


@lru_cache(maxsize=1024)
def _function(module: str, name: str) -> str:
    """A comprehension is a function in some versions of Python only, so it counts as the one around it."""
    return _exportable(_UNNAMED_SCOPES.sub("", f"{module}.{name}"))


@lru_cache(maxsize=1024)
def _exportable(name: str) -> str:
    return name[:_LONGEST].encode(errors="replace").decode()
