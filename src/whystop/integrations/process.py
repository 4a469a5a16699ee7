"""The ways out of a process that skip `atexit`."""

import signal

from whystop.integrations.integration import Args, Integration, Kwargs, Original, Patch, before
from whystop.runtime import exits, faults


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
