"""The process's own life: what must happen at a fork and at exit."""

import atexit
import os

from whystop import background, faults, observe
from whystop.records import Interruption
from whystop.vocabulary import Cause, Source

_DRAIN_SECONDS = 1.0


def install() -> None:
    if observe.telemetry is not None:
        observe.telemetry.routes.on_change = _run_first_at_exit
    _run_first_at_exit()


def remove() -> None:
    atexit.unregister(_wind_up)


def _run_first_at_exit() -> None:
    # Exit handlers run last in, first out, and ours must run before the application's providers close.
    atexit.unregister(_wind_up)
    atexit.register(_wind_up)


def _wind_up() -> None:
    try:
        background.wait(_DRAIN_SECONDS)
        observe.settle_all(Interruption(Cause.CANCELLED, Source.SHUTDOWN.value))
        if observe.telemetry is not None:
            observe.telemetry.close()
    except Exception:
        faults.report("exit")


def _start_afresh_in_child() -> None:
    observe.unsettled.clear()
    faults.counts.clear()
    if observe.telemetry is not None:
        observe.telemetry.routes.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh_in_child)
