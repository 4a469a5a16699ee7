"""The ways out of a process that skip `atexit`."""

import signal
from typing import Protocol

from whystop.integrations.integration import Args, Integration, Kwargs, Original, Patch, before
from whystop.runtime import exits, faults

_LOOK_UP_SECONDS = 0.25


class _ProcessLock(Protocol):
    def acquire(self, block: bool, timeout: float) -> bool: ...


def _enter_lock(wrapped: Original, lock: _ProcessLock, args: Args, kwargs: Kwargs) -> object:
    """A wait for a lock can sleep through a signal, and Python runs a handler only once the wait is over.

    `Pool.terminate` keeps the lock that its workers wait for, so with our handler they might never die.
    """
    if not exits.catches_sigterm():
        return wrapped(*args, **kwargs)
    while not lock.acquire(True, _LOOK_UP_SECONDS):
        pass
    return True


async def _shut_down(wrapped: Original, server: object, args: Args, kwargs: Kwargs) -> None:
    """Next, uvicorn puts back the handler that it found, often the default, and raises the signal again."""
    await wrapped(*args, **kwargs)
    try:
        if signal.SIGTERM in getattr(server, "_captured_signals", (signal.SIGTERM,)):
            exits.flush_before_dying()
    except Exception:
        faults.report("exit")


_LAST_TELEMETRY = "the last telemetry at SIGTERM"
INTEGRATIONS = (
    Integration(
        "os",
        "os",
        (
            Patch("os", "_exit", before(lambda *args, **kwargs: exits.flush_before_dying(), "exit")),
            Patch("threading", "Thread.start", before(exits.before_thread_runs, "exit"), _LAST_TELEMETRY),
            Patch("multiprocessing.synchronize", "SemLock.__enter__", _enter_lock, "a prompt end to a pool"),
        ),
        setting="cancellation_hooks",
    ),
    Integration(
        "uvicorn",
        "uvicorn",
        (Patch("uvicorn.server", "Server.shutdown", _shut_down, _LAST_TELEMETRY),),
        setting="cancellation_hooks",
    ),
)
