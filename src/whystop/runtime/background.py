"""One daemon thread, for work that must not run where it arises.

Recording from a finalizer can deadlock the OpenTelemetry SDK: the garbage collector may run while
this very thread holds an SDK lock. `submit` only puts on a `SimpleQueue`, which is safe anywhere.
"""

import gc
import os
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from queue import Empty, SimpleQueue
from types import FrameType

from whystop.runtime import faults

_Job = Callable[[], object]
_TICK_SECONDS = 0.5

_jobs: SimpleQueue[_Job] = SimpleQueue()
_started = threading.Lock()
_collecting_thread: int | None = None

chores: list[_Job] = []
"""Run on every tick."""


def start() -> None:
    """Make sure that the thread runs. Not for finalizers."""
    if _note_collection not in gc.callbacks:
        gc.callbacks.append(_note_collection)
    if not _started.locked() and _started.acquire(blocking=False):
        try:
            threading.Thread(target=_work, name="whystop", daemon=True).start()
        except RuntimeError:  # no more threads, or the interpreter is exiting; `wait` does the work
            _started.release()


def start_if_work_waits() -> None:
    if not _started.locked() and not _jobs.empty():
        start()


def stop_watching_collector() -> None:
    while _note_collection in gc.callbacks:
        gc.callbacks.remove(_note_collection)


def submit(job: _Job) -> None:
    _jobs.put(job)


def wait(seconds: float) -> bool:
    """Wait until all that was submitted has run; False if the time ran out."""
    if not _started.locked():
        while _run_next(block=False):
            pass
        return True
    done = threading.Event()
    submit(done.set)
    return done.wait(seconds)


def run_within(seconds: float, *jobs: _Job) -> bool:
    """Run jobs that may hang, side by side; False if the time ran out. They are then left running."""
    deadline = time.monotonic() + seconds
    events = [threading.Event() for _ in jobs]
    for job, done in zip(jobs, events, strict=True):
        work = partial(_run_and_tell, job, done)
        try:
            threading.Thread(target=work, name="whystop-flush", daemon=True).start()
        except RuntimeError:  # Python 3.12 starts no thread at exit
            submit(work)
    return all(done.wait(max(deadline - time.monotonic(), 0)) for done in events)


def in_collector() -> bool:
    """Whether the caller was reached from the cycle collector."""
    return _collecting_thread is not None and _collecting_thread == threading.get_ident()


def in_finalizer() -> bool:
    """Whether the caller may have been reached by freeing something. It walks the stack."""
    if isinstance(sys.exc_info()[1], GeneratorExit):
        return True
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if frame.f_code.co_name == "__del__" or frame.f_globals.get("__name__") == "weakref":
            return True
        frame = frame.f_back
    return False


def _note_collection(phase: str, info: dict[str, int]) -> None:
    global _collecting_thread
    _collecting_thread = threading.get_ident() if phase == "start" else None


def _work() -> None:
    next_tick = time.monotonic() + _TICK_SECONDS
    while True:
        _run_next(block=True)
        if time.monotonic() >= next_tick:
            next_tick = time.monotonic() + _TICK_SECONDS
            for chore in tuple(chores):
                _run(chore)


def _run_next(block: bool) -> bool:
    try:
        job = _jobs.get(block, _TICK_SECONDS)  # on Python 3.10, a timeout of 0 can block for good
    except Empty:
        return False
    _run(job)
    return True


def _run(job: _Job) -> None:
    try:
        job()
    except Exception:
        faults.report("background")


def _run_and_tell(job: _Job, done: threading.Event) -> None:
    _run(job)
    done.set()


def _forget_parent() -> None:
    global _jobs, _started, _collecting_thread
    _jobs, _started, _collecting_thread = SimpleQueue(), threading.Lock(), None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent)
