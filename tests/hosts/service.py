"""The applications that test_servers.py serves. Only their first line knows of whystop."""

import whystop.auto  # noqa: F401

# isort: split
import os
import time

import openai

ASK = {"model": "m", "messages": []}


def generate():
    # A client for each call: a pooled connection must not be shared across a fork.
    with openai.OpenAI(api_key="key") as client:
        client.chat.completions.create(**ASK)
    return str(os.getpid())


def own_providers():
    from opentelemetry import metrics, trace
    from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    metrics.set_meter_provider(MeterProvider([PeriodicExportingMetricReader(OTLPMetricExporter())]))
    trace.set_tracer_provider(TracerProvider())
    trace.get_tracer_provider().add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))


def flask_application():
    import flask

    if os.environ.get("OWN_PROVIDERS"):
        own_providers()
    if os.environ.get("GENERATE_AT_START"):
        generate()
    application = flask.Flask(__name__)
    application.get("/")(generate)
    chat = openai.OpenAI(api_key="key").chat.completions
    kept = []

    def dropping():
        for _ in chat.create(**ASK, stream=True):
            yield "x"

    def keeping():
        kept.append(chat.create(**ASK, stream=True))
        return ("x" for _ in kept[-1])

    def inside_with():
        with chat.create(**ASK, stream=True) as stream:
            for _ in stream:
                yield "x"

    def enough():
        with chat.create(**ASK, stream=True) as stream:
            next(stream)
            yield "x"

    def failing():
        with chat.create(**ASK, stream=True):
            yield "x"
            raise ConnectionResetError

    def too_slow():
        for _ in keeping():
            yield "x"
            time.sleep(600)

    bodies = {body.__name__: body for body in (dropping, keeping, inside_with, enough, failing, too_slow)}

    @application.get("/<name>")
    def stream(name):
        return flask.Response(flask.stream_with_context(bodies[name]()))

    @application.get("/file")
    def file():
        return flask.send_file(__file__)

    return application


def fastapi_application():
    import fastapi

    application = fastapi.FastAPI()
    application.get("/")(generate)
    return application
