from tests.support.services import started_source

# A generation without a client library, which would take most of each test's time to import.
START = """
    import whystop, whystop.auto
    from opentelemetry import metrics, trace
    from whystop.runtime import calls
    from whystop.model import Generation, Reply, Request
    from whystop.model.vocabulary import Cause
    from whystop.runtime.nesting import Layer

    class Cut:
        def finish(self):
            return Reply((Generation("length", Cause.MAX_TOKENS, exact=True),))

    def begin():
        return calls.begin(Request("chat", "openai", "m"), Cut(), Layer.CLIENT)

    def generate():
        begin().settle()
"""
SDK = """
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import InMemoryMetricReader
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    resource = Resource.create({"service.name": "own", "team": "search"})
    spans, reader = InMemorySpanExporter(), InMemoryMetricReader()
    tracers, meters = TracerProvider(resource=resource), MeterProvider([reader], resource)
    tracers.add_span_processor(SimpleSpanProcessor(spans))

    def values(name, reader=reader):
        data = reader.get_metrics_data()
        scopes = data.resource_metrics[0].scope_metrics if data else ()
        found = [metric for scope in scopes for metric in scope.metrics if metric.name == name]
        return [point.value for metric in found for point in metric.data.data_points]
"""


def run(*parts, **variables):
    with started_source(*parts, **variables) as process:
        assert process.finish() == 0, process.log
    return process.log
