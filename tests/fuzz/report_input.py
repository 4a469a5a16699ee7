"""Fuzzes all that `whystop report` does with a file. Keep each crash in tests/report/inputs/test_files.py."""

import gzip
import io
import json
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["whystop.report", "whystop.cli.views"]):
    from tests.report.any_input import check

from opentelemetry.sdk.trace import TracerProvider, export

from tests.fuzz.driver import fuzz

DATA = Path(__file__).parents[1] / "report" / "data"
WORDS = [
    *("0", "1", "9" * 19, "=", "[", "[1]", "[{}]", '{"n":9e9}', '{"stop":{"a":1}}'),
    *("max_tokens", "queued", "complete", "unknown", "length", "chat", "ERROR", "0001-01-01T00:00:00+23:00"),
    *({"stringValue": ""}, {"intValue": "0"}, {"doubleValue": "NaN"}, {"arrayValue": {"values": [{}]}}),
]


def seeds():
    """A few real spans in each format, since small inputs run fast."""

    def lines(name):
        return gzip.decompress((DATA / name).read_bytes()).splitlines()

    run = lines("run-0.1.0.jsonl.gz")
    yield from (b"\n".join(run[start : start + 2]) for start in range(0, len(run), 2))
    yield gzip.compress(run[0])
    yield json.dumps([{"batches": json.loads(run[0])["resourceSpans"]}], indent=1).encode()
    yield from (
        json.dumps({"data": [trace]}).encode()
        for trace in json.loads(lines("jaeger-page.json.gz")[0])["data"][:3]
    )
    for line in lines("collector.jsonl.gz"):
        for batch in json.loads(line)["resourceSpans"]:
            for scope in batch["scopeSpans"]:
                for span in scope["spans"][1::3] * (scope["scope"]["name"] != "whystop"):
                    yield json.dumps(
                        {"result": {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}}
                    ).encode()
    provider, console = TracerProvider(), io.StringIO()
    provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter(out=console)))
    provider.get_tracer("seed").start_span("chat", attributes={"gen_ai.operation.name": "chat"}).end()
    yield console.getvalue().encode()


if __name__ == "__main__":
    fuzz(check, seeds(), WORDS)
