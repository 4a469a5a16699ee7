"""Programs that are not Python, unchanged, behind `whystop run --proxy`."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest

from tests.matrix.languages.install import GO_CLIENT, HERE, NODE_MODULES
from tests.support import replies
from tests.support.apis import Api
from tests.support.llama_server import llama_server
from tests.support.native import NATIVE, root
from tests.support.programs import run, run_whystop
from tests.support.scripted import DROP, HANG, chunk, sse, whole
from tests.support.sidecar import spans_in

QUESTION = "What is the capital of France?"
GUIDE = Path(__file__).parents[2] / "docs" / "proxy.md"


def pointed_at(url):
    """The variables of a user whose four clients all go to this server."""
    keys = dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"), "dummy")
    urls = dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OLLAMA_HOST"), url)
    return {**keys, **urls, "OPENAI_BASE_URL": f"{url}/v1", "NODE_PATH": NODE_MODULES, "NO_GCE_CHECK": "true"}


def node(calls):
    return "node", HERE / "clients.cjs", json.dumps(calls)


def go(*settings):
    asked = {"model": "m", "messages": [{"role": "user", "content": QUESTION}], "temperature": 0}
    return GO_CLIENT, *(json.dumps(asked | each) for each in settings)


@pytest.fixture
def proxied(tmp_path):
    def proxied(command, url, **options):
        """What the program printed, and its spans."""
        out = tmp_path / "run.jsonl"
        done = run_whystop("run", "--proxy", "--out", out, "--", *command, **pointed_at(url), **options)
        return done.stdout, spans_in(out)

    return proxied


@pytest.fixture
def codex(proxied, tmp_path):
    def codex(url):
        """The guide's own command, with Codex's call-outs switched off."""
        (tmp_path / "config.toml").write_text(
            'model = "m"\ncheck_for_update_on_startup = false\nweb_search = "disabled"\n'
            "[analytics]\nenabled = false\n[feedback]\nenabled = false\n"
        )
        run("git", "init", tmp_path)
        line = re.search(r"whystop run --proxy -- (sh -c 'codex.*?')\n", GUIDE.read_text(), re.S)[1]
        path = f"{NODE_MODULES / '.bin'}{os.pathsep}{os.environ['PATH']}"
        variables = {"PATH": path, "CODEX_HOME": tmp_path, "HOME": tmp_path}
        return proxied(shlex.split(line), url, cwd=tmp_path, stdin="", status=None, **variables)

    return codex


def causes(spans):
    return [span.get("whystop.cancellation.source", span["whystop.cause"]) for span in spans]


def scripted_calls():
    """Each call, the reply that it is to get, and its true ending."""
    wires = {wire.name: wire for wire in NATIVE}
    for api in ("chat", "responses", "messages", "gemini", "ollama"):

        def script(stream, reason, api=api):
            return (
                wires[api].script(stream, reason)
                if api in wires
                else replies.script(Api(api), stream, reason=reason)
            )

        for stream in (False, True):
            yield {"api": api, "stream": stream}, script(stream, "limit"), "max_tokens"
            yield {"api": api, "stream": stream, "limit": 50}, script(stream, "end"), "end_of_turn"
        cut = script(True, "end")
        cut.steps[2:] = [0.2, DROP]
        yield {"api": api, "stream": True}, cut, "stream_cut"
        yield {"api": api}, whole({"error": {"message": "no", "type": "invalid_request_error"}}, 400), "error"
    yield {"api": "chat", "stream": True, "leaves": True}, sse(chunk("It"), HANG), "caller_disconnect"


def test_each_node_client_gets_and_sends_what_it_does_directly(server, proxied):
    calls, scripts, truth = zip(*scripted_calls(), strict=True)
    server.will_send(*scripts, *scripts)
    directly = run(*node(calls), **pointed_at(root(server))).stdout
    printed, spans = proxied(node(calls), root(server))
    assert causes(spans) == list(truth)
    assert printed == directly
    assert server.received[: len(calls)] == server.received[len(calls) :]


def test_go(server, proxied):
    scripts = (replies.script(Api.CHAT, True, reason="limit"), sse(chunk("It"), DROP))
    server.will_send(*scripts, *scripts)
    command = go(*[{"stream": True, "max_tokens": 3}] * 2)
    printed, spans = proxied(command, root(server))
    assert causes(spans) == ["max_tokens", "stream_cut"]
    assert printed == run(*command, **pointed_at(root(server))).stdout
    assert printed.endswith("unexpected EOF\n")


def test_codex(server, codex):
    def answer(reason):
        *events, last = replies.events(Api.RESPONSES, reason=reason)
        item = {"type": "response.output_item.done", "output_index": 0, "item": last["response"]["output"][0]}
        return sse(*events, item, last, done=False)

    server.will_send(answer("limit"), answer("end"))
    assert causes(codex(root(server))[1]) == ["server_limit"]  # Codex sends no limit
    printed, spans = codex(root(server))
    assert causes(spans) == ["end_of_turn"]
    assert "It was a" in printed


def test_all_of_them_on_a_real_server(proxied, codex):
    settled = {"question": QUESTION, "more": {"temperature": 0}}
    calls = [
        {"api": api, "stream": True, "limit": limit, **settled}
        for api in ("chat", "responses", "messages")
        for limit in (60, 3)
    ]
    calls.append({"api": "chat", "stream": True, "limit": 200, "leaves": True, "more": {"ignore_eos": True}})
    with llama_server() as url:
        url = url.removesuffix("/v1")
        printed, spans = proxied(node(calls), url)
        assert causes(spans) == ["end_of_turn", "max_tokens"] * 3 + ["caller_disconnect"]
        assert "Paris" in printed
        assert causes(proxied(go({"max_tokens": 3}, {"max_tokens": 60}), url)[1]) == [
            "max_tokens",
            "end_of_turn",
        ]
        assert set(causes(codex(url)[1])) == {
            "prompt_too_long"
        }  # its instructions alone overflow this context
