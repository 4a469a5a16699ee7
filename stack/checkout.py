"""The service of `make incident`. It traces its requests, and knows nothing of whystop."""

import sys
import time

import openai
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
tracer = trace.get_tracer("checkout")
client = openai.OpenAI(api_key="none")


def summarise_order(limit: int) -> str | None:
    messages = [{"role": "user", "content": "Where is my order?"}]
    reply = client.chat.completions.create(model="gpt-demo", messages=messages, max_tokens=limit)
    return reply.choices[0].message.content


while True:
    with tracer.start_as_current_span("GET /orders/{id}/summary", kind=trace.SpanKind.SERVER):
        with tracer.start_as_current_span("SELECT orders"):
            time.sleep(0.01)
        summarise_order(int(sys.argv[1]))
