"""The orderly ways out of a process that skip `atexit`."""

import signal

from whystop.integrations.integration import Args, Integration, Kwargs, Original, Patch
from whystop.runtime import exits


def _exit(wrapped: Original, _: None, args: Args, kwargs: Kwargs) -> None:
    """Flush before `os._exit`, which ends the workers of `multiprocessing` and Celery, and always exit."""
    try:
        exits.flush_before_os_exit()
    finally:
        wrapped(*args, **kwargs)


async def _shut_down(wrapped: Original, server: object, args: Args, kwargs: Kwargs) -> None:
    """Flush after uvicorn's shutdown, since it then restores the old handler and raises the signal again."""
    await wrapped(*args, **kwargs)
    if signal.SIGTERM in getattr(server, "_captured_signals", (signal.SIGTERM,)):
        exits.flush_at_server_shutdown()


INTEGRATIONS = (
    Integration("os", "os", (Patch("os", "_exit", _exit),), setting="flush_at_os_exit"),
    Integration(
        "uvicorn",
        "uvicorn",
        (Patch("uvicorn.server", "Server.shutdown", _shut_down, "the last telemetry at SIGTERM"),),
        setting="cancellation_hooks",
    ),
)
