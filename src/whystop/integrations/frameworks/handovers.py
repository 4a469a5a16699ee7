"""Work that is handed to a task or to a pool's thread has none of the application's frames above it.

So the line that handed it over is noted. A pool's job also gets all else that surrounds it.
"""

import sys
from collections.abc import Callable

from whystop.context import callsite, surroundings
from whystop.integrations import patcher
from whystop.integrations.integration import Args, Integration, Kwargs, Original, Patch
from whystop.process import faults
from whystop.runtime import core


def _may_generate() -> bool:
    runtime = core.active
    return runtime is not None and runtime.may_generate


def _create_task(wrapped: Original, loop: object, args: Args, kwargs: Kwargs) -> object:
    task = wrapped(*args, **kwargs)
    try:
        # In debug mode a task remembers where it was created. asyncio drops its own frames there too.
        created_at = getattr(task, "_source_traceback", None)
        while created_at and created_at[-1].filename in (__file__, patcher.__file__):
            del created_at[-1]
        code = getattr(args[0], "cr_code", None) if args else None
        has_own_frame = code is not None and callsite.is_applications(code)
        if not has_own_frame and _may_generate() and (site := callsite.find()) is not None:
            callsite.of_tasks[task] = site
        if callsite.follows_callers:
            callsite.chains_of_tasks[task] = surroundings.here().chain
    except Exception:
        faults.report("origin")
    return task


def _hand_to_thread(wrapped: Original, pool: object, args: Args, kwargs: Kwargs) -> object:
    try:
        # Python 3.14's pool of interpreters pickles its jobs.
        interpreters = sys.modules.get("concurrent.futures.interpreter")
        pickles = interpreters is not None and isinstance(pool, interpreters.InterpreterPoolExecutor)
        if args and _may_generate() and not pickles:
            args = (_Job(args[0], surroundings.to_carry()), *args[1:])
    except Exception:
        faults.report("origin")
    return wrapped(*args, **kwargs)


class _Job:
    __slots__ = ("__wrapped__", "_around")

    def __init__(self, function: Callable[..., object], around: surroundings.Surroundings) -> None:
        self.__wrapped__, self._around = function, around

    def __getattr__(self, name: str) -> object:
        """Pass on the job's attributes, since tracers name a job after its function."""
        return getattr(self.__wrapped__, name)

    def __call__(self, /, *args: object, **kwargs: object) -> object:
        with surroundings.carrying(self._around):
            return self.__wrapped__(*args, **kwargs)


_IN_TASKS = "the call site inside a framework's tasks"
_IN_THREADS = "the call site inside a pool's threads"
INTEGRATIONS = (
    Integration(
        "asyncio tasks",
        "asyncio",
        (
            Patch("asyncio.base_events", "BaseEventLoop.create_task", _create_task, _IN_TASKS),
            Patch("uvloop", "Loop.create_task", _create_task, optional=True),
        ),
    ),
    Integration(
        "thread pools",
        "concurrent.futures",
        (
            Patch("concurrent.futures.thread", "ThreadPoolExecutor.submit", _hand_to_thread, _IN_THREADS),
            Patch("anyio.to_thread", "run_sync", _hand_to_thread, optional=True),
        ),
    ),
)
