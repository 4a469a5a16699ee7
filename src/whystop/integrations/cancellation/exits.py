"""The ways out of a process that skip `atexit` (SIGTERM and `os._exit`), and Ctrl-C.

Our handlers stand in for the default ones and for no other. The application cannot see them: it is told
that the default is in place, so code that tests for the default, or chains to it, acts as it always did.
"""

import _signal  # type: ignore[import-not-found]
import _thread
import os
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

from whystop.integrations import patcher
from whystop.integrations.cancellation import dispositions, open_streams
from whystop.integrations.patcher import Patch, before
from whystop.model.vocabulary import Source
from whystop.runtime import faults, observe

# How long SIGTERM may wait for the main thread to leave code that may hold a lock that the flush needs.
_PUT_OFF_SECONDS = 1.0
_RETRY_SECONDS = 0.002

_set_handler, _get_handler = _signal.signal, _signal.getsignal
_terminating_since: float | None = None
_flushing = False
_catching = False
_through_python: bytes | None = None
"""The action with which the kernel hands SIGTERM to Python."""
_flush: Callable[[], None]


def install(flush: Callable[[], None]) -> None:
    global _flush
    _flush = flush
    if os.name != "posix":  # no handler runs on termination, and there is no fork
        return
    dispositions.read(_signal.SIGTERM)  # imports what it needs now
    patcher.apply(PATCHES)
    if threading.current_thread() is not threading.main_thread():
        return
    if _get_handler(_signal.SIGINT) is _signal.default_int_handler:
        _exchange_interrupt_handler(_interrupt)
    if _get_handler(_signal.SIGTERM) is _signal.SIG_DFL and _kernel_calls(dispositions.DEFAULT):
        _set_handler(_signal.SIGTERM, _terminate)
        _took_sigterm()


def remove() -> None:
    """Only the main thread can. After a call on another, our handlers stay, and do what the defaults do."""
    catch_sigterm(False)
    if threading.current_thread() is not threading.main_thread():
        return
    if _get_handler(_signal.SIGINT) is _interrupt:
        _exchange_interrupt_handler(_signal.default_int_handler)
    if _get_handler(_signal.SIGTERM) is _terminate and _kernel_calls(dispositions.DEFAULT):
        _set_handler(_signal.SIGTERM, _signal.SIG_DFL)


def catch_sigterm(wanted: bool = True) -> None:
    """Until a process has something to flush, the kernel goes on killing it outright.

    That is surer than any Python handler, which waits for the main thread to run.
    """
    global _catching
    _catching = wanted
    if _through_python is None or _get_handler(_signal.SIGTERM) is not _terminate:
        return
    if _kernel_calls(dispositions.DEFAULT if wanted else _through_python):
        dispositions.write(_signal.SIGTERM, _through_python if wanted else dispositions.DEFAULT)


def _took_sigterm() -> None:
    global _through_python
    _through_python = dispositions.read(_signal.SIGTERM)
    catch_sigterm(_catching)


def _kernel_calls(action: bytes) -> bool:
    """It may call a handler that was set from C, as by `faulthandler`, and that one must stay too."""
    return dispositions.same_handler(dispositions.read(_signal.SIGTERM), action)


def _exchange_interrupt_handler(handler: Any) -> None:
    action = dispositions.read(_signal.SIGINT)
    _set_handler(_signal.SIGINT, handler)
    dispositions.write(_signal.SIGINT, action)


def finish_terminating() -> None:
    """At exit: a SIGTERM that was put off still decides the exit status."""
    if _terminating_since is not None:
        _terminate(_signal.SIGTERM, None)


def _terminate(number: int, frame: FrameType | None) -> None:
    global _terminating_since, _flushing
    if _flushing or _get_handler(number) is not _terminate:
        return  # it came again, or someone took us for a handler to chain to
    try:
        _terminating_since = _terminating_since or time.monotonic()
        if _is_recording(frame) and time.monotonic() - _terminating_since < _PUT_OFF_SECONDS:
            _thread.start_new_thread(_signal_again, ())  # `threading` takes locks of its own
            return
        _flushing = True
        _flush()
    except Exception:
        faults.report("exit")
    except BaseException:  # Ctrl-C during the flush
        pass
    _set_handler(number, _signal.SIG_DFL)
    os.kill(os.getpid(), number)
    # Still here: the default does nothing to the first process of a container.
    _forget_signal()
    _set_handler(number, _terminate)


def _is_recording(frame: FrameType | None) -> bool:
    while frame is not None:
        module = frame.f_globals.get("__name__") or ""
        if module == observe.__name__ or module.startswith("opentelemetry.sdk."):
            return True
        frame = frame.f_back
    return False


def _signal_again() -> None:
    time.sleep(_RETRY_SECONDS)
    _signal.pthread_kill(threading.main_thread().ident, _signal.SIGTERM)


class _Interrupt:
    """A stream that Ctrl-C unwinds is freed before anything could see the exception, so we blame it first."""

    # A property returns before the call is made, which keeps our frame out of the application's traceback.
    @property
    def __call__(self) -> Any:
        for stream in tuple(open_streams.streams):
            stream.blame(Source.SHUTDOWN.value)
        return _signal.default_int_handler


_interrupt = _Interrupt()
_HANDLERS: dict[int, tuple[Any, Any]] = {
    _signal.SIGINT: (_signal.default_int_handler, _interrupt),
    _signal.SIGTERM: (_signal.SIG_DFL, _terminate),
}


def _as_the_application_sees(handler: Any) -> Any:
    return next((default for default, ours in _HANDLERS.values() if handler is ours), handler)


def _set(wrapped: Any, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    # uvicorn, for one, puts the default back and raises the signal again.
    if len(args) == 2 and isinstance(args[0], int) and args[0] in _HANDLERS:
        default, ours = _HANDLERS[args[0]]
        if args[1] is default:
            args = (args[0], ours)
    previous = wrapped(*args, **kwargs)
    if args[1] is _terminate:
        _took_sigterm()
    return _as_the_application_sees(previous)


def _get(wrapped: Any, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return _as_the_application_sees(wrapped(*args, **kwargs))


def _exits_at_once(*args: Any, **kwargs: Any) -> None:
    _flush()


def _forget_signal() -> None:
    global _terminating_since, _flushing
    _terminating_since, _flushing = None, False


def _start_afresh_in_child() -> None:
    _forget_signal()
    catch_sigterm(False)


PATCHES = (
    Patch("_signal", "signal", _set),
    Patch("_signal", "getsignal", _get),
    Patch("os", "_exit", before(_exits_at_once)),
)

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh_in_child)
