"""Made-up exchanges, modelled on what servers really send, each with its right reading."""

import base64
import json
import re
from pathlib import Path

import anthropic
import httpx
import openai
import pytest

import whystop
from tests.support.scripted import DROP, Script

FILES = sorted((Path(__file__).parent / "cases").glob("*.jsonl"))
CASES = [json.loads(line) for file in FILES for line in file.read_bytes().splitlines()]
EXPECTATIONS = {"cause", "outcome", "suspect", "findings", "no_findings", "summary_lacks", "summary_has"}
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])


def body_of(case):
    return base64.b64decode(case["body_base64"]) if "body_base64" in case else case["body"].encode()


def check(expect, cause, outcome, suspect, findings, summary):
    assert set() < expect.keys() <= EXPECTATIONS
    assert "cause" not in expect or cause in expect["cause"]
    assert "outcome" not in expect or outcome in expect["outcome"]
    assert "suspect" not in expect or suspect == expect["suspect"], summary
    assert "summary_has" not in expect or re.search(expect["summary_has"], summary.lower()), summary
    assert set(expect.get("findings", ())) <= set(findings)
    assert set(expect.get("no_findings", ())).isdisjoint(findings)
    assert not [words for words in expect.get("summary_lacks", ()) if words in (summary or "").lower()]


@each_case
def test_saved(case):
    headers = "".join(f"{name}: {value}\n" for name, value in case.get("headers", {}).items())
    saved = (
        body_of(case) if "body_base64" in case else f"HTTP/1.1 {case['status']}\n{headers}\n{case['body']}"
    )
    (ending,) = whystop.explain(case["request"], saved)
    check(case["expect"], ending.cause, ending.outcome, ending.suspect, ending.findings, ending.summary)


@pytest.fixture(scope="module")
def clients():
    options = {"api_key": "unused", "max_retries": 0, "base_url": "http://127.0.0.1:1"}
    with openai.OpenAI(**options) as of_openai, anthropic.Anthropic(**options) as of_anthropic:
        yield of_openai, of_anthropic


def send(clients, url, case):
    if "path" in case:
        return httpx.post(url.removesuffix("/v1") + case["path"], json=case["request"])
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
    steps = [body_of(case)] + [DROP] * (case.get("then") == "reset")
    server.will_send(Script(steps, case["status"], case["content_type"], case.get("headers", {})))
    send(clients, server.url, case)
    (seen,) = [span.attributes for span in captured.spans() if "whystop.cause" in span.attributes]
    findings = [name.removeprefix("whystop.finding.") for name in seen]
    verdict = [seen[f"whystop.{name}"] for name in ("cause", "outcome", "suspect")]
    check(case["expect"], *verdict, findings, seen.get("whystop.summary"))
