"""The OpenTelemetry SDK as the global providers, with nothing exported."""

from importlib import import_module
from importlib.util import find_spec

from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider


class LastSpans(SpanProcessor):
    def __init__(self, keep):
        self.keep = keep
        self.spans = []

    def on_end(self, span):
        if self.keep:
            self.spans.append(span)


def set_up(keep_spans=False):
    """Returns the tracer provider, its span processor and the metric reader."""
    provider, processor, reader = TracerProvider(), LastSpans(keep_spans), InMemoryMetricReader()
    provider.add_span_processor(processor)
    trace.set_tracer_provider(provider)
    metrics.set_meter_provider(MeterProvider([reader]))
    # Not through whystop, whose import is among the things measured.
    logs = "logs" if find_spec("opentelemetry.logs") else "_logs"
    loggers = import_module(f"opentelemetry.sdk.{logs}").LoggerProvider()
    import_module(f"opentelemetry.{logs}").set_logger_provider(loggers)
    return provider, processor, reader
