"""anyio's cancel scopes and task groups, on asyncio."""

import sys
from collections.abc import Iterator
from types import CodeType, FrameType, ModuleType, SimpleNamespace
from typing import Protocol

from whystop.context import marks
from whystop.context.sources import is_cancellation, source_of
from whystop.context.tasks import Task, current_task
from whystop.integrations.cancellation.asyncio_tasks import source_in_group
from whystop.integrations.integration import Integration, Patch, PrivateState, before
from whystop.model.vocabulary import Source
from whystop.runtime.open_streams import cancelling

_BACKEND = "anyio._backends._asyncio"


class _CancelScope(Protocol):
    cancel_called: bool
    shield: bool
    _active: bool
    _host_task: Task | None
    _tasks: set[Task]
    _parent_scope: "_CancelScope | None"
    _child_scopes: set["_CancelScope"]


def in_cancelled_scope(task: Task) -> bool:
    states = getattr(sys.modules.get(_BACKEND), "_task_states", {})
    scope = getattr(states.get(task), "cancel_scope", None)
    while scope is not None and not scope.cancel_called:
        scope = getattr(scope, "_parent_scope", None)
    return scope is not None


def _scope_cancels(scope: _CancelScope, *args: object, **kwargs: object) -> None:
    if scope.cancel_called or scope._host_task is None:
        return
    source = _why()
    if source is None:
        return
    in_force = marks.while_true(scope, lambda scope: scope._active)
    running = current_task()
    for task, barrier in _tasks_within(scope):
        if barrier is not None:  # anyio cancels and shields scopes of its own whenever it connects
            marks.mark(task, source, in_force, held_off=marks.while_true(barrier, _is_barrier))
        elif task is not scope._host_task:
            cancelling(task, source, in_force)
        elif running is None:  # a timer or a callback, in the context of the scope
            cancelling(task, source, in_force, whole=False)
        else:
            marks.mark(task, source, in_force)


def _why() -> str | None:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_globals.get("__name__", "").startswith(("whystop.", "wrapt")):
        frame = frame.f_back
    if frame is not None and frame.f_globals.get("__name__") == _BACKEND:
        if frame.f_code.co_name == "_timeout":
            return Source.DEADLINE.value
        if frame.f_code.co_name == "task_done":
            failure = frame.f_locals.get("exc")
            return None if is_cancellation(failure) else source_in_group(failure)
        if frame.f_code.co_name == "__aexit__":
            return source_in_group(sys.exc_info()[1])
    error = sys.exc_info()[1]
    return source_of(error) if error is not None and is_cancellation(error) else None


def _tasks_within(
    scope: _CancelScope, barrier: _CancelScope | None = None
) -> Iterator[tuple[Task, _CancelScope | None]]:
    """Each task under `scope`, with the outermost inner scope that holds this cancellation off, if any."""
    yield from ((task, barrier) for task in scope._tasks)
    for inner in scope._child_scopes:
        yield from _tasks_within(inner, barrier or (inner if _is_barrier(inner) else None))


def _is_barrier(scope: _CancelScope) -> bool:
    return bool(scope._active and (scope.shield or scope.cancel_called))


def _sample_callback(_: ModuleType) -> object:
    """Show the locals of the callback with which a task group learns that a task has ended."""
    inner = sys.modules[_BACKEND].TaskGroup._spawn.__code__.co_consts
    (callback,) = (code for code in inner if isinstance(code, CodeType) and code.co_name == "task_done")
    return SimpleNamespace(**dict.fromkeys(callback.co_varnames))


_SOURCES = "the sources `deadline` and `sibling_failed` in anyio's scopes"
INTEGRATIONS = (
    Integration(
        "anyio",
        "anyio",
        (Patch(_BACKEND, "CancelScope.cancel", before(_scope_cancels), _SOURCES),),
        private_state=(
            PrivateState(lambda _: sys.modules[_BACKEND], ("_task_states",), _SOURCES),
            PrivateState(lambda _: sys.modules[_BACKEND].TaskState, ("cancel_scope",), _SOURCES),
            PrivateState(_sample_callback, ("exc",), _SOURCES),
            PrivateState(
                lambda _: sys.modules[_BACKEND].CancelScope(),
                (*_CancelScope.__annotations__, "_timeout"),
                _SOURCES,
            ),
        ),
    ),
)
