"""`whystop report`, from its arguments to its output and exit status."""

import gzip
import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.report.spans import ending, fleet_lines, line, span, traffic_lines, write
from tests.support.programs import environment, run_whystop
from whystop.cli.main import main

DOCS = (Path(__file__).parents[3] / "docs" / "report.md").read_text(encoding="utf-8")


@pytest.fixture
def report(tmp_path, monkeypatch, capsys):
    """Runs the command beside two files: 5% of good.jsonl is truncated, and 30% of bad.jsonl."""
    monkeypatch.chdir(tmp_path)
    for name, cut in (("good.jsonl", 10), ("bad.jsonl", 60)):
        write(tmp_path / name, *[ending(tokens=90)] * (200 - cut), *[ending("max_tokens", 100)] * cut)

    def run(*arguments, status=0):
        assert main(["report", *arguments]) == status
        out, err = capsys.readouterr()
        return err if status == 2 else out

    return run


def rows(text):
    return [" ".join(each.split()) for each in text.splitlines()]


def test_every_section_with_the_most_important_first(report, tmp_path):
    write(tmp_path / "day.jsonl", *traffic_lines(1500))
    text, data = report("day.jsonl"), json.loads(report("day.jsonl", "--json"))
    titles = [each for each in text.splitlines()[2:] if each and not each.startswith(" ")]
    expected = "Suspect endings, When it went wrong, Causes for shop, Token limits, Stops"
    assert ", ".join(titles) == expected
    assert text.startswith(f"1,500 generations, {data['suspect']} suspect")
    assert rows(text)[5] == f"{data['problems'][0]['count']} truncated: max_tokens"
    assert "at support/digest.py:48 in digest.summarise" in rows(text)
    assert f"Set the limit to {data['problems'][0]['suggested']} (an estimate)." in text
    assert [text.count(f"with {finding['finding']}") > 0 for finding in data["findings"]] == [True, True]


def test_users_text_stays_text(report, tmp_path):
    odd = "[red]\x1b[2J\u202e:smile:\n"
    names = "gen_ai.request.model whystop.workload whystop.stop.sequence whystop.cancellation.source"
    more = ["whystop.summary", "code.file.path", "code.function.name", "whystop.outcome"]
    attributes = {**ending("cancelled"), **dict.fromkeys(names.split() + more, odd)}
    write(tmp_path / "odd.jsonl", line(span(attributes, traceId=odd), service__name=odd), ending())
    for options in ([], ["--by", "workload"], ["--baseline", "good.jsonl"]):
        text = report("odd.jsonl", *options)
        assert r"[red]\x1b[2J\u202e:smile:\n" in text
        assert text.replace("\n", "").isprintable()


def test_baseline(report):
    text = report("bad.jsonl", "--baseline", "good.jsonl")
    assert "truncated: max_tokens 5.0% 30.0% +25.0 +17.9 to +32.1 worse" in rows(text)
    assert "mean output tokens 90.5 93.0 +2.5 +1.8 to +3.2" in rows(text)
    assert "No regression against good.jsonl." in report("good.jsonl", "--baseline", "good.jsonl")


def cut_of(size, cut, **named):
    return [ending(**named)] * (size - cut) + [ending("max_tokens", **named)] * cut


@pytest.mark.parametrize(
    ("before", "after", "status", "verdict"),
    [
        (
            cut_of(30, 0, workload="digest") + cut_of(30, 0),
            cut_of(30, 10, workload="digest") + cut_of(30, 0),
            1,
            "Failed: truncated (max_tokens) rose from 0.0% to 33.3% (+33.3 points) in workload digest, "
            "against before.",
        ),
        (
            cut_of(30, 0, whystop__origin="GET /a") + cut_of(30, 0, whystop__origin="GET /b"),
            cut_of(30, 10, whystop__origin="GET /a") + cut_of(30, 20, whystop__origin="GET /b"),
            1,
            "Failed: truncated (max_tokens) rose from 0.0% to 66.7% (+66.7 points) in GET /b, "
            "against before, with 1 more regression below.",
        ),
        (
            cut_of(10, 0),
            cut_of(10, 2),
            0,
            "Too few to tell: 10 and 10 generations cannot rule out a rise of 10 points against before, "
            "and about 82 a side would do.",
        ),
        (
            cut_of(500, 0) + cut_of(5, 0, workload="rare"),
            cut_of(500, 0) + cut_of(5, 1, workload="rare"),
            0,
            "No regression overall against before, but too few to tell in rare, "
            "where about 82 generations a side would show a rise of 10 points.",
        ),
        (
            cut_of(300, 3),
            cut_of(300, 4, whystop__origin="GET /a"),
            0,
            "Passed: no regression against before.",
        ),
    ],
    ids=["one", "two", "too few", "too few in a workload", "a baseline with no origins"],
)
def test_the_verdict_is_one_sentence(report, tmp_path, before, after, status, verdict):
    write(tmp_path / "before", *before), write(tmp_path / "after", *after)
    text = report("after", "--baseline", "before", "--fail-on", "regression", status=status)
    assert text.splitlines()[2] == verdict
    assert ("Passed" in text) == verdict.startswith("Passed")
    assert "vanished" not in text


