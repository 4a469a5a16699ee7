"""Fuzzes all that `whystop report` does with a file: python -m tests.fuzz.report_input -max_total_time=600

Needs atheris. Keep each crash as a case in tests/report/test_reading.py.
"""

import gzip
import io
import json
import random
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["whystop.report", "whystop.cli.views"]):
    from tests.report.any_input import check

from opentelemetry.sdk.trace import TracerProvider, export

DATA = Path(__file__).parents[1] / "report" / "data"
ODD_VALUES = [
    *(
        None,
        True,
        0,
        -1,
        2**31 - 1,
        2**63 - 1,
        2**64,
        10**400,
        0.5,
        float("nan"),
        float("inf"),
        [],
        {},
        [[]],
        [None],
    ),
    *(
        "",
        "0",
        "1",
        "9" * 19,
        "=",
        "[",
        "[1]",
        "[{}]",
        '{"n":9e9}',
        '{"stop":{"a":1}}',
        "\ud800",
        "\0",
        "é" * 400,
    ),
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


def mutate(data, most, seed):
    """Most changes of bytes only break the JSON, so two in three change a value and keep it whole."""
    chance = random.Random(seed)
    try:
        first, end = json.JSONDecoder().raw_decode(text := data.decode())
        places = list(places_in(first))
    except (ValueError, RecursionError):
        places = []
    if not places or chance.random() < 1 / 3:
        return atheris.Mutate(data, most)
    (owner, key), (other, other_key) = chance.choices(places, k=2)
    owner[key] = chance.choice([chance.choice(ODD_VALUES), json.loads(json.dumps(other[other_key]))])
    return (json.dumps(first) + text[end:]).encode()[:most]


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds()):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([*sys.argv, "-max_len=12000", "-timeout=60", corpus], check, custom_mutator=mutate)
        atheris.Fuzz()
