"""The process's own life: what must happen at a fork, and on each way out."""

import atexit
import gc
import os

from whystop.integrations.cancellation import exits, open_streams
from whystop.model import Interruption
from whystop.model.vocabulary import Cause, Source
from whystop.runtime import background, faults, observe
from whystop.sinks import Telemetry

_SETTLE_SECONDS = 1.0


def install(telemetry: Telemetry) -> None:
    # Exit handlers run last in, first out. Open calls must end before the application's providers close,
    # and our own pipeline must outlast the application's handlers, which may generate.
    atexit.register(_close)
    telemetry.routes.on_change = _end_calls_first_at_exit
    telemetry.routes.on_first_use = exits.catch_sigterm


def cover_sudden_exits() -> None:
    exits.install(_flush_before_dying)


def remove() -> None:
    atexit.unregister(_close)
    atexit.unregister(_end_calls_at_exit)
    if not observe.unsettled:
        background.stop_watching_collector()


def _end_calls_first_at_exit() -> None:
    atexit.unregister(_end_calls_at_exit)
    atexit.register(_end_calls_at_exit)


def _end_calls_at_exit() -> None:
    try:
        exits.finish_terminating()
        if open_streams.streams:
            gc.collect()  # tells the streams that were dropped from those that are still open
        _end_calls()
    except Exception:
        faults.report("exit")


def _end_calls() -> None:
    background.wait(_SETTLE_SECONDS)
    for stream in tuple(open_streams.streams):
        stream.write_off(Source.SHUTDOWN)
    observe.settle_all(Interruption(Cause.CANCELLED, Source.SHUTDOWN.value))


def _close() -> None:
    _end_calls_at_exit()
    try:
        background.stop_watching_collector()
        if observe.telemetry is not None:
            observe.telemetry.close()
    except Exception:
        faults.report("exit")


def _flush_before_dying() -> None:
    """No exit handler will run. A signal may have stopped this thread anywhere, so others do the work."""
    telemetry = observe.telemetry
    if telemetry is not None and telemetry.routes.used:
        background.run_within(_SETTLE_SECONDS, _end_calls)
        telemetry.routes.flush()


def _before_fork() -> None:
    try:
        if observe.telemetry is not None:
            observe.telemetry.routes.before_fork()
    except Exception:
        faults.report("fork")


def _start_afresh_in_child() -> None:
    observe.unsettled.clear()
    faults.counts.clear()
    try:
        if observe.telemetry is not None:
            observe.telemetry.routes.after_fork()
    except Exception:
        faults.report("fork")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_start_afresh_in_child)
