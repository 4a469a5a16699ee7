"""The vendors' real clients, which whystop sees only through their HTTP libraries."""

import asyncio
import re
import sys
from pathlib import Path

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

import whystop
from tests.integrations.test_private_names import runs
from tests.support import native, replies
from tests.support.apis import Api
from tests.support.captured import Captured
from tests.support.http_ways import each
from tests.support.native import CUT_AT_THE_LIMIT, facts, root
from tests.support.paths import done
from tests.support.programs import run_whystop
from tests.support.scripted import DROP, HANG, completion, sse, whole
from tests.support.vendors import CLIENTS, VENDORS, genai
from whystop.cli.main import main
from whystop.guards import guard_stream
from whystop.process import background

WAYS = [
    pytest.param(vendor, is_async, stream, id=f"{vendor}{'-async' * is_async}{'-stream' * stream}")
    for vendor in VENDORS
    for is_async in (False, True)[: 1 + vendor.can_be_async]
    for stream in (False, True)[: 1 + vendor.can_stream]
]
STREAMS = [way for way in WAYS if way.values[2] and way.values[0] in CLIENTS]
every_way = pytest.mark.parametrize(("vendor", "is_async", "stream"), WAYS)
every_stream = pytest.mark.parametrize(("vendor", "is_async", "stream"), STREAMS)
# What a client makes up afresh for each call.
_FRESH = re.compile(r"(chatcmpl-)?[0-9a-f]{8}-[0-9a-f-]{27}|created=\d+|sdk_http_response=.*?\),", re.S)


def answering(server, wire, stream):
    """LiteLLM also asks Ollama about the model, and DSPy picks the API by itself."""
    others = {"/api/show": whole({}), "/v1/responses": replies.script(Api.RESPONSES, stream, reason="limit")}
    server.default = lambda request: others.get(request.path) or wire.script(stream)


def last_generation(server):
    request = next(each for each in reversed(server.received) if each.path != "/api/show")
    return request.path, request.body, list(request.headers)


def ask(server, vendor, is_async, stream, wrap=lambda result: result):
    async def main():
        result = wrap(await vendor.ask(root(server), is_async, stream))
        if not stream or isinstance(result, bytes):
            return result
        return [chunk async for chunk in each(result, is_async)]

    return asyncio.run(main())


@every_way
def test_a_truncation_is_seen_once_and_nothing_else_changes(server, vendor, is_async, stream):
    answering(server, vendor.wire, stream)
    without = _FRESH.sub("", repr(ask(server, vendor, is_async, stream)))
    plain = last_generation(server)
    captured = Captured().instrument()
    assert _FRESH.sub("", repr(ask(server, vendor, is_async, stream))) == without
    assert last_generation(server) == plain
    assert facts(captured.span()) == CUT_AT_THE_LIMIT
    assert captured.counts() == {"max_tokens": 1}
    assert Path(__file__).parents[1] in Path(captured.attributes()["code.file.path"]).parents


@every_stream
@pytest.mark.parametrize("then", [[], [DROP]], ids=["clean", "dropped"])
def test_a_stream_that_ends_early_is_cut(captured, server, vendor, is_async, stream, then):
    server.default = script = vendor.wire.script(True)
    script.steps[2:] = then
    if then:
        with pytest.raises(Exception, match=r"(?i)incomplete|prematurely|not completed|connection"):
            ask(server, vendor, is_async, True)
    else:
        ask(server, vendor, is_async, True)
    assert captured.counts() == {"stream_cut": 1}


@every_stream
def test_the_guard_ends_a_loop(captured, server, vendor, is_async, stream):
    server.default = script = vendor.wire.script(True, pieces=["I am so very sorry about that. "] * 200)
    script.steps[150:] = [HANG]
    guards = []
    chunks = ask(
        server, vendor, is_async, True, lambda result: guards.append(guard_stream(result)) or guards[0]
    )
    assert (guards[0].tripped, len(chunks) < 50) == ("repetition_loop", True)
    # Closing google-genai's async stream leaves its response open, until the garbage collector runs.
    assert captured.counts() == {"cancelled" if is_async and "google" in vendor.name else "repetition": 1}


@pytest.mark.parametrize("vendor", CLIENTS, ids=str)
@pytest.mark.parametrize("stream", [False, True])
def test_explain_takes_what_the_client_gives(server, vendor, stream):
    server.default = vendor.wire.script(stream)
    reply = ask(server, vendor, False, stream)
    (ending,) = whystop.explain(server.received[0].body, reply)
    assert (ending.cause, ending.tokens_generated) == ("max_tokens", native.LIMIT)


def test_the_signature_still_verifies(captured, server):
    server.default = native.CONVERSE.script(False)
    ask(server, CLIENTS[2], False, False)
    (sent,) = server.received
    signed = re.search(r"SignedHeaders=([^,]+)", sent.headers["authorization"])[1].split(";")
    request = AWSRequest("POST", root(server) + sent.path, {n: sent.headers[n] for n in signed}, sent.body)
    request.context["timestamp"] = sent.headers["x-amz-date"]
    signer = SigV4Auth(Credentials("dummy", "dummy"), "bedrock", "us-east-1")
    signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    assert sent.headers["authorization"].endswith(f"Signature={signature}")
    assert captured.counts() == {"max_tokens": 1}


@pytest.mark.parametrize("name", ["boto3-converse", "groq"])
def test_each_attempt_of_a_clients_own_retries_is_a_call(captured, server, name):
    vendor = next(each for each in CLIENTS if each.name == name)
    server.will_send(whole({"message": "Busy"}, 503), vendor.wire.script(False))
    ask(server, vendor, False, False)
    assert [span.attributes["whystop.cause"] for span in captured.spans()] == ["error", "max_tokens"]


