"""asyncio's cancellers. Each is wrapped where it acts, so a timeout that does not fire is never seen."""

import sys
from typing import Any

from whystop.integrations.cancellation import marks, open_streams
from whystop.integrations.cancellation.open_streams import cancelling
from whystop.integrations.cancellation.sources import is_cancellation, source_of
from whystop.integrations.patcher import Patch, before
from whystop.model.vocabulary import Source
from whystop.runtime import observe


def source_in_group(failure: BaseException | None) -> str | None:
    """Why a task group cancels its tasks, given what came out of one of them or of its own block."""
    if failure is None:
        return None
    return Source.SIBLING_FAILED.value if isinstance(failure, Exception) else source_of(failure)


def _timeout_fires(timeout: Any) -> None:
    in_force = marks.while_true(timeout, _is_expiring)
    cancelling(timeout._task, Source.DEADLINE.value, in_force, whole=False)


def _is_expiring(timeout: Any) -> bool:
    return bool(timeout._state.name == "EXPIRING")


def _wait_for_cancels(_: None, future: Any, *args: Any, **kwargs: Any) -> None:
    # `wait_for` also comes here to pass on a cancellation that it has caught.
    error, trace = sys.exc_info()[1:]
    if error is not None and trace and is_cancellation(error) and trace.tb_frame.f_code.co_name == "wait_for":
        cancelling(future, source_of(error))
    else:
        cancelling(future, Source.DEADLINE.value)


def _group_aborts(group: Any) -> None:
    source = source_in_group(group._errors[0] if group._errors else sys.exc_info()[1])
    if source is not None:
        for task in tuple(group._tasks):
            cancelling(task, source)
        if not group._exiting:
            in_force = marks.while_true(group, lambda group: not group._exiting)
            cancelling(group._parent_task, source, in_force, whole=False)


def _interrupted(runner: Any, *args: Any, main_task: Any) -> None:
    cancelling(main_task, Source.SHUTDOWN.value)


def _loop_is_torn_down(_: None, loop: Any) -> None:
    if observe.unsettled:
        for task in sys.modules["asyncio"].all_tasks(loop):
            marks.mark(task, Source.SHUTDOWN.value, lambda: True)
        for stream in tuple(open_streams.streams):
            if stream.loop is not None and stream.loop() is loop:
                stream.loop_ends()


PATCHES = tuple(
    Patch(module, name, before(note), optional=True)
    for module, name, note in (
        ("asyncio.timeouts", "Timeout._on_timeout", _timeout_fires),
        ("asyncio.tasks", "_cancel_and_wait", _wait_for_cancels),
        ("asyncio.taskgroups", "TaskGroup._abort", _group_aborts),
        ("asyncio.runners", "Runner._on_sigint", _interrupted),
        ("asyncio.runners", "_cancel_all_tasks", _loop_is_torn_down),
        ("uvloop", "_cancel_all_tasks", _loop_is_torn_down),
        ("uvicorn._compat", "_cancel_all_tasks", _loop_is_torn_down),
    )
)
