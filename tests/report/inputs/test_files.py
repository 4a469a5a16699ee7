"""Files as they really are: gzipped, torn, saved by other tools, or of another kind."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.report.any_input import check
from tests.report.spans import causes, ending, line, report_of, span, traffic
from whystop.model.errors import UserError
from whystop.report import document
from whystop.report.loading import load

CUT = line(span(ending("max_tokens", 100)))
CLEAN = (CUT + line(span(ending()), span(ending()))).encode()
MORE = (line(span(ending())) + line(span(ending()))).encode()
EXPORTS = [json.loads(text) for text in CLEAN.splitlines()]
PRETTY = b"".join(json.dumps(export, indent=2).encode() + b"\n" for export in EXPORTS)
ONE = {"resourceSpans": [batch for export in EXPORTS for batch in export["resourceSpans"]]}


def read(tmp_path, data):
    (tmp_path / "spans").write_bytes(data)
    return document.build(load([str(tmp_path / "spans")]))


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(gzip.compress(CLEAN), id="gzip"),
        pytest.param(b"".join(map(gzip.compress, CLEAN.splitlines(keepends=True))), id="gzip members"),
        pytest.param(b"\xef\xbb\xbf" + CLEAN.replace(b"\n", b"\r\n"), id="Windows"),
        pytest.param(b"".join(b"\xef\xbb\xbf" + each for each in CLEAN.splitlines(True)), id="joined marks"),
        pytest.param(CLEAN.replace(b"\n", b"\r"), id="carriage returns"),
        pytest.param(CLEAN.replace(b"\n", b""), id="end to end"),
        pytest.param(CLEAN.rstrip(), id="no last newline"),
        pytest.param(PRETTY, id="pretty"),
        pytest.param(b"\xef\xbb\xbf" + PRETTY.replace(b"\n", b"\r\n"), id="pretty on Windows"),
        pytest.param(PRETTY.replace(b"\n}\n", b"\n}"), id="pretty, end to end"),
        pytest.param(PRETTY.replace(b'"chat"', rb'"}] \" \\"'), id="brackets in a string"),
        pytest.param(json.dumps(ONE, indent="\t").encode(), id="one document"),
        pytest.param(json.dumps(ONE, indent=0).encode(), id="no indent"),
        pytest.param(json.dumps(EXPORTS).encode(), id="array"),
        pytest.param(json.dumps(EXPORTS, indent=4).encode(), id="pretty array"),
        pytest.param(b"[\n" + b",\n".join(CLEAN.splitlines()) + b"\n]", id="array of lines"),
        pytest.param(CLEAN.replace(b'"chat"', rb'"\ud800 \ud83d\ude00 \\ud800"'), id="half a surrogate pair"),
        pytest.param(CLEAN.replace(b'"chat"', b'"caf\xe9"'), id="not UTF-8"),
        pytest.param(
            CLEAN.replace(b'"name":"chat"', b'"events":null,"status":null,"a":NaN'), id="null and NaN"
        ),
        pytest.param(b"\n" + CLEAN.replace(b"\n", b" \n\n"), id="blank lines"),
        pytest.param(b'{"resourceMetrics":[]}\n{}\n' + CLEAN + b'{"resourceLogs":[]}\n', id="other signals"),
        pytest.param(CLEAN.replace(b'"intValue":"100"', b'"intValue":100'), id="bare integers"),
        pytest.param(
            CLEAN.replace(b'"attributes":[', b'"attributes":[{"key":"a","value":{}},'), id="no value"
        ),
    ],
)
def test_the_same_spans_give_the_same_report(tmp_path, data):
    expected = read(tmp_path, CLEAN)
    assert causes(expected) == {"end_of_turn": 2, "max_tokens": 1}
    assert read(tmp_path, data) == expected


def test_a_large_batch_reads_as_its_spans_do_one_by_one(tmp_path):
    spans = [made for made, _ in traffic(200)]
    assert report_of(tmp_path, line(*spans)) == report_of(tmp_path, *map(line, spans))


@pytest.mark.parametrize(
    ("data", "calls", "note"),
    [
        (CLEAN + CUT.encode()[:90], 3, "the last line is torn"),
        (CLEAN + b"\0" * 4096, 3, "the last line is torn"),
        (CUT.encode()[:90], 0, "the last line is torn"),
        (CLEAN[40:], 2, "could not read line 1; the rest was read"),
        (CLEAN + b'{"resourceSpans":[7]}\n[]x\n' + MORE, 5, "could not read line 3 and 1 more"),
        (CUT.encode()[:90] + b"\n" + MORE, 2, "could not read line 1; the rest was read"),
        (PRETTY[:600] + b"\n" + PRETTY, 3, "could not read line 1; the rest was read"),
        (PRETTY + PRETTY[:600], 3, "the last line is torn"),
        (CLEAN + b"[" * 200_000 + b"]" * 200_000 + b"\n", 3, "could not read line 3;"),
        (gzip.compress(CLEAN) + gzip.compress(CLEAN)[:40], 3, "the gzip data breaks off"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_damage_is_noted_and_the_rest_is_read(tmp_path, data, calls, note):
    report = read(tmp_path, data)
    assert report["calls"] == calls
    assert note in " ".join(report["notes"])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"model,tokens\nm,3\n", "text of another kind"),
        (b'{"level":"info"}\n' * 50, "JSON of another kind"),
        (b"[1, 2]\n", "of another kind"),
        (b'{"traces":[{"traceID":"1","rootServiceName":"a"}],"metrics":{}}', "JSON of another kind"),
        (json.dumps(ONE, indent=2).encode()[:900], "breaks off before the end"),
        (b"<!doctype html>\n<title>Jaeger UI</title>\n", "it is a web page"),
        (b"\0\0\x01\x9c\n\x99\x03\n", "it is binary"),
        (CLEAN.decode().encode("utf-16"), "UTF-16"),
        (b'{"resourceMetrics":[]}\n', "metrics or logs but no spans"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_file_of_another_kind_is_named(tmp_path, data, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, data)


def test_an_endless_line_is_refused(tmp_path):
    with pytest.raises(UserError, match="a line or JSON document of over 256 MB"):
        read(tmp_path, gzip.compress(b"x" * 2**20) * 10_000)


def test_one_bad_span_in_a_large_batch_costs_only_itself(tmp_path):
    spans = [span(ending()) for _ in range(100)]
    report = report_of(tmp_path, line(*spans, span(ending(), endTimeUnixNano="noon")))
    assert report["calls"] == 100
    assert report["notes"][0].endswith("not as OTLP spells them, left out: 1.")


def test_a_value_that_is_not_utf_8_is_kept(tmp_path):
    assert read(tmp_path, CLEAN.replace(b'"m"', b'"caf\xe9"'))["groups"][0]["model"] == "caf\ufffd"


NAMES = """
    whystop.cause whystop.outcome whystop.causes whystop.suspect whystop.summary whystop.token.limit
    whystop.token.generated whystop.stop.sequence whystop.cancellation.source whystop.finding.new
    code.file.path code.line.number gen_ai.operation.name gen_ai.request.model gen_ai.request.max_tokens
    gen_ai.request.stop_sequences gen_ai.response.finish_reasons gen_ai.usage.output_tokens error.type
    llm.invocation_parameters gen_ai.output.messages
""".split()  # noqa: SIM905
WORDS = st.sampled_from(["chat", "length", "max_tokens", "complete", "[1]", '{"stop":{}}', "[{}]", "\ud800"])
SCALARS = st.one_of(WORDS, st.text(max_size=5), st.integers(), st.floats(), st.booleans())


@given(
    st.lists(st.dictionaries(st.sampled_from(NAMES), SCALARS | st.lists(SCALARS, max_size=2)), max_size=3),
    st.integers(-(2**64), 2**64),
)
def test_any_values_give_a_report(entries, end_ns):
    base = {"gen_ai.operation.name": "chat"}
    lines = [line(span({**base, **entry}, endTimeUnixNano=str(end_ns))) for entry in entries]
    report = check("".join([CUT, *lines]).encode())
    assert report["calls"] >= 1
    assert not any(note.startswith("file:") for note in report["notes"])
