"""Imported by `whystop.pth` as the interpreter starts, when `WHYSTOP_ENABLED` is set."""

from whystop.runtime import faults, settings

try:
    if settings.read().enabled:
        from whystop.runtime.activation import activate

        activate()
except Exception:
    faults.report("activate")
