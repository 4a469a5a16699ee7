"""The real LiteLLM proxy, and its clients."""

import json
import sys
from itertools import count
from types import SimpleNamespace

import pytest
import requests

from tests.support import litellm_proxy, replies
from tests.support.captured import eventually
from tests.support.native import root
from tests.support.otlp import Receiver
from tests.support.programs import free_port, listening, run_whystop
from tests.support.scripted import ScriptedServer, chunk, completion, sse, whole
from tests.support.services import started
from tests.support.sidecar import spans_in

CLIENT = """
import openai
create = openai.OpenAI(api_key="sk-dummy-key-of-this-test").chat.completions.create
messages = [{"role": "user", "content": "Hi"}]
create(model="summaries", messages=messages)
list(create(model="titles", messages=messages, stream=True))
list(create(model="titles", messages=messages, stream=True, seed=13))
"""


def answer(request, ids=count()):  # noqa: B008
    named, body = {"id": f"chatcmpl-{next(ids)}"}, json.loads(request.body)
    if request.path.endswith("/messages"):
        return whole(replies.message())
    if body.get("seed") == 13:
        return sse(chunk("Hi.", **named), done=False)
    if body.get("stream"):
        return sse(chunk("Hi.", **named), chunk(reason="stop", **named))
    return whole(completion(reason="length" if body.get("max_tokens") == 3 else "stop") | named)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("litellm"), free_port()
    with ScriptedServer(answer) as server, Receiver() as receiver:
        proxy = litellm_proxy.arguments(folder, port, server.url, ("summaries", "titles"))
        variables = {**receiver.variables(), "ANTHROPIC_API_BASE": root(server), "ANTHROPIC_API_KEY": "dummy"}
        out = folder / "proxy.jsonl"
        with started("-m", "whystop", "run", "--out", out, "--", sys.executable, *proxy, **variables):
            eventually(lambda: listening(port), 200)
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}", out=out, receiver=receiver)


@pytest.fixture
def gateway(running):
    running.out.write_bytes(b"")
    return running


def ask(gateway, key="sk-shared", path="/v1/chat/completions", limit=50, **headers):
    """The gateway's span of this call."""
    before = len(spans_in(gateway.out))
    body = {"model": "titles", "max_tokens": limit, "messages": [{"role": "user", "content": "Hi"}]}
    headers["authorization"] = f"Bearer {key}"
    requests.post(gateway.url + path, json=body, headers=headers).raise_for_status()
    (span,) = eventually(lambda: spans_in(gateway.out)[before:])
    return span


def test_each_alias_is_an_origin_and_a_call_that_both_saw_counts_once(gateway, tmp_path):
    def origins(*files):
        groups = json.loads(run_whystop("report", *files, "--json").stdout)["groups"]
        return sorted(group["origin"] for group in groups for _ in range(group["generations"]))

    of_client, url = tmp_path / "client.jsonl", f"{gateway.url}/v1"
    run_whystop("run", "--out", of_client, "--", sys.executable, "-c", CLIENT, OPENAI_BASE_URL=url)
    eventually(lambda: len(spans_in(gateway.out)) == 3)
    assert origins(gateway.out) == ["model summaries", "model titles", "model titles"]
    assert origins(gateway.out, of_client) == ["__main__.<module>"] * 3
    # The proxy passes the cut stream on as complete.
    run_whystop("report", of_client, "--fail-on", "stream_cut")
    run_whystop("report", gateway.out, of_client, "--fail-on", "stream_cut", status=1)


@pytest.mark.parametrize(
    ("asked", "name"),
    [
        ({"key": "sk-of-a-team", "x-calling-service": "shop"}, "shop"),
        ({"key": "sk-of-a-team"}, "Search-team"),
        ({"key": "sk-of-a-service"}, "indexer"),
        ({"key": "sk-of-a-service", "path": "/anthropic/v1/messages"}, "indexer"),
        ({"key": "sk-of-a-person"}, None),
        ({}, None),
    ],
    ids=str,
)
def test_a_call_is_named_by_its_headers_or_else_its_key(gateway, asked, name):
    assert ask(gateway, **asked).get("whystop.relayed_for") == name


def test_one_broken_caller_of_ten_has_its_own_series_and_trace(gateway):
    trace_id = "0af7651916cd43dd8448eb211c80319c"
    for number in range(9):
        ask(gateway, baggage=f"service.name=caller{number}")
    ask(gateway, limit=3, baggage="service.name=caller9", traceparent=f"00-{trace_id}-b7ad6b7169203331-01")

    def series():
        labels = [point.attributes for point in gateway.receiver.points("whystop.generations")]
        pairs = {(each.get("whystop.relayed_for", ""), each["whystop.cause"]) for each in labels}
        return sorted(pair for pair in pairs if pair[0].startswith("caller"))

    eventually(lambda: len(series()) >= 10, 90)
    assert series() == [*((f"caller{n}", "end_of_turn") for n in range(9)), ("caller9", "max_tokens")]
    spans = eventually(lambda: [s for s in gateway.receiver.spans() if s.proto.trace_id.hex() == trace_id])
    assert [span.attributes["whystop.relayed_for"] for span in spans] == ["caller9"]
    gate = ("report", gateway.out, "--fail-on", "truncated>50%", "--json")
    report = json.loads(run_whystop(*gate, status=None).stdout)
    assert {group["service"]: group["suspect"] for group in report["groups"]} == {
        f"caller{number}": int(number == 9) for number in range(10)
    }
