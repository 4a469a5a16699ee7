"""`whystop replay`: what it tries, what it concludes, and how it treats the server and the user."""

import json
import os
import shlex
import signal
import subprocess
import sys

import pytest

from tests.replay.replies import AT_A_STOP, LONG
from tests.support.captured import eventually
from tests.support.programs import environment, run_whystop
from tests.support.scripted import HANG, chunk, completion, sse, usage, whole
from tests.support.services import started

PROGRAM = """
import openai
def ask(**settings):
    messages = [{"role": "user", "content": "Go on."}]
    openai.OpenAI(api_key="k").chat.completions.create(model="m", messages=messages, **settings)
def summarise():
    ask(max_tokens=40)
def list_steps():
    ask(max_tokens=99, stop=[".", "END"])
summarise(), summarise(), list_steps()
"""


def sent(server):
    return [json.loads(each.body) for each in server.received]


def as_a_model(request):
    body = json.loads(request.body)
    if body.get("stop"):
        return whole(completion("One", tokens=1))
    return whole(
        completion("It was", "length", 40) if body["max_tokens"] == 40 else completion(LONG, tokens=60)
    )


def test_from_a_run_to_each_proven_fix_by_the_command_that_it_prints(server, tmp_path):
    (tmp_path / "app.py").write_text(PROGRAM)
    server.default = as_a_model
    for _ in range(2):
        command = ("--keep", "my kept", "--out", "run.jsonl", "--", sys.executable, "app.py")
        summary = run_whystop("run", *command, cwd=tmp_path, OPENAI_BASE_URL=server.url).stderr
    limit = summary.partition("Set the limit to ")[2].partition(" ")[0]
    pasted = shlex.split(summary.rpartition("To try the fixes: whystop ")[2])
    said = run_whystop(*pasted, "--yes", "--out", "after.jsonl", cwd=tmp_path).stdout
    assert "Left out 3 calls of earlier runs" in said
    assert f"__main__.ask (from summarise): was max_tokens; sent with a limit of {limit}" in said
    assert "Healthy: 2 of 2 generations ended well, within 60 tokens." in said
    assert f"Write max_tokens={limit} at app.py:5, for the call from app.py:7" in said
    assert '"." fires in 1 of 1, and throws away 92% of the answer.\n  "END" fires in 0 of 1.' in said
    assert 'Remove the stop "." at app.py:5, for the call from app.py:9' in said
    assert 'ends: "One.\\n\\nTwo and much more of the answer."' in said
    compared = run_whystop("report", "after.jsonl", "--baseline", "run.jsonl", "--json", cwd=tmp_path).stdout
    assert json.loads(compared)["unmatched"] == []
    before = len(server.received)
    run_whystop(*pasted, "--yes", "--feature", "list_steps", "--all-runs", cwd=tmp_path)
    assert len(server.received) - before == 2


def test_no_command_is_printed_where_nothing_can_be_replayed(server, tmp_path):
    server.default = whole(completion("No.", "content_filter"))
    command = ("--keep", "kept", "--", sys.executable, "-c", PROGRAM)
    assert "replay" not in run_whystop("run", *command, cwd=tmp_path, OPENAI_BASE_URL=server.url).stderr


def test_a_limit_is_added_only_to_protect_and_that_is_said_first(server, keep, replay):
    keep(request={"stop": ["END"], "max_tokens": None, "stream": True}, ending=AT_A_STOP)
    server.default = sse(chunk("Done."), chunk(reason="stop", usage=usage(2)))
    assert "1 call with no limit" in replay("--unchanged")
    assert "1 call had no limit, and will be held to 4,096" in replay().partition("Healthy")[0]
    assert [each["max_tokens"] for each in sent(server)] == [None, 4096]


def test_nothing_is_sent_unasked(server, keep):
    done = run_whystop("replay", keep(), "--base-url", server.url, stdin="y\n", status=2)
    assert ("add --yes" in done.stderr, server.received) == (True, [])


@pytest.mark.parametrize(("answer", "calls"), [(b"y\n", 1), (b"\n", 0)])
def test_a_terminal_is_asked(server, keep, answer, calls):
    keyboard, terminal = os.openpty()
    os.write(keyboard, answer)
    command = [sys.executable, "-m", "whystop", "replay", keep(), "--base-url", server.url]
    subprocess.run(command, stdin=terminal, env=environment(), capture_output=True, timeout=100)
    os.close(keyboard), os.close(terminal)
    assert len(server.received) == calls


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        ({"api": "transformers"}, "inside the program"),
        ({"url": "http://127.0.0.1:1/model/m/converse"}, "converse API"),
    ],
)
def test_what_is_not_spoken_is_left_out(keep, replay, members, reason):
    keep(**members)
    assert reason in replay(status=2)


def test_ctrl_c_keeps_what_is_done(server, keep, tmp_path):
    server.will_send(whole(completion()), whole({}, before_headers=HANG))
    out = tmp_path / "after.jsonl"
    arguments = ("-m", "whystop", "replay", keep(3), "--base-url", server.url, "--yes", "--out", out)
    with started(*arguments) as process:
        eventually(lambda: len(server.received) == 2, 60)
        process.send_signal(signal.SIGINT)
        assert process.finish() == 130
    assert len(out.read_text().splitlines()) == 1
