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

from tests.report.spans import ending, line, span, traffic_lines, write
from tests.support.programs import environment, run_whystop
from whystop.cli.main import main

DOCS = (Path(__file__).parents[2] / "docs" / "report.md").read_text(encoding="utf-8")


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
    titles = [each for each in text.splitlines()[1:] if each and not each.startswith(" ")]
    expected = (
        "Suspect endings, Causes for shop, Token limits, Findings, Stops, Cancellations, Worst call sites"
    )
    assert ", ".join(titles) == expected
    assert text.startswith(f"1,500 generations, {data['suspect']} suspect")
    assert rows(text)[4] == f"{data['problems'][0]['count']} truncated: max_tokens"
    site = data["call_sites"][0]
    assert f"{site['suspect']} support/digest.py:48 {site['trace_ids'][0]}" in rows(text)
    assert "at least 256" in text
    assert all(finding["remedy"] in " ".join(text.split()) for finding in data["findings"])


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
    assert "No difference is both" in report("good.jsonl", "--baseline", "good.jsonl")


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
        ("bad.jsonl --baseline good.jsonl --fail-on regression", 1, "Failed: 2 regressions found."),
        ("good.jsonl --baseline bad.jsonl --fail-on regression", 0, "Passed: 0 regressions found."),
        ("good.jsonl --baseline bad.jsonl --fail-on change", 1, "Failed: 3 changes found."),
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
        ("good.jsonl --fail-on regression", 2, "add --baseline FILE or --by"),
        ("good.jsonl --fail-on truncation", 2, "did you mean truncated?"),
        ("good.jsonl --fail-on truncated>0.05", 2, "a name and a percentage"),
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
    check = {"name": "failed", "most": 0, "count": 1, "share": 1, "failed": True}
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


def test_the_documented_example_is_real(report):
    example = DOCS.split("```text\n")[1].split("```")[0]
    assert example in report("bad.jsonl", "--baseline", "good.jsonl")


def test_the_json_has_exactly_the_documented_fields(report, tmp_path):
    documented, found = {}, {}
    for row in DOCS.split("## The JSON format")[1].split("\n## ")[0].split("|---|---|\n")[1].splitlines():
        owners, fields = (re.findall(r"`(\w+)`", cell) for cell in row.split("|")[1:3])
        documented.update({owner: set(fields) for owner in owners or ["report"]})

    def walk(name, value):
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                assert found.setdefault(name, set(item)) == set(item)
                for key, inner in item.items():
                    walk(key, inner)

    write(tmp_path / "day.jsonl", *traffic_lines(500))
    rules = ("--fail-on", "change,suspect")
    walk("report", json.loads(report("day.jsonl", "--by", "service.version", "--json", *rules, status=1)))
    assert found == documented
