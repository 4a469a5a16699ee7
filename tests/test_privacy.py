"""A marker in prompts, outputs, tool arguments, keys, URLs and servers' errors shows nowhere."""

import json
import logging

import pytest

from tests.support import paths, replies
from tests.support.apis import Api
from tests.support.captured import Captured
from tests.support.models import gpt2
from tests.support.programs import run_whystop
from tests.support.scripted import RESET, completion, sse, whole

MARKER = "zq7marker"
PROMPT = {"role": "user", "content": MARKER}
PROMPTS = {Api.COMPLETIONS: {"prompt": MARKER}, Api.RESPONSES: {"input": MARKER}}
STOPS = {Api.MESSAGES: {"stop_sequences": ["END"]}, Api.RESPONSES: {}}
OUTPUTS = [
    [MARKER, " and"],
    [MARKER + " "] * 200,
    [MARKER, " END ", MARKER, " end ", MARKER],
    [MARKER, "<|im_end|>", MARKER],
    ['{"', MARKER, '": '],
]
ERRORS = [
    {"message": f"bad prompt: {MARKER}", "type": "invalid_request_error", "param": MARKER, "code": None},
    {"message": f"maximum context length exceeded by {MARKER}", "code": "context_length_exceeded"},
    {"message": MARKER, "code": f"could not read {MARKER}", "type": f"'{MARKER}' is wrong"},
    MARKER,
]


def scripts(path):
    for pieces in OUTPUTS:
        for reason in ("end", "limit"):
            yield replies.script(path.api, path.streamed, pieces, reason)
    opening = replies.events(path.api, [MARKER])[:-2]
    for error in ERRORS:
        yield whole({"error": error}, 400)
        yield sse(*opening, {"type": "error", "error": error}) if path.streamed else whole({"error": error})
    yield sse(*opening, RESET) if path.streamed else whole(MARKER, 502)
    if path.api is Api.CHAT and not path.streamed:
        call = {"id": "1", "type": "function", "function": {"name": MARKER, "arguments": '{"a": "' + MARKER}}
        for message in ({"tool_calls": [call]}, {"refusal": MARKER}, {"reasoning_content": MARKER}):
            yield whole(completion(message={"role": "assistant", "content": None, **message}))
        yield whole(completion(reason=f"error: could not parse {MARKER}", stop_reason=MARKER))


@pytest.fixture
def run_file(tmp_path, monkeypatch):
    (path := tmp_path / "spans.jsonl").touch()
    monkeypatch.setenv("WHYSTOP_RUN_FILE", str(path))
    return path


def test_no_content_leaves(server, run_file, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("whystop.sinks.logs._WINDOW_SECONDS", 0)
    caplog.set_level(logging.DEBUG, "whystop")
    captured, calls = Captured().instrument(), 0
    url = server.url.replace("//", f"//{MARKER}:{MARKER}@")
    client_options = {"api_key": MARKER, "default_query": {"key": MARKER}}
    for path in paths.paths(paths.create, paths.stream, paths.streaming_response_lines):
        options = {**PROMPTS.get(path.api, {"messages": [PROMPT]}), **STOPS.get(path.api, {"stop": ["END"]})}
        for script in scripts(path):
            server.will_send(script)
            path.call(url, client_options, **options)
            calls += 1
    model, tokenizer = gpt2()
    prompt = tokenizer(f"{MARKER} " * 8, return_tensors="pt")
    written = model.generate(**prompt, max_new_tokens=30, stop_strings=["END"], tokenizer=tokenizer)
    assert MARKER in tokenizer.decode(written[0, -30:])

    assert len(captured.spans()) == calls + 1
    assert all(MARKER.encode() in request.body for request in server.received)
    page = tmp_path / "report.html"
    shown = {
        "telemetry": captured.everything(),
        "log": "".join(record.getMessage() for record in caplog.records if record.name == "whystop"),
        "file": run_file.read_text(),
        "report": run_whystop("report", run_file, "--html", page).stdout,
        "json": json.dumps(json.loads(run_whystop("report", run_file, "--json").stdout)),
        "html": page.read_text(encoding="utf-8"),
    }
    assert "repetition_loop" in shown["telemetry"]
    assert [where for where, text in shown.items() if MARKER in text.lower()] == []
