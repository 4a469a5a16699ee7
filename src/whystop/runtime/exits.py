"""The ways out of a process. Each ends the open calls and flushes, and leaves the exit status as it was.

SIGTERM gets a plain handler, only in place of the default and only where there is something to flush.
"""

import _thread
import atexit
import gc
import os
import re
import signal
import threading
import time
import weakref
from contextlib import suppress
from functools import partial
from types import FrameType

from whystop.context.tasks import EventLoop, running_loop
from whystop.runtime import background, calls, core, faults
from whystop.runtime.core import Runtime
from whystop.sinks.routes import FLUSH_SECONDS

_SETTLE_SECONDS = 1.0
# How long SIGTERM may wait for the main thread to leave code that may hold a lock that the flush needs.
_PUT_OFF_SECONDS = 1.0
_RETRY_SECONDS = 0.002

_terminating_since: float | None = None
_flushing = False
_this_thread = threading.local()
_main_loop: "weakref.ref[EventLoop] | None" = None


def install(runtime: Runtime) -> None:
    # Exit handlers run last in, first out. Open calls must end before the application's providers close,
    # and our own pipeline must outlast the application's handlers, which may generate.
    atexit.register(_close)
    runtime.routes.on_change = partial(_routes_changed, runtime)


def remove() -> None:
    atexit.unregister(_close)
    atexit.unregister(_end_calls_at_exit)
    _release_sigterm()
    if not calls.unsettled:
        background.stop_watching_collector()


def after_fork() -> None:
    """The child has nothing to flush yet, so the kernel may kill it outright, which is surer."""
    global _terminating_since, _flushing, _main_loop
    _terminating_since, _flushing, _main_loop = None, False, None
    _release_sigterm()


def before_thread_runs(thread: threading.Thread) -> None:
    """Only the main thread can set a handler, so this is its last chance before another one generates."""
    runtime = core.active
    is_new = thread is not threading.main_thread() and not thread.name.startswith(background.THREAD_NAME)
    if runtime is not None and runtime.may_generate and is_new:
        _catch_sigterm(runtime)


def catches_sigterm() -> bool:
    return signal.getsignal(signal.SIGTERM) is flush_and_terminate


def flush_before_dying() -> None:
    """No exit handler will run. A signal may have stopped this thread anywhere, so others do the work."""
    runtime = core.active
    if runtime is not None and runtime.routes.used:
        background.until(background.run_apart(_end_calls), _SETTLE_SECONDS)
        runtime.routes.flush(FLUSH_SECONDS)


def _routes_changed(runtime: Runtime) -> None:
    atexit.unregister(_end_calls_at_exit)
    atexit.register(_end_calls_at_exit)
    runtime.before_call = partial(_catch_sigterm, runtime)


def _end_calls() -> None:
    background.wait(_SETTLE_SECONDS)
    calls.end_all_at_shutdown()


def _end_calls_at_exit() -> None:
    try:
        if _terminating_since is not None:  # a SIGTERM that was put off still decides the exit status
            _flush_and_die()
        if calls.unsettled:
            gc.collect()  # tells the streams that were dropped from those that are still open
        _end_calls()
    except Exception:
        faults.report("exit")


def _close() -> None:
    _end_calls_at_exit()
    try:
        background.stop_watching_collector()
        if core.active is not None:
            core.active.routes.close()
    except Exception:
        faults.report("exit")


def _catch_sigterm(runtime: Runtime) -> None:
    if getattr(_this_thread, "failed_in", None) == os.getpid():
        return
    if (
        os.name == "posix"
        and runtime.settings.cancellation_hooks
        and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
        and runtime.routes.lead_anywhere()
        and not _is_caught_in_c()
    ):
        try:
            signal.signal(signal.SIGTERM, flush_and_terminate)
        except ValueError:  # not the main thread, which may yet make a call
            _this_thread.failed_in = os.getpid()
            return
    runtime.before_call = None
    if catches_sigterm():
        runtime.before_call = _note_main_loop
        _note_main_loop()


def _note_main_loop() -> None:
    global _main_loop
    if (loop := running_loop()) is not None and threading.get_ident() == threading.main_thread().ident:
        _main_loop = weakref.ref(loop)
        background.start()


def _wake_main_loop() -> None:
    """A signal that comes just as the loop starts to wait does not wake it, and our handler would not run.

    `signal.set_wakeup_fd` would close that gap, but a process has only one, and it is the application's.
    """
    loop = None if _main_loop is None else _main_loop()
    if loop is not None and loop.is_running() and catches_sigterm():
        with suppress(RuntimeError):  # it has just closed
            loop.call_soon_threadsafe(lambda: None)


background.periodic.append(_wake_main_loop)


def _release_sigterm() -> None:
    if catches_sigterm():
        with suppress(ValueError):  # on another thread it has to stay, and does what the default does
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _is_caught_in_c() -> bool:
    """As by `faulthandler.register`, of which `signal.getsignal` knows nothing. Only Linux tells."""
    with suppress(OSError), open("/proc/self/status", "rb") as status:
        if caught := re.search(rb"SigCgt:\s*(\w+)", status.read()):
            return bool(int(caught[1], 16) >> (signal.SIGTERM - 1) & 1)
    return False


def flush_and_terminate(number: int, frame: FrameType | None) -> None:
    """whystop's SIGTERM handler: it flushes, puts the default back, and raises the signal again."""
    global _terminating_since, _flushing
    if _flushing or signal.getsignal(number) is not flush_and_terminate:
        return  # it came again, or the application's own handler chains to ours and decides what follows
    is_first = _terminating_since is None
    _terminating_since = _terminating_since or time.monotonic()
    try:
        if _is_recording(frame) and time.monotonic() - _terminating_since < _PUT_OFF_SECONDS:
            if is_first:
                _thread.start_new_thread(_signal_until_heard, ())  # `threading` takes locks of its own
            return
        _flushing = True
        if not _can_wait():
            _thread.start_new_thread(_flush_and_die, ())
            return
    except RuntimeError:  # no more threads
        pass
    _flush_and_die()


def _flush_and_die() -> None:
    global _terminating_since, _flushing
    _flushing = True
    try:
        flush_before_dying()
    except Exception:
        faults.report("exit")
    except BaseException:  # Ctrl-C during the flush
        pass
    handler = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.kill(os.getpid(), signal.SIGTERM)
    # Still here: the default does nothing to the first process of a container.
    _terminating_since, _flushing = None, False
    signal.signal(signal.SIGTERM, handler)


def _is_recording(frame: FrameType | None) -> bool:
    while frame is not None:
        module = frame.f_globals.get("__name__") or ""
        if module == calls.__name__ or module.startswith("opentelemetry.sdk."):
            return True
        frame = frame.f_back
    return False


def _can_wait() -> bool:
    """Not where the signal has come to the idle loop of gevent or eventlet, in which waiting is an error."""
    try:
        threading.Event().wait(_RETRY_SECONDS)
    except Exception:
        return False
    return True


def _signal_until_heard() -> None:
    """Once is not enough: this thread gets its turn as the main one starts to wait, when it can miss it."""
    while True:
        time.sleep(_RETRY_SECONDS)
        if _flushing or _terminating_since is None:
            return
        is_ours = catches_sigterm()
        os.kill(os.getpid(), signal.SIGTERM)
        if not is_ours:  # the application's handler gets it once
            return
