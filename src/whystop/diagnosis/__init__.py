"""Pure functions from facts to verdicts, and from verdicts to words. No OpenTelemetry, and no I/O."""

from whystop.diagnosis.endings import endings_of
from whystop.diagnosis.judging import judge

__all__ = ["endings_of", "judge"]
