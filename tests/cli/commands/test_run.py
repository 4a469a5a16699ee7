"""`whystop run`, on real programs that use the real openai client."""

import gzip
import json
import sys

import pytest
from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.cli.observed_app import run_app
from tests.support.programs import run_whystop
from tests.support.scripted import completion, whole


def words(text):
    return [line.split() for line in text.splitlines()]


def test_table_summary_and_call_site_go_to_stderr(tmp_path, server):
    cut = whole(completion("It was a", "length", 3))
    server.will_send(cut, cut, whole(completion("Hi.", "stop", 2)))
    source = """
        with whystop.workload("digest"):
            ask(), ask(), ask()
        print(input())
        raise SystemExit(3)
    """
    done = run_app(tmp_path, server, source, "--out", "spans.jsonl", stdin="typed\n", status=3)
    assert done.stdout == "typed\n"
    assert "whystop: 3 generations, 2 suspect (66.7%): 2 truncated." in done.stderr
    assert "Causes for [red]m\n" in done.stderr
    assert ["digest", "truncated:", "max_tokens", "2", "66.7%"] in words(done.stderr)
    assert ["complete:", "end_of_turn", "1", "33.3%"] in words(done.stderr)
    assert done.stderr.count("limit of 3 tokens") == 1
    assert "at app.py:6 in ask" in done.stderr
    lines = (tmp_path / "spans.jsonl").read_text().splitlines()
    assert len(lines) == 3
    # Only the ids differ from protobuf's JSON, and hex digits happen to be base64 too.
    (span,) = json_format.Parse(lines[0], ExportTraceServiceRequest()).resource_spans[0].scope_spans[0].spans
    assert (span.name, span.kind) == ("chat [red]m", span.SPAN_KIND_CLIENT)


def test_child_processes_are_observed_even_if_killed(tmp_path, server):
    source = """
        import os, subprocess, sys
        if sys.argv[1:]:
            ask()
            os.kill(os.getpid(), 9)
        subprocess.run([sys.executable, __file__, "child"], cwd="/")
        if os.fork() == 0:
            ask()
            os._exit(0)
        os.wait()
        ask()
    """
    done = run_app(tmp_path, server, source, "--out", "spans.jsonl.gz", OTEL_TRACES_SAMPLER="always_off")
    assert "whystop: 3 generations" in done.stderr
    lines = gzip.decompress((tmp_path / "spans.jsonl.gz").read_bytes()).splitlines()
    assert len({json.dumps(json.loads(line)["resourceSpans"][0]["resource"]) for line in lines}) == 3


@pytest.mark.parametrize(
    ("flags", "variables", "message"),
    [
        ([], {}, "no generations were observed: the program imported no client that whystop knows"),
        ([], {"WHYSTOP_HTTP": "off"}, "no generations were observed: WHYSTOP_HTTP is off"),
        (["-S"], {}, "install it in the Python environment that the program uses"),
        ([], {"OTEL_SDK_DISABLED": "true"}, "because OTEL_SDK_DISABLED is true"),
    ],
)
def test_says_why_nothing_was_observed(flags, variables, message):
    assert message in run_whystop("run", sys.executable, *flags, "-c", "pass", **variables).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "name a program to run"),
        (["--out", "kept", "--", "pyhton"], 127, "cannot run pyhton: no such program"),
        (["--out", "kept", "app.py"], 126, "try: whystop run -- python app.py"),
        (["--out", "absent/spans", "touch", "ran"], 2, "cannot write absent/spans: No such file"),
        (["--out", ".", "touch", "ran"], 2, "--out takes a regular file"),
    ],
)
def test_mistakes_are_explained_before_anything_is_touched(tmp_path, arguments, status, message):
    (tmp_path / "app.py").write_text("")
    (tmp_path / "kept").write_text("last run")
    (line,) = run_whystop("run", *arguments, cwd=tmp_path, status=status).stderr.splitlines()
    assert message in line
    assert (tmp_path / "kept").read_text() == "last run"
    assert not (tmp_path / "ran").exists()
