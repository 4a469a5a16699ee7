"""Real exchanges in the vendors' own formats, replayed over a socket."""

import base64
import json
import re

import pytest
import requests

import whystop
from tests.support.native import root
from tests.support.recordings import FOLDER
from tests.support.scripted import Script

pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="the recordings are not part of the project")

NO_GENERATION = re.compile("embed|rerank")
# Worked out apart from whystop's readers. The first word that a reply holds says what its outcome may be.
OUTCOMES = {
    rb'"(guardrail_intervened|INTERVENED|SAFETY|MODEL_ARMOR)"': "filtered",
    rb'"UNEXPECTED_TOOL_CALL"': "failed",
    rb'(?i)reason": ?"(max_tokens|length)"': "truncated",
    b"": "complete",
}
# Both are true: the first reply is empty, and the second was stopped inside a control token.
WITH_A_FINDING = {"invoke:9": "empty_output", "invoke:20": "stop_too_generic"}


def exchanges():
    for file in sorted((FOLDER / "native").glob("*.jsonl")):
        for number, line in enumerate(file.read_bytes().splitlines(), 1):
            record = json.loads(line)
            body = base64.b64decode(record.get("body_base64") or "") or record["body"].encode()
            yield f"{file.stem}:{number}", record, body


def allowed_outcome(status, body):
    body += b"".join(map(base64.b64decode, re.findall(rb'"bytes":"([^"]+)"', body)))
    return "failed" if status != 200 else next(o for words, o in OUTCOMES.items() if re.search(words, body))


def test_every_recording(captured, server):
    found, complete = [], 0
    for name, record, body in exchanges():
        captured.exporter.clear()
        server.will_send(Script([body], record["status"], record["content_type"]))
        assert requests.post(root(server) + record["path"], json=record["request"]).content == body
        if NO_GENERATION.search(record["path"]):
            assert captured.spans() == [], name
            continue
        attributes = captured.attributes()
        assert attributes["whystop.outcome"] == allowed_outcome(record["status"], body), name
        saved = body if record["status"] == 200 else b"HTTP/1.1 %d Error\n\n%s" % (record["status"], body)
        assert whystop.explain(record["request"], saved)[0].cause == attributes["whystop.cause"], name
        if attributes["whystop.outcome"] == "complete":
            complete += 1
            found += [(name, key) for key in attributes if key.startswith("whystop.finding.")]
    assert found == [(name, f"whystop.finding.{finding}") for name, finding in WITH_A_FINDING.items()]
    assert complete > 150
