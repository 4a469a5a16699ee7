"""What happens to a fault in our own code: it is counted, logged once, and goes no further.

Catch `Exception` alone, so that Ctrl-C and cancellation pass through, and call `report`.
"""

import logging
import sys
import traceback
from collections import Counter

logger = logging.getLogger("whystop")

counts: Counter[str] = Counter()
"""Faults by stage. Exported as `whystop.internal.errors`; the test suite fails on any."""

warned: set[str] = set()


def report(stage: str) -> None:
    """Account for the exception that is being handled."""
    counts[stage] += 1
    if counts[stage] == 1:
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
            counts["warn"] += 1
