"""One daemon thread, for work that must not run where it arises.

Recording from a finalizer can deadlock the OpenTelemetry SDK: the garbage collector may run while this
very thread holds an SDK lock. So `submit` only appends to a deque, which is safe anywhere.

Nothing here waits on an object that outlives the wait. gevent and eventlet may turn threads into greenlets
at any time, and a greenlet that waits on a lock or a queue from before then stops the whole process.
"""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import lru_cache, partial
from types import FrameType

from whystop.process import faults

Job = Callable[[], object]

THREAD_NAME = "whystop"
_TICK_SECONDS = 0.25
_POLL_SECONDS = 0.005

_jobs: deque[Job] = deque()
_busy: set[int] = set()
"""The threads that are running a job."""
_started_in: object = None

periodic: list[Job] = []
"""Run on every tick."""


def start() -> None:
    """Make sure that the thread runs. Not for finalizers or fork hooks."""
    global _started_in
    if _started_in != (now := process_and_threading()):
        _started_in = now
        if not spawn(partial(_work, now), THREAD_NAME):
            _started_in = None


def start_if_work_waits() -> None:
    if _jobs or _started_in is not None:
        start()


def forget_parent() -> None:
    _jobs.clear()
    _busy.clear()


def submit(job: Job) -> None:
    """Have a job run between one and two ticks from now, or at the next `wait`."""
    _jobs.append(job)


def wait(seconds: float) -> bool:
    """Run all that was submitted; False if the time ran out. Not for finalizers."""
    deadline = time.monotonic() + seconds
    while _jobs and time.monotonic() < deadline:
        _run_next()
    return until(lambda: not _jobs and _busy <= {threading.get_ident()}, deadline - time.monotonic())


def until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True


def may_hold_locks() -> bool:
    """Whether the caller may have interrupted code that holds a lock which recording needs.

    That is so in a finalizer, and in anything that runs on top of the SDK, however it got there.
    """
    if isinstance(sys.exc_info()[1], GeneratorExit):
        return True
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        code = frame.f_code
        if code.co_name == "__del__" or _is_sdk_or_weakref(code.co_filename):
            return True
        frame = frame.f_back
    return False


@lru_cache(maxsize=4096)
def _is_sdk_or_weakref(path: str) -> bool:
    return os.path.join("opentelemetry", "sdk", "") in path or path.endswith(f"{os.sep}weakref.py")


def process_and_threading() -> object:
    """A key that changes when a thread must be started again: after a fork, or gevent's patching."""
    return os.getpid(), threading.get_ident


def spawn(work: Job, name: str) -> bool:
    try:
        threading.Thread(target=work, name=name, daemon=True).start()
    except RuntimeError:  # no more threads, or Python 3.12 is exiting
        return False
    return True


def _work(started_in: object) -> None:
    while True:
        due = len(_jobs)
        threading.Event().wait(_TICK_SECONDS)  # unlike `time.sleep`, it is patched whenever threads are
        if started_in is not _started_in or started_in != process_and_threading():
            return
        for _ in range(due):
            _run_next()
        for job in tuple(periodic):
            _run(job)


def _run_next() -> None:
    thread = threading.get_ident()
    _busy.add(thread)
    try:
        _run(_jobs.popleft())
    except IndexError:  # another thread took the last one
        pass
    finally:
        _busy.discard(thread)


def _run(job: Job) -> None:
    try:
        job()
    except Exception:
        faults.report("background")
