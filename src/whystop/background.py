"""One daemon thread, for work that must not run where it arises.

Recording from a finalizer can deadlock the OpenTelemetry SDK: the garbage collector may run while
this very thread holds an SDK lock. `submit` only puts on a `SimpleQueue`, which is safe anywhere.
"""

import gc
import os
import threading
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue

from whystop import faults

_Job = Callable[[], object]
_TICK_SECONDS = 0.5

_jobs: SimpleQueue[_Job] = SimpleQueue()
_starting = threading.Lock()
_collecting_thread: int | None = None

chores: list[_Job] = []
"""Run on every tick."""


def start() -> None:
    """Make sure that the thread runs. Not for finalizers."""
    if not _starting.locked() and _starting.acquire(blocking=False):
        if _note_collection not in gc.callbacks:
            gc.callbacks.append(_note_collection)
        threading.Thread(target=_work, name="whystop", daemon=True).start()


def submit(job: _Job) -> None:
    _jobs.put(job)


def wait(seconds: float) -> bool:
    """Wait until all that was submitted has run; False if the time ran out."""
    if not _starting.locked():
        return True
    done = threading.Event()
    submit(done.set)
    return done.wait(seconds)


def in_collector() -> bool:
    """Whether the caller was reached from the garbage collector."""
    return _collecting_thread is not None and _collecting_thread == threading.get_ident()


def _note_collection(phase: str, info: dict[str, int]) -> None:
    global _collecting_thread
    _collecting_thread = threading.get_ident() if phase == "start" else None


def _work() -> None:
    next_tick = time.monotonic() + _TICK_SECONDS
    while True:
        try:
            _run(_jobs.get(timeout=_TICK_SECONDS))
        except Empty:
            pass
        if time.monotonic() >= next_tick:
            next_tick = time.monotonic() + _TICK_SECONDS
            for chore in tuple(chores):
                _run(chore)


def _run(job: _Job) -> None:
    try:
        job()
    except Exception:
        faults.report("background")


def _forget_parent() -> None:
    global _jobs, _starting
    _jobs, _starting = SimpleQueue(), threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent)