def test_new_and_vanished_workloads_are_listed(report, tmp_path):
    write(tmp_path / "before", *cut_of(30, 0), *cut_of(10, 1, workload="old"))
    write(tmp_path / "after", *cut_of(30, 0), *cut_of(20, 5, workload="fresh"))
    listed = rows(report("after", "--baseline", "before").partition("New and vanished workloads")[2])
    assert listed[2:6] == ["fresh 20 40.0% 25.0%", "new", "old 10 25.0% 10.0%", "vanished"]


def test_an_empty_report_gives_a_next_step(report, tmp_path):
    text = report(str(write(tmp_path / "web.jsonl", {"http.route": "/"})))
    assert "Of 1 span, none counts as a generation." in text
    assert "whystop run --out run.jsonl -- python app.py" in rows(text)


@pytest.mark.parametrize(
    ("given", "link"),
    [
        ("https://g.test/explore?id={trace_id}&x=1", "https://g.test/explore?id=ID&x=1"),
        ("https://g.test/explore?id=", "https://g.test/explore?id=ID"),
        ("http://j.test/jaeger/trace", "http://j.test/jaeger/trace/ID"),
        ("http://j.test:16686", "http://j.test:16686/trace/ID"),
    ],
)
def test_trace_ids_become_links(report, tmp_path, given, link):
    write(tmp_path / "one", line(span(ending("error"), traceId="ab" * 16)))
    assert link.replace("ID", "ab" * 16) in rows(report("one", "--trace-url", given))


def test_a_service_and_a_time_can_be_chosen(report, tmp_path):
    lines = [line(span(ending(), hour * 3600), service__namespace="eu") for hour in range(5)]
    write(tmp_path / "hours", *lines, line(span(ending(), 7200), service__name="workshop"))
    times = ("--since", "2026-09-21T15:00Z", "--until", "2026-09-21T20:00+02:00")
    for name in ("shop", "eu/shop"):
        assert report("hours", "--service", name, *times).startswith("3 generations")


@pytest.mark.parametrize(
    ("by", "attribute", "values", "pairs"),
    [
        (
            "temperature",
            "gen_ai.request.temperature",
            [1.0, 0.2, 1, None],
            [("0.2", "1"), ("0.2", "(not set)")],
        ),
        ("service.version", "service.version", ["1.9", "1.10"], [("1.9", "1.10")]),
        ("tenant", "tenant", ["z", "a"], [("z", "a")]),
    ],
)
def test_by_compares_each_value_with_the_first(report, tmp_path, by, attribute, values, pairs):
    def on_span_or_resource(second, value):
        if by == "service.version":
            return line(span(ending(), second), **{attribute: value})
        return line(span(ending(**{attribute: value}), second))

    write(tmp_path / "mixed.jsonl", *reversed([on_span_or_resource(*pair) for pair in enumerate(values)]))
    comparisons = json.loads(report("mixed.jsonl", "--by", by, "--json"))["comparisons"]
    assert [(each["before"], each["after"]) for each in comparisons] == pairs


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (
            "bad.jsonl --baseline good.jsonl --fail-on regression",
            1,
            "Failed: truncated (max_tokens) rose from 5.0%",
        ),
        (
            "good.jsonl --baseline bad.jsonl --fail-on regression",
            0,
            "Passed: truncated (max_tokens) fell from 30.0% to 5.0%",
        ),
        (
            "good.jsonl --baseline bad.jsonl --fail-on change",
            1,
            "Failed: truncated (max_tokens) fell from 30.0%",
        ),
        ("good.jsonl --fail-on truncated>5%", 0, "Passed: truncated is 5.0% (10), and 5% is allowed."),
        ("good.jsonl --fail-on max_tokens>4.9%", 1, "Failed: max_tokens is 5.0%"),
        ("good.jsonl bad.jsonl good.jsonl --fail-on failed,Suspect>17.5%", 0, "suspect is 17.5% (70)"),
        ("good.jsonl --fail-on broken_json --fail-on truncated", 1, "and none is allowed"),
        ("good.jsonl --by model", 0, "nothing to compare, since it is m in every call"),
        ("empty", 0, "No generations were found."),
        ("empty --fail-on failed", 2, "no generations to judge in empty"),
        ("good.jsonl --baseline empty", 2, "no generations to compare with in empty"),
        ("good.jsonl --by model --fail-on regression", 2, "nothing to compare"),
        ("good.jsonl --by temprature", 2, "no span or resource has that attribute"),
        ("good.jsonl --fail-on regression", 2, "add --baseline FILE"),
        ("good.jsonl --fail-on truncation", 2, "did you mean truncated?"),
        ("good.jsonl --fail-on truncated>0.05", 2, "a name and a percentage"),
        ("", 2, "name files of spans, or else a Jaeger"),
        ("good.jsonl --jaeger localhost", 2, "name files of spans, or else a Jaeger"),
        ("--jaeger ftp://localhost", 2, "expected the address of its web page"),
        ("--jaeger http://me:secret@localhost", 2, "takes no user or password"),
        ("good.jsonl --since yesterday", 2, "expected a time ago"),
        ("good.jsonl --since 1h --until 2h", 2, "must lie before --until"),
        ("good.jsonl --service other", 0, "left out by --service, --since or --until: 200."),
        ("good.jsonl --trace-url javascript:alert(1)", 2, "expected an address"),
        ("absent.jsonl", 2, "cannot read absent.jsonl: no such file"),
        (".", 2, "cannot read .: Is a directory"),
        ("good.jsonl --html absent/page.html", 2, "no such folder"),
        ("--html good.jsonl bad.jsonl", 2, "looks like a file of spans"),
    ],
)
def test_exit_status(report, tmp_path, arguments, status, message):
    (tmp_path / "empty").touch()
    assert message in report(*arguments.split(), status=status)


