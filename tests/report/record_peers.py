"""Remakes data/collector.jsonl.gz: whystop beside each peer, on the same calls, through a real Collector.

    python -m tests.report.record_peers OTELCOL PEERS

PEERS is the folder of environments that `make bench` installs.
"""

import gzip
import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.captured import eventually
from tests.support.programs import free_port, listening, run
from tests.support.scripted import HANG, ScriptedServer, chunk, completion, sse, usage, whole

ROOT = Path(__file__).parents[2]
RECORDING = Path(__file__).parent / "data" / "collector.jsonl.gz"
PEERS = ("official", "openai-v2", "openinference", "logfire", "traceloop", "openlit")
IDS = itertools.count()

# Each call asks for a model that is named after its ending.
PROGRAM = """
import contextlib, os, openai, whystop
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider, export
from benchmarks.cost.rivals import RIVALS

processor = export.BatchSpanProcessor(OTLPSpanExporter(os.environ["COLLECTOR"]))
provider = TracerProvider()
provider.add_span_processor(processor)
trace.set_tracer_provider(provider)
whystop.instrument()
RIVALS[os.environ["OTEL_SERVICE_NAME"]].turn_on(provider, processor)
client = openai.OpenAI(api_key="key", max_retries=0, timeout=2)
for model in "ends cut tool filtered refused slow cut-stream".split():
    with contextlib.suppress(openai.APIError):
        stream = model.endswith("stream")
        messages = [{"role": "user", "content": "PRIVATE"}]
        reply = client.chat.completions.create(model=model, messages=messages, max_tokens=20, stream=stream)
        list(reply)
client.embeddings.create(model="embeds", input="PRIVATE", encoding_format="float")
processor.force_flush()
"""


def reply_to(request):
    model = json.loads(request.body)["model"]
    named = {"id": f"chatcmpl-{next(IDS)}", "model": model}
    if model == "embeds":
        return whole({"data": [{"index": 0, "embedding": [0.5]}], "usage": usage(0), "model": model})
    if model == "refused":
        return whole({"error": {"message": "Overloaded."}}, 503)
    if model == "slow":
        return whole({}, before_headers=HANG)
    if model == "cut-stream":
        return sse(chunk("PRIVATE", **named), chunk(None, "length", usage=usage(20), **named))
    reason = {"ends": "stop", "cut": "length", "tool": "tool_calls", "filtered": "content_filter"}[model]
    return whole({**completion("PRIVATE.", reason, 20 if model == "cut" else 5), **named})


def configuration(port, path):
    # These name the recording machine's paths.
    scrub = [
        'delete_matching_keys(resource.attributes, "^(process|host|os|vcs)")',
        'delete_matching_keys(span.attributes, "stacktrace|^logfire.exception")',
        'delete_key(spanevent.attributes, "exception.stacktrace")',
    ]
    return {
        "receivers": {"otlp": {"protocols": {"http": {"endpoint": f"127.0.0.1:{port}"}}}},
        "processors": {"transform": {"trace_statements": scrub}},
        "exporters": {"file": {"path": str(path)}},
        "service": {
            "telemetry": {"metrics": {"level": "none"}, "logs": {"level": "warn"}},
            "pipelines": {
                "traces": {"receivers": ["otlp"], "processors": ["transform"], "exporters": ["file"]}
            },
        },
    }


def main(otelcol, peers):
    port = free_port()
    with tempfile.TemporaryDirectory() as folder, ScriptedServer(reply_to) as server:
        spans, config = Path(folder, "spans.jsonl"), Path(folder, "config.yaml")
        config.write_text(json.dumps(configuration(port, spans)))
        with subprocess.Popen([otelcol, "--config", config]) as collector:
            try:
                eventually(lambda: listening(port))
                for peer in PEERS:
                    run(
                        Path(peers, peer, "bin", "python"),
                        "-",
                        stdin=PROGRAM,
                        cwd=ROOT,
                        PYTHONPATH=ROOT / "src",
                        OTEL_SERVICE_NAME=peer,
                        OPENAI_BASE_URL=server.url,
                        COLLECTOR=f"http://127.0.0.1:{port}/v1/traces",
                    )
            finally:
                collector.terminate()
        RECORDING.write_bytes(gzip.compress(spans.read_bytes(), mtime=0))


if __name__ == "__main__":
    main(*sys.argv[1:])
