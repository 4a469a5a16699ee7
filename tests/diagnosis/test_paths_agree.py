"""Every case through each path to a verdict: live, `explain`, replay, a batch and another instrumentation.

A batch and a span hold whole replies alone, so streams take the first three.
"""

import json

import pytest

import whystop
from tests.diagnosis.test_cases import CASES, body_of, clients, send  # noqa: F401
from tests.report.spans import line, report_of, span
from tests.support.scripted import DROP, Script
from whystop import formats
from whystop.cli.main import main
from whystop.formats.resending import unlisted
from whystop.model.vocabulary import SUSPECT_FINDINGS
from whystop.replay import sending

WHOLE = [
    case for case in CASES if not case["request"].get("stream") and case["content_type"].endswith("json")
]
REPLAYED = ("chat", "completions", "responses", "messages", "gemini", "ollama")
UNASKED_STREAM = "sse-for-a-plain-call"
"""A client fails on it. `explain` reads what it is given, since a saved request often lacks `stream`."""


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case["name"])


def path_of(case):
    return case.get("path") or {"chat": "/v1/chat/completions"}.get(case["api"], f"/v1/{case['api']}")


def script(case):
    steps = [body_of(case)] + [DROP] * (case.get("then") == "reset")
    return Script(steps, case["status"], case["content_type"], case.get("headers", {}))


def of_endings(endings):
    """The causes of all choices, and the findings and waste of those that are suspect."""
    spoiled = [(e.cause, sorted(SUSPECT_FINDINGS.intersection(e.findings))) for e in endings if e.suspect]
    return sorted((ending.outcome, ending.cause) for ending in endings), sorted(spoiled)


def of_report(report):
    causes = [(each["outcome"], each["cause"]) for each in report["causes"] for _ in range(each["count"])]
    spoiled = [(each["cause"], each["findings"]) for each in report["problems"] for _ in range(each["count"])]
    return sorted(causes), sorted(spoiled)


def explained(case):
    headers = "".join(f"{name}: {value}\n" for name, value in case.get("headers", {}).items())
    saved = (
        body_of(case) if "body_base64" in case else f"HTTP/1.1 {case['status']}\n{headers}\n{case['body']}"
    )
    return of_endings(whystop.explain(case["request"], saved))


@pytest.fixture
def report(capsys):
    def report(path):
        capsys.readouterr()
        assert main(["report", str(path), "--json"]) == 0
        return of_report(json.loads(capsys.readouterr().out))

    return report


@each(CASES)
def test_a_live_call_and_its_stored_span(case, server, clients, tmp_path, monkeypatch, report):  # noqa: F811
    (run := tmp_path / "run.jsonl").touch()
    monkeypatch.setenv("WHYSTOP_RUN_FILE", str(run))
    server.will_send(script(case))
    with whystop.capture() as endings:
        send(clients, server.url, case)
    assert of_endings(endings) == report(run)
    assert (of_endings(endings) == explained(case)) == (case["name"] != UNASKED_STREAM)


@each([case for case in CASES if case["api"] in REPLAYED])
def test_a_replay(case, server, tmp_path, report, monkeypatch):
    monkeypatch.setattr(sending, "_FIRST_PAUSE", 0)
    (ending,) = whystop.explain({"messages": [], "max_tokens": 1}, {"choices": [{"finish_reason": "length"}]})
    kept = {"version": 2, "end_ns": 1, "api": case["api"], "request": case["request"], "reply": {}}
    kept |= {"url": server.url.removesuffix("/v1") + path_of(case), "ending": vars(ending)}
    (tmp_path / "00000000-1-00000000.json").write_text(json.dumps(kept))
    server.default = script(case)
    unsafe = unlisted(case["request"], formats.known()[case["api"]].resending.safe)
    allowed = [option for each in unsafe for option in ("--allow", each.name)]
    main(["replay", str(tmp_path), "--unchanged", "--yes", "--out", str(tmp_path / "run.jsonl"), *allowed])
    assert (report(tmp_path / "run.jsonl") == explained(case)) == (case["name"] != UNASKED_STREAM)


@each(WHOLE)
def test_a_batch(case, tmp_path, report):
    result = {"custom_id": "a", "response": {"status_code": case["status"], "body": json.loads(case["body"])}}
    asked = {"custom_id": "a", "url": path_of(case), "body": case["request"]}
    (tmp_path / "batch.jsonl").write_text(f"{json.dumps(asked)}\n{json.dumps(result)}")
    assert report(tmp_path / "batch.jsonl") == explained(case)


@each([case for case in WHOLE if case["status"] == 200])
def test_another_instrumentations_span(case, tmp_path):
    bodies = {"input.value": json.dumps(case["request"]), "output.value": case["body"]}
    made = report_of(
        tmp_path, line(span({"openinference.span.kind": "LLM", **bodies}), scope="openinference")
    )
    assert of_report(made) == explained(case)
