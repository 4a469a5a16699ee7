"""Pure functions from facts to verdicts. No client library, no OpenTelemetry, no I/O."""

from whystop.diagnosis.endings import diagnose

__all__ = ["diagnose"]
