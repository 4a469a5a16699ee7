"""Exchanges modelled on public bug reports, each with its right reading. They live outside the project."""

import json

import anthropic
import openai
import pytest

import whystop
from tests.support.recordings import FOLDER
from tests.support.scripted import DROP, Script

FILE = FOLDER.parent / "cases" / "endings.jsonl"
CASES = [json.loads(line) for line in FILE.read_bytes().splitlines()] if FILE.is_file() else []
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])


def check(expect, cause, outcome, suspect, findings, summary):
    assert cause in expect.get("cause", [cause])
    assert outcome in expect.get("outcome", [outcome])
    assert suspect == expect.get("suspect", suspect), summary
    assert set(expect.get("findings", ())) <= set(findings)
    assert set(expect.get("no_findings", ())).isdisjoint(findings)
    assert not [words for words in expect.get("summary_lacks", ()) if words in (summary or "").lower()]


@each_case
def test_saved(case):
    (ending,) = whystop.explain(case["request"], f"HTTP/1.1 {case['status']}\n\n{case['body']}")
    check(case["expect"], ending.cause, ending.outcome, ending.suspect, ending.findings, ending.summary)


@pytest.fixture(scope="module")
def clients():
    options = {"api_key": "unused", "max_retries": 0, "base_url": "http://127.0.0.1:1"}
    with openai.OpenAI(**options) as of_openai, anthropic.Anthropic(**options) as of_anthropic:
        yield of_openai, of_anthropic


def send(clients, url, case):
    of_openai = clients[0].with_options(base_url=url)
    of_anthropic = clients[1].with_options(base_url=url.removesuffix("/v1"))
    resource, needed = {
        "chat": (of_openai.chat.completions, ["messages"]),
        "completions": (of_openai.completions, ["prompt"]),
        "responses": (of_openai.responses, ["input"]),
        "messages": (of_anthropic.messages, ["messages", "max_tokens"]),
    }[case["api"]]
    body = dict(case["request"])
    named = {name: body.pop(name) for name in ("model", "stream", *needed) if name in body}
    try:
        reply = resource.create(**named, extra_body=body)
        return list(reply) if named.get("stream") else reply
    except (openai.APIError, anthropic.APIError) as error:
        return error


@each_case
def test_live(captured, server, clients, case):
    steps = [case["body"].encode()] + [DROP] * (case.get("then") == "reset")
    server.will_send(Script(steps, case["status"], case["content_type"]))
    send(clients, server.url, case)
    (seen,) = [span.attributes for span in captured.spans() if "whystop.cause" in span.attributes]
    findings = [name.removeprefix("whystop.finding.") for name in seen]
    verdict = [seen[f"whystop.{name}"] for name in ("cause", "outcome", "suspect")]
    check(case["expect"], *verdict, findings, seen.get("whystop.summary"))
