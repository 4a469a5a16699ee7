"""The orderly ways out of a process. Each ends the open calls and flushes, within a deadline.

whystop sets no signal handler: any Python handler delays death until the main thread leaves C. A process
that is killed loses what the last two seconds have not sent.
"""

import _thread
import atexit
import gc
import time
from functools import partial

from whystop.export.routes import FLUSH_SECONDS, QUICK_FLUSH_SECONDS, Routes
from whystop.process import at_exit, background, faults
from whystop.runtime import calls, core

_SETTLE_SECONDS = 1.0


def install() -> None:
    at_exit.handlers.append(_close)


def remove() -> None:
    at_exit.handlers.clear()
    atexit.unregister(_end_calls_at_exit)


def end_calls_before_providers_close() -> None:
    """Make our exit handler run first."""
    # Exit handlers run last in, first out, so ours is registered again after each new provider's.
    atexit.unregister(_end_calls_at_exit)
    atexit.register(_end_calls_at_exit)


def flush_at_server_shutdown() -> None:
    """Flush for a server that has finished its requests, and is about to die of a signal."""
    _flush_within(FLUSH_SECONDS)


def flush_before_os_exit() -> None:
    _flush_within(QUICK_FLUSH_SECONDS)


def _flush_within(seconds: float) -> None:
    """Flush on a new thread, with a deadline: the caller may hold any lock, and stderr may be blocked."""
    runtime = core.active
    if runtime is None or not runtime.routes.used:
        return
    ended: list[bool] = []
    try:
        # Not `threading`, which takes locks of its own and waits for the thread to start.
        _thread.start_new_thread(partial(_flush, runtime.routes, time.monotonic() + seconds, ended), ())
    except RuntimeError:  # no more threads
        return
    background.until(lambda: bool(ended), seconds)


def _flush(routes: Routes, deadline: float, ended: list[bool]) -> None:
    try:
        _end_calls()
        routes.flush(deadline - time.monotonic(), warn=False)
    except Exception:
        faults.report("exit")
    finally:
        ended.append(True)


def _end_calls() -> None:
    background.wait(_SETTLE_SECONDS)
    calls.end_all_at_shutdown()


def _end_calls_at_exit() -> None:
    try:
        if calls.unsettled:
            gc.collect()  # tells the streams that were dropped from those that are still open
        _end_calls()
    except Exception:
        faults.report("exit")


def _close() -> None:
    _end_calls_at_exit()
    try:
        if core.active is not None:
            core.active.routes.close()
    except Exception:
        faults.report("exit")
