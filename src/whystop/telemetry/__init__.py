"""Turns endings into a span, metrics and a log record, and sends them where they belong."""

from whystop.telemetry.call import Call
from whystop.telemetry.recorder import Telemetry

__all__ = ["Call", "Telemetry"]
