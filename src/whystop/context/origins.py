"""Works out the feature that a generation belongs to: the innermost agent, node, task, request or test.

Inspect, LangGraph, pydantic-ai and Celery can be asked what they are running, and are never imported. For
the other frameworks, an integration enters a `Feature`. A feature remembers what those answered when it was
entered. If they answer differently later, one of them has started inside it, and is the innermost.
"""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache

from whystop.context import inbound
from whystop.context.callsite import CallSite
from whystop.model.features import EVAL_PREFIX, EvalSample
from whystop.process import faults

_LONGEST = 200
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "QUERY", "WEBSOCKET"})
_UNNAMED_SCOPES = re.compile(r"(\.<locals>)?\.<(lambda|genexpr|listcomp|setcomp|dictcomp)>")
_TEST = re.compile(r"(.*?::[^[]*?)(\[.*)? \(\w+\)", re.S)


@dataclass(slots=True)
class Feature:
    name: str
    inside: str | None = None
    """The framework's feature or route that was current on entry.

    If that changes, the new one is nested inside.
    """
    outer: "Feature | None" = None
    owner: object = None
    """The object passed to `enter`, which `leave` must be given too."""
    samples: tuple[EvalSample, ...] = ()
    """The rows of an evaluation's batch, in the order of their prompts."""
    ended: bool = False
    """Set on leaving. Tasks started inside keep a copy of the context, and must stop using this name."""
    samples_taken: int = 0


current: ContextVar[Feature | None] = ContextVar("whystop.feature", default=None)


def name(feature: Feature | None, request: inbound.Inbound | None, site: CallSite | None) -> str | None:
    found = feature.name if feature is not None and not feature.ended else _route_of(request)
    if found := found or _test():
        return _exportable(found)
    return site and _function(site.function)


def enter(name: str, owner: object, samples: tuple[EvalSample, ...] = ()) -> None:
    current.set(Feature(name, _asked() or _route_of(inbound.current.get()), _running(), owner, samples))


def leave(owner: object) -> None:
    """End the feature that `owner` entered, if it is still current in this context."""
    feature = current.get()
    while feature is not None and feature.owner is not owner:
        feature = feature.outer
    if feature is not None:
        feature.ended, feature.owner = True, None
        current.set(feature.outer)


@contextmanager
def inside(name: str | None, samples: tuple[EvalSample, ...] = ()) -> Iterator[None]:
    owner = object()
    try:
        if name is not None:
            enter(name, owner, samples)
    except Exception:
        faults.report("origin")
    try:
        yield
    finally:
        leave(owner)


def of_next_sample() -> AbstractContextManager[None]:
    """Enter the next sample's task, for an engine that makes a call of each prompt of a batch."""
    feature = _running()
    if feature is None or feature.samples_taken >= len(feature.samples):
        return inside(None)
    sample = feature.samples[feature.samples_taken]
    feature.samples_taken += 1
    return inside(sample.origin, (sample,))


def of_route(method: object, template: str) -> str:
    """Name a route's origin. An unknown method becomes `HTTP`, since a caller can send any word."""
    return f"{method if method in _METHODS else 'HTTP'} {template}"


def innermost() -> Feature | None:
    """Give the innermost running feature, or None where there is none inside the current request."""
    asked, entered = _asked(), _running()
    if entered is not None and (asked or _route_of(inbound.current.get())) in (None, entered.inside):
        return entered
    if asked is None:
        return None
    sample = _inspect_sample() if asked.startswith(EVAL_PREFIX) else None
    return Feature(asked, samples=(sample,) if sample else ())


def _running() -> Feature | None:
    feature = current.get()
    while feature is not None and feature.ended:
        feature = feature.outer
    return feature


def _route_of(request: inbound.Inbound | None) -> str | None:
    return None if request is None else request.origin()


def _asked() -> str | None:
    modules = sys.modules
    if "inspect_ai" in modules and (sample := _inspect_sample()):
        return sample.origin
    node = _graph_node() if "langgraph.config" in modules else None
    if (pydantic_ai := modules.get("pydantic_ai._run_context")) is not None:
        run = getattr(pydantic_ai, "get_current_run_context", lambda: None)()
        name = getattr(getattr(run, "agent", None), "name", None)
        # A graph can run inside an agent only from one of its tools.
        if name and not (node and getattr(run, "tool_name", None)):
            return f"agent {name}"
    return node or (_celery_task() if "celery.app.task" in modules else None)


def _graph_node() -> str | None:
    try:
        metadata = sys.modules["langgraph.config"].get_config().get("metadata") or {}
    except (RuntimeError, AttributeError):  # outside any runnable, or still being imported
        return None
    node, agent = metadata.get("langgraph_node"), metadata.get("lc_agent_name")
    # Every agent from LangChain's `create_agent` calls its node `model`.
    return f"agent {agent}" if agent and node == "model" else node and f"node {node}"


def _inspect_sample() -> EvalSample | None:
    active = getattr(sys.modules.get("inspect_ai.log._samples"), "sample_active", lambda: None)()
    if active is None:
        return None
    role = " grader" if getattr(active, "_solve_ended", False) else ""
    return EvalSample(f"{EVAL_PREFIX}{active.task}{role}", str(active.sample.id))


def _celery_task() -> str | None:
    name = getattr(getattr(sys.modules.get("celery"), "current_task", None), "name", None)
    return name and f"task {name}"


def _test() -> str | None:
    """The environment variable is not enough, since a test's subprocesses inherit it."""
    running = os.environ.get("PYTEST_CURRENT_TEST") if "pytest" in sys.modules else None
    return running and _test_name(running)


@lru_cache(maxsize=1)
def _test_name(running: str) -> str | None:
    """Give the running test's name without its parameters, which are often prompts."""
    match = _TEST.fullmatch(running)
    return match and f"test {match[1]}"


@lru_cache(maxsize=1024)
def _function(name: str) -> str:
    """Name a function's origin."""
    # A comprehension is a function in some versions of Python only, so it counts as the one around it.
    return _exportable(_UNNAMED_SCOPES.sub("", name))


@lru_cache(maxsize=1024)
def _exportable(name: str) -> str:
    return name[:_LONGEST].encode(errors="replace").decode()
