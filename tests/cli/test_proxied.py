"""`whystop run --proxy`. The vendors' clients in other languages are in the matrix."""

import json
import os
import signal
import sys

import psutil
import pytest

from tests.support.captured import eventually
from tests.support.programs import run_whystop
from tests.support.scripted import HANG, chunk, completion, sse, whole
from tests.support.services import started
from tests.support.sidecar import spans_in
from whystop.cli.proxied import base_urls

# Python's own HTTP client is not observed in process, and so stands for any language.
POSTS = """
import json, os, urllib.request
body = {"model": "m", "max_tokens": 3, "messages": [{"role": "user", "content": "Hi"}]}
def post(**more):
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    return urllib.request.urlopen(url, json.dumps(body | more).encode())
"""


def test_the_options_of_run_work_and_so_does_replay(server, tmp_path):
    server.will_send(whole(completion("It was a", "length", 3)))
    options = ("--live", "--keep", tmp_path / "kept", "--out", tmp_path / "run.jsonl", "--workload", "titles")
    program = (sys.executable, "-c", POSTS + "post().read()")
    done = run_whystop(
        "run",
        "--proxy",
        *options,
        "--fail-on",
        "truncated>0",
        "--",
        *program,
        status=1,
        OPENAI_BASE_URL=server.url,
    )
    assert "truncated (max_tokens) titles, m" in done.stderr
    assert 'ends: "It was a"' in done.stderr
    (span,) = spans_in(tmp_path / "run.jsonl")
    assert span["server.port"] == server.server_port
    replayed = run_whystop("replay", tmp_path / "kept", "--base-url", server.url, "--max-tokens", 50, "--yes")
    assert "Healthy: 1 of 1" in replayed.stdout
    assert json.loads(server.received[1].body)["messages"] == [{"role": "user", "content": "Hi"}]


def test_a_python_program_counts_once_whether_or_not_a_call_passes_the_proxy(server, tmp_path):
    program = f"""
import openai, whystop
for model, url in (("through", None), ("around", {server.url!r})):
    create = openai.OpenAI(api_key="k", base_url=url).chat.completions.create
    with whystop.capture() as endings:
        create(model=model, messages=[dict(role="user", content="Hi")])
    assert len(endings) == 1
"""
    command = ("--out", tmp_path / "run.jsonl", "--", sys.executable, "-c", program)
    run_whystop("run", "--proxy", *command, OPENAI_BASE_URL=server.url)
    seen = {(span["gen_ai.request.model"], span["whystop.origin"]): span for span in spans_in(command[1])}
    assert sorted(seen) == [("around", "__main__.<module>"), ("through", "model through")]
    assert [span["server.port"] for span in spans_in(command[1])] == [server.server_port] * 2


@pytest.mark.parametrize(
    ("given", "variable", "url"),
    [
        ({}, "OPENAI_BASE_URL", "https://api.openai.com/v1"),
        ({"OPENAI_BASE_URL": " "}, "OPENAI_BASE_URL", "https://api.openai.com/v1"),
        ({"OPENAI_API_BASE": "http://gateway/v1"}, "OPENAI_API_BASE", "http://gateway/v1"),
        ({"OPENAI_API_BASE": "http://gateway/v1"}, "OPENAI_BASE_URL", None),
        ({"OLLAMA_HOST": "0.0.0.0"}, "OLLAMA_HOST", "http://0.0.0.0:11434"),
        ({"OLLAMA_HOST": ":99"}, "OLLAMA_HOST", "http://127.0.0.1:99"),
        ({"OLLAMA_HOST": "https://box"}, "OLLAMA_HOST", "https://box"),
    ],
)
def test_each_variable_leads_where_it_did(given, variable, url):
    assert {name: each.geturl() for name, each in base_urls(given).items()}.get(variable) == url


def test_the_programs_environment_and_a_run_that_saw_nothing():
    program = (sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))")
    given = {"OPENAI_BASE_URL": "https://me:pw@127.0.0.1:9/a/v1?b=c", "http_proxy": "http://127.0.0.1:9"}
    done = run_whystop("run", "--proxy", "--", *program, **given, no_proxy="inner")
    seen = json.loads(done.stdout)
    ports = seen["WHYSTOP_RUN_PROXY_PORTS"].split(",")
    assert seen["OPENAI_BASE_URL"] == f"http://me:pw@127.0.0.1:{ports[0]}/a/v1?b=c"
    others = ("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OLLAMA_HOST")
    assert [seen[name] for name in others] == [f"http://127.0.0.1:{port}" for port in ports[1:]]
    assert seen["no_proxy"] == seen["NO_PROXY"] == "inner,127.0.0.1"
    assert "none reached the proxy; the program must take its base URL from OPENAI_BASE_URL" in done.stderr
    assert "add --proxy" in run_whystop("run", "true").stderr
    assert (
        "cannot forward to OLLAMA_HOST"
        in run_whystop("run", "--proxy", "true", status=2, OLLAMA_HOST="a:b").stderr
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_proxy_ends_with_the_run_and_records_the_open_stream(server, tmp_path, number):
    server.will_send(sse(chunk("It was"), HANG))
    program = POSTS + "reply = post(stream=True); reply.readline(); print('reading'); reply.read()"
    command = ("run", "--proxy", "--out", tmp_path / "run.jsonl", "--", sys.executable, "-uc", program)
    with started("-m", "whystop", *command, OPENAI_BASE_URL=server.url) as run:
        run.expect("reading")
        (proxy,) = [each for each in psutil.Process(run.pid).children() if "whystop.proxy" in each.cmdline()]
        os.killpg(run.pid, number)
        run.finish()
        eventually(lambda: not proxy.is_running() or proxy.status() == psutil.STATUS_ZOMBIE)
    (span,) = spans_in(tmp_path / "run.jsonl")
    assert span["whystop.cancellation.source"] == "caller_disconnect"
