"""Turns endings into a span, metrics and a log record, and sends them where they belong."""

from whystop.sinks.call import Call
from whystop.sinks.recorder import Telemetry

__all__ = ["Call", "Telemetry"]