def test_a_websocket_is_said_to_be_unobserved():
    program = "import openai; openai.OpenAI(api_key='key', base_url='http://127.0.0.1:1').live.connect()"
    said = run_whystop("run", sys.executable, "-c", program).stderr
    assert "no generations were observed: the program uses OpenAI's Live API over a websocket" in said


def test_dspys_private_names(server):
    server.default = native.MESSAGES.script(False)
    intact, renamed = runs("dspy", server)
    assert intact["causes"] == ["max_tokens"] * 2
    for name, seen in renamed.items():
        assert (seen["results"], "degraded" in seen["states"]) == (intact["results"], True), name
        assert set(seen["causes"]) <= {"max_tokens", "unknown"}, name


@pytest.mark.parametrize("is_async", [False, True])
def test_geminis_bare_error_is_not_blamed_on_the_application(captured, server, is_async):
    script = native.GEMINI.script(stream=True)
    error = b'{\n  "error": {\n    "code": 503,\n    "status": "UNAVAILABLE"\n  }\n}\n'
    script.steps[1:] = [error]
    server.will_send(script)
    with pytest.raises(Exception, match="503"):
        ask(server, CLIENTS[0], is_async, stream=True)
    (span,) = captured.spans()
    assert span.attributes["whystop.cause"] == "error"


def interaction(status, stream, steps):
    usage = {"total_input_tokens": 9, "total_output_tokens": 2, "total_thought_tokens": 1}
    done = {"id": "1", "model": "m", "status": status, "usage": usage}
    if not stream:
        return whole({**done, "steps": [step for step, _ in steps]})
    sent = [{"event_type": "interaction.created", "interaction": {"id": "1", "status": "in_progress"}}]
    for index, (step, delta) in enumerate(steps):
        opening = {**step, **{name: type(step[name])() for name in ("content", "arguments") if name in step}}
        sent += [{"event_type": "step.start", "index": index, "step": opening}]
        sent += [{"event_type": "step.delta", "index": index, "delta": delta}]
    return sse(
        *sent, *[{"event_type": "interaction.completed", "interaction": done}] * bool(status), done=False
    )


TEXT = {"type": "text", "text": "Hello there."}
SAYS = ({"type": "model_output", "content": [TEXT]}, TEXT)
CALLS = (
    {"type": "function_call", "id": "1", "name": "f", "arguments": {"a": 1}},
    {"type": "arguments_delta", "arguments": '{"a": 1}'},
)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("stream", [False, True])
def test_geminis_interactions(captured, server, is_async, stream):
    async def main(limit):
        client = genai.Client(api_key="key", http_options={"base_url": root(server)})
        create = (client.aio if is_async else client).interactions.create
        reply = await done(
            create(model="m", input="Hi", generation_config={"max_output_tokens": limit}, stream=stream)
        )
        return [event async for event in each(reply, is_async)] if stream else reply

    expected = [
        ("completed", SAYS, 99, "end_of_turn", False),
        ("incomplete", SAYS, 3, "max_tokens", True),
        ("requires_action", CALLS, 99, "tool_call", False),
        ("failed", SAYS, 99, "error", True),
        *[(None, SAYS, 99, "stream_cut", True)] * stream,
    ]
    for status, step, limit, *_ in expected:
        server.will_send(interaction(status, stream, [step]))
        assert "Hello there." in repr(asyncio.run(main(limit))) or step is CALLS
    seen = [
        (span.attributes["whystop.cause"], span.attributes["whystop.suspect"]) for span in captured.spans()
    ]
    assert seen == [tuple(row[3:]) for row in expected]


def replayed_by_gemini(url):
    from google import genai

    options = {"max_output_tokens": 3, "stop_sequences": ["END"], "system_instruction": "Soyez très bref."}
    with genai.Client(api_key="dummy", http_options={"base_url": url}) as client:
        client.models.generate_content(model="asked-model", contents="Hi", config=options)


def replayed_by_ollama(url):
    import ollama

    ollama.Client(url).chat("asked-model", [{"role": "user", "content": "Très"}], options={"num_predict": 3})


def replayed_by_mistral(url):
    from mistralai.client import Mistral

    messages = [{"role": "user", "content": "Très"}]
    Mistral(api_key="dummy", server_url=url).chat.complete(
        model="asked-model", messages=messages, max_tokens=3
    )


def replayed_by_groq(url):
    import groq

    messages = [{"role": "user", "content": "Très"}]
    groq.Groq(api_key="dummy", base_url=url).chat.completions.create(
        model="asked-model", messages=messages, max_tokens=3
    )


@pytest.mark.parametrize(
    ("call", "reply"),
    [
        (replayed_by_gemini, native.gemini([{"text": "It was"}], "MAX_TOKENS")),
        (
            replayed_by_ollama,
            {
                "message": {"role": "assistant", "content": "It"},
                "done": True,
                "done_reason": "length",
                "eval_count": 3,
            },
        ),
        (replayed_by_mistral, completion("It was", "length")),
        (replayed_by_groq, completion("It was", "length")),
    ],
    ids=["gemini", "ollama", "mistral", "groq"],
)
def test_a_replay_sends_the_bytes_that_the_client_sent(server, tmp_path, monkeypatch, call, reply):
    monkeypatch.setenv("WHYSTOP_KEEP", str(tmp_path))
    whystop.instrument()
    server.default = whole(reply)
    call(native.root(server))
    background.wait(30)
    assert main(["replay", str(tmp_path), "--yes", "--max-tokens", "777"]) == 0
    original, replayed = server.received
    assert b"777" in replayed.body
    assert (replayed.path, replayed.body.replace(b"777", b"3")) == (original.path, original.body)
