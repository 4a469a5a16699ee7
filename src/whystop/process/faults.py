"""What happens to a fault in our own code: it is counted, logged once, and goes no further.

Catch `Exception` alone, so that Ctrl-C and cancellation pass through, and call `report`. Python runs a signal
handler on top of whatever code is running, ours included, so `report` re-raises what such a handler raised.
"""

import inspect
import logging
import signal
import sys
import traceback
from collections import Counter
from functools import partial
from itertools import pairwise
from types import CodeType, FrameType

from whystop.process import run_notes

logger = logging.getLogger("whystop")

counts: Counter[str] = Counter()
"""Faults by stage. Exported as `whystop.internal.errors`; the test suite fails on any."""

warned: set[str] = set()


def report(stage: str) -> None:
    """Count the current exception as an internal error, and log the first of each stage."""
    reraise_if_from_signal()
    counts[stage] += 1
    if counts[stage] == 1:
        run_notes.write(run_notes.FAULT, stage)
        # The exception's message is left out: it may quote a prompt or a reply.
        kind, _, trace = sys.exc_info()
        frames = "".join(traceback.format_tb(trace))
        name = kind.__name__ if kind else "a fault"
        warn_once(f"internal error in {stage} ({name}); the application is not affected\n{frames}".rstrip())


def warn_once(message: str) -> None:
    if message not in warned:
        warned.add(message)
        try:
            logger.warning("whystop: %s", message)
        except Exception:  # the application's own log handler raised
            reraise_if_from_signal()
            counts["warn"] += 1


def report_unobserved(message: str) -> None:
    """Tell of generations that whystop does not see: at the end of `whystop run`, or else as a warning."""
    if message not in warned and run_notes.write(run_notes.UNOBSERVED, message):
        warned.add(message)
    warn_once(message)


def reraise_if_from_signal() -> None:
    """Re-raise what a signal handler raised, so that an `except` block cannot swallow Celery's time limit."""
    frames = [frame for frame, _ in traceback.walk_tb(sys.exc_info()[2])]
    handlers = {_code_of(signal.getsignal(number)) for number in signal.valid_signals()}
    for below, frame in pairwise(frames):
        if frame.f_code in handlers or _was_handed(frame, below):
            raise


def _code_of(handler: object) -> CodeType | None:
    while isinstance(handler, partial):
        handler = handler.func
    if callable(handler) and not inspect.isroutine(handler):
        handler = type(handler).__call__
    return getattr(handler, "__code__", None)


def _was_handed(frame: FrameType, below: FrameType) -> bool:
    """Whether `frame` was called as a signal handler is, with a number and the interrupted frame.

    This finds a handler that has already uninstalled itself.
    """
    arguments = inspect.getargvalues(frame)
    values = [arguments.locals.get(name) for name in arguments.args]
    rest = arguments.locals.get(arguments.varargs or "")
    pairs = pairwise((*values, *(rest if type(rest) is tuple else ())))
    return any(isinstance(number, int) and value is below for number, value in pairs)
