"""The same calls give the same report, whichever tool wrote them.

tests/stack/test_report_from_jaeger.py does this with a running Jaeger, and remakes the recordings of it.
"""

import base64
import gzip
import io
import json
from pathlib import Path
from unittest.mock import ANY

import openai
import pytest
from google.protobuf import json_format
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace.export import ConsoleSpanExporter
from opentelemetry.trace import StatusCode

from tests.report.spans import causes, report_of
from tests.support.captured import Captured
from tests.support.scripted import completion, whole
from whystop.cli.main import main
from whystop.report import document
from whystop.report.loading import load

DATA = Path(__file__).parents[1] / "data"
RELEASED_RUN = DATA / "run-0.1.0.jsonl.gz"


@pytest.fixture
def finished(server):
    """Real calls under a parent, and a failed call of another instrumentation's."""
    captured = Captured().instrument()
    tracer = captured.tracer_provider.get_tracer("peer")
    server.will_send(whole(completion("It was a", "length", 3)), whole(completion(tokens=2)))
    chat = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m"}
    with openai.OpenAI(base_url=server.url, api_key="key") as client:
        for stop in (None, ["\n", "é"]):
            with tracer.start_as_current_span("chat", attributes=chat):
                client.chat.completions.create(model="m", messages=[], max_tokens=3, stop=stop)
    with tracer.start_as_current_span("chat", attributes=chat) as failing:
        failing.record_exception(TimeoutError())
        failing.set_status(StatusCode.ERROR)
    return captured.exporter.get_finished_spans()


def in_hexadecimal(value):
    if isinstance(value, dict):
        return {
            k: base64.b64decode(v).hex() if k.endswith("Id") else in_hexadecimal(v) for k, v in value.items()
        }
    return list(map(in_hexadecimal, value)) if isinstance(value, list) else value


def test_tempo_and_the_console_exporter(tmp_path, finished):
    # Tempo answers with protobuf's own JSON, in which ids are base64.
    batches = json_format.MessageToDict(encode_spans(finished))["resourceSpans"]
    expected = report_of(tmp_path, json.dumps({"resourceSpans": in_hexadecimal(batches)}))
    assert causes(expected) == {"max_tokens": 1, "end_or_stop": 1, "cancelled": 1}
    assert expected["duplicate_spans"] == 2

    from_grafana = json.dumps({"batches": in_hexadecimal(batches)}, indent=2)
    from_grafana = from_grafana.replace('"scopeSpans"', '"instrumentationLibrarySpans"')
    from_grafana = from_grafana.replace('"scope"', '"instrumentationLibrary"')
    console = io.StringIO()
    ConsoleSpanExporter(out=console).export(finished)
    texts = (
        json.dumps({"batches": batches}),
        json.dumps({"trace": {"resourceSpans": batches}}),
        from_grafana,
    )
    for text in (*texts, console.getvalue()):
        assert same_to_the_second(report_of(tmp_path, text)) == same_to_the_second(expected)

    chatty = report_of(
        tmp_path, "[INFO] started {\n", console.getvalue(), '{"body": "x", "severity_text": ""}\n'
    )
    assert causes(chatty) == causes(expected)
    assert "could not read line 1; the rest was read" in chatty["notes"][0]


def same_to_the_second(report):
    """Some formats round their times to microseconds, which may move a call into the next bucket."""
    return {**report, "start": report["start"][:16], "end": None, "timeline": None}


@pytest.mark.parametrize("name", ["jaeger-page.json.gz", "jaeger-v3.json.gz"])
def test_what_a_real_jaeger_made_of_a_run(name):
    assert document.build(load([str(DATA / name)])) == document.build(load([str(RELEASED_RUN)]))


def test_one_span_in_two_formats_counts_once():
    report = document.build(load([str(RELEASED_RUN), str(DATA / "jaeger-page.json.gz")]))
    assert (report["calls"], report["duplicate_spans"]) == (10, 10)


def holds(new, old, path=()):
    """Yields the places where a field of the old report is gone or has changed."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from holds(new.get(key, KeyError), value, (*path, key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        # Entries that tie may stand in another order.
        for entry in old:
            yield from min((list(holds(other, entry, path)) for other in new), key=len)
    elif new != old:
        yield path, old, new


def test_a_released_run_file_gives_all_of_its_released_report(capsys):
    """Both were made by whystop 0.1.0."""
    released = json.loads(gzip.decompress((DATA / "report-0.1.0.json.gz").read_bytes()))
    run = str(RELEASED_RUN)
    assert main(["report", run, "--baseline", run, "--fail-on", "regression,truncated>50%", "--json"]) == 0
    # The corrections: each choice counts under its limit, a limit that cut replies is no advice, and
    # neither is a floor where none was cut.
    assert list(holds(json.loads(capsys.readouterr().out), released)) == [
        (("groups", "limits", "count"), 4, 5),
        (("groups", "advice", "limit"), 8, 9),
        (("groups", "advice"), ANY, None),
    ]
