"""Classifies other instrumentations' spans from what they carry."""

from whystop.report.calls import Call
from whystop.report.otlp import Span


def foreign_call(span: Span) -> Call | None:
    return None
