"""asyncio's cancellers. Each is wrapped where it acts, so a timeout that does not fire is never seen."""

import sys
from contextlib import closing
from enum import Enum
from operator import methodcaller
from types import ModuleType
from typing import Protocol

from whystop.context import marks
from whystop.context.sources import is_cancellation, source_of
from whystop.context.tasks import EventLoop, Task, current_task
from whystop.integrations.integration import Integration, Patch, PrivateState, before
from whystop.model.vocabulary import Source
from whystop.process import faults
from whystop.runtime import calls, open_streams
from whystop.runtime.open_streams import cancelling


class _Timeout(Protocol):
    _task: Task
    _state: Enum


class _TaskGroup(Protocol):
    _errors: list[BaseException]
    _tasks: set[Task]
    _exiting: bool
    _parent_task: Task


def source_in_group(failure: BaseException | None) -> str | None:
    """Why a task group cancels its tasks, given what came out of one of them or of its own block."""
    if failure is None:
        return None
    return Source.SIBLING_FAILED.value if isinstance(failure, Exception) else source_of(failure)


def _timeout_fires(timeout: _Timeout) -> None:
    in_force = marks.while_true(timeout, _is_expiring)
    cancelling(timeout._task, Source.DEADLINE.value, in_force, whole=False)


def _is_expiring(timeout: _Timeout) -> bool:
    return timeout._state.name == "EXPIRING"


def _wait_for_cancels(_: None, future: Task, *args: object, **kwargs: object) -> None:
    # `wait_for` also comes here to pass on a cancellation that it has caught.
    error, trace = sys.exc_info()[1:]
    if error is not None and trace and is_cancellation(error) and trace.tb_frame.f_code.co_name == "wait_for":
        cancelling(future, source_of(error))
    else:
        cancelling(future, Source.DEADLINE.value)


def _group_aborts(group: _TaskGroup) -> None:
    source = source_in_group(group._errors[0] if group._errors else sys.exc_info()[1])
    if source is not None:
        for task in tuple(group._tasks):
            cancelling(task, source)
        if not group._exiting:
            in_force = marks.while_true(group, lambda group: not group._exiting)
            cancelling(group._parent_task, source, in_force, whole=False)


def _interrupted(runner: object, *args: object, main_task: Task) -> None:
    _shutting_down(main_task)
    if main_task is current_task():  # in mid-step, so the cancellation goes to what the task awaits next
        # A task that is ready to run gets the cancellation before the callback below.
        for task in sys.modules["asyncio"].all_tasks(main_task.get_loop()):
            marks.mark(task, Source.SHUTDOWN.value, marks.while_true(main_task, methodcaller("cancelling")))
        main_task.get_loop().call_soon_threadsafe(_shutting_down, main_task)


def _shutting_down(task: Task) -> None:
    try:
        cancelling(task, Source.SHUTDOWN.value)
    except Exception:
        faults.report("cancellation")


def _loop_is_torn_down(_: None, loop: EventLoop) -> None:
    if calls.unsettled:
        for task in sys.modules["asyncio"].all_tasks(loop):
            marks.mark(task, Source.SHUTDOWN.value, lambda: True)
        for stream in open_streams.all_open():
            if stream.loop is not None and stream.loop() is loop:
                stream.loop_ends()


def _sample_gathering(asyncio: ModuleType) -> object:
    with closing(asyncio.new_event_loop()) as loop:
        return asyncio.gather(loop.create_future())


_DEADLINES = "the source `deadline`"
_GROUPS = "the source `sibling_failed`"
_SHUTDOWN = "the source `shutdown` for tasks"
_on_teardown = before(_loop_is_torn_down)
_PATCHES = [
    Patch("asyncio.tasks", "_cancel_and_wait", before(_wait_for_cancels), _DEADLINES),
    Patch("asyncio.runners", "_cancel_all_tasks", _on_teardown, _SHUTDOWN),
    # Each has a copy of asyncio's runner, for the versions of Python that it needs one on.
    Patch("uvloop", "_cancel_all_tasks", _on_teardown, optional=True),
    Patch("uvicorn._compat", "_cancel_all_tasks", _on_teardown, optional=True),
]
_STATE = [
    PrivateState(lambda asyncio: asyncio.Task, ("_fut_waiter",), "sources through a task that is awaited"),
    PrivateState(_sample_gathering, ("_children",), "sources through `gather`"),
]
if sys.version_info >= (3, 11):
    _PATCHES += [
        Patch("asyncio.timeouts", "Timeout._on_timeout", before(_timeout_fires), _DEADLINES),
        Patch("asyncio.taskgroups", "TaskGroup._abort", before(_group_aborts), _GROUPS),
        Patch("asyncio.runners", "Runner._on_sigint", before(_interrupted), _SHUTDOWN),
    ]
    _STATE += [
        PrivateState(lambda asyncio: asyncio.Timeout(None), tuple(_Timeout.__annotations__), _DEADLINES),
        PrivateState(lambda asyncio: asyncio.timeouts._State, ("EXPIRING",), _DEADLINES),
        PrivateState(lambda asyncio: asyncio.TaskGroup(), tuple(_TaskGroup.__annotations__), _GROUPS),
    ]
INTEGRATIONS = (Integration("asyncio", "asyncio", tuple(_PATCHES), private_state=tuple(_STATE)),)