def test_json_from_a_pipe_is_alone_on_stdout():
    lines = line(span(ending("error"))) + '{"resourceSp'
    done = run_whystop("report", "-", "--json", "--fail-on", "failed", stdin=lines, status=1)
    check = {"name": "failed", "most": 0, "count": 1, "share": 1, "failed": True, "feature": None}
    assert json.loads(done.stdout)["checks"] == [check]
    assert "standard input: the last line is torn" in done.stderr


def test_a_terminal_shows_progress(tmp_path):
    (tmp_path / "spans.gz").write_bytes(gzip.compress(line(span(ending())).encode()))
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "whystop", "report", tmp_path / "spans.gz"]
    with subprocess.Popen(
        command, env=environment(TERM="xterm"), stdout=subprocess.PIPE, stderr=terminal
    ) as p:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # how Linux says that the other end has closed
            while more := os.read(screen, 4096):
                shown += more
        assert p.stdout.read().startswith(b"1 generation, none suspect.")
    os.close(screen)
    size = (tmp_path / "spans.gz").stat().st_size
    assert f"{size}/{size} bytes".encode() in shown


def test_the_documented_example_is_real(report, tmp_path):
    example = DOCS.split("## Comparing")[1].split("```text\n")[1].split("```")[0]
    text = report("bad.jsonl", "--baseline", (tmp_path / "good.jsonl").rename("before.jsonl").name)
    assert [piece for piece in example.split("...\n") if piece not in text] == []


def test_the_json_has_exactly_the_documented_fields(report, tmp_path):
    documented, found = {}, {}
    for row in DOCS.split("## The JSON format")[1].split("\n## ")[0].split("|---|---|\n")[1].splitlines():
        owners, fields = (re.findall(r"`([\w.]+)`", cell) for cell in row.split("|")[1:3])
        documented.update({owner: set(fields) for owner in owners or ["report"]})

    def walk(name, value):
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict) and name != "harms":
                assert found.setdefault(name, set(item)) == set(item)
                for key, inner in item.items():
                    walk(f"{name}.{key}" if f"{name}.{key}" in documented else key, inner)

    write(tmp_path / "day.jsonl", *traffic_lines(500))
    write(tmp_path / "fleet.jsonl", *fleet_lines(1500))
    options = ("--json", "--fail-on", "change,suspect")
    walk("report", json.loads(report("day.jsonl", "--by", "service.version", *options, status=1)))
    walk("report", json.loads(report("fleet.jsonl", "--baseline", "good.jsonl", *options, status=1)))
    stalled = ending(
        "stream_cut",
        whystop__stream__silent_seconds=60,
        whystop__stream__age_seconds=61,
        whystop__attempt=2,
        limit=16,
    )
    write(
        tmp_path / "mixed.jsonl", *[stalled] * 30, *[ending()] * 30, line(span(ending()), service__name="a")
    )
    walk("report", json.loads(report("mixed.jsonl", "--json", "--service", "shop")))
    write(
        tmp_path / "canary.jsonl",
        *(
            line(
                span(ending("error" if n > 500 and not n % 9 else "end_of_turn", whystop__callers="a.b"), n),
                service__version=str(n > 500 and not n % 9),
            )
            for n in range(1500)
        ),
    )
    walk("report", json.loads(report("canary.jsonl", "--json")))
    assert found == documented
