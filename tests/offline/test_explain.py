import json
from collections import deque
from dataclasses import make_dataclass
from pathlib import Path

import openai
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

import whystop
from tests.support.apis import Api
from tests.support.replies import REASONS, body, events, script
from tests.support.scripted import chunk, completion, sse
from whystop.offline.documents import LARGEST
from whystop.offline.exchange import read_exchange

CHAT = {"model": "local", "messages": [], "max_tokens": 3}
REQUESTS = {
    Api.CHAT: CHAT,
    Api.COMPLETIONS: {"model": "local", "prompt": "Hi", "max_tokens": 3},
    Api.RESPONSES: {"model": "local", "input": "Hi", "max_output_tokens": 3},
    Api.MESSAGES: CHAT,
}
HEADERS = "HTTP/1.1 100 Continue\n\nHTTP/2 200 \ndate: Mon, 1 Jun 2026 10:00:00 GMT\nx-id: 1\n\n"
SAVED_AS = {
    "plain": lambda text: text,
    "bytes": str.encode,
    "headers": lambda text: HEADERS + text,
    "headers with no blank line": lambda text: HEADERS[:-1] + text,
    "Notepad": lambda text: (HEADERS + text).replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": lambda text: (HEADERS + text).replace("\n", "\r\n").encode("utf-16"),
    "trimmed": str.strip,
    "padded": lambda text: f"\n\n{text}\n\n\n",
    "blank lines lost": lambda text: text.replace("\n\n", "\n"),
    "no space after data": lambda text: text.replace("data: ", "data:"),
}


def saved(api, stream, **options):
    return b"".join(script(api, stream, **options).steps).decode()


@pytest.mark.parametrize("api", REASONS)
@pytest.mark.parametrize("stream", [False, True])
def test_every_way_of_saving_gives_one_verdict(api, stream):
    decoded = (events if stream else body)(api, reason="limit")
    (ending,) = expected = whystop.explain(REQUESTS[api], decoded)
    assert (ending.cause, ending.tokens_generated, ending.evidence) == ("max_tokens", 3, "reported")
    assert whystop.explain(REQUESTS[api], json.dumps(decoded, indent=2)) == expected
    for name, save in SAVED_AS.items():
        exchange = read_exchange(
            json.dumps(REQUESTS[api]).encode("utf-16"), save(saved(api, stream, reason="limit"))
        )
        assert (exchange.endings(), exchange.break_line, exchange.request.api) == (expected, None, api), name


def test_verdict_is_that_of_the_live_call(server, captured):
    request = {**CHAT, "max_tokens": 90, "stop": ["用户："], "stream": True}
    reply = sse(*events(Api.CHAT, ["好的。\n", "用户:", "请稍等" * 30], "limit", 90))
    server.will_send(reply)
    chunks = list(openai.OpenAI(base_url=server.url, api_key="k").chat.completions.create(**request))
    (ending,) = whystop.explain(server.received[0].body, b"".join(reply.steps))
    assert whystop.explain(request, chunks) == (ending,)
    assert ending.findings == ("stop_near_miss", "repetition_loop")
    assert captured.attributes()["whystop.summary"] == ending.summary


@pytest.mark.parametrize("api", REASONS)
def test_stream_that_breaks_off_at_any_byte(api):
    text = saved(api, True, pieces=["北京", "是"]).replace("\\u5317", "北").encode()
    for end in range(len("event:"), len(text)):
        exchange = read_exchange(REQUESTS[api], text[:end])
        last = text[:end].rstrip().rpartition(b"\n")[2]
        whole = last.startswith(b"data: ") and last in text.splitlines()
        assert exchange.break_line == (None if whole else text[:end].rstrip().count(b"\n") + 1), text[:end]
        (ending,) = exchange.endings()
        assert (ending.cause == "stream_cut") == (ending.finish_reason is None)


def test_broken_stream_cuts_every_choice():
    text = b"".join(sse(chunk("A.", "stop"), done=False).steps) + b'data: {"cho\n\ncurl: (18) closed\n'
    assert [ending.cause for ending in whystop.explain({**CHAT, "n": 2}, text)] == [
        "end_of_turn",
        "stream_cut",
    ]


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        ('HTTP/1.1 400 Bad\n\n{"error": {"code": "context_length_exceeded"}}', "prompt_too_long"),
        ({"type": "error", "error": {"message": "prompt is too long"}}, "prompt_too_long"),
        ("HTTP/1.1 502 Bad Gateway\nContent-Type: text/html\n\n<h1>Bad Gateway</h1>", "error"),
        ("HTTP/1.1 500 Oops\n\n[upstream failed", "error"),
        ("HTTP/1.1 429 Too Many Requests\n", "error"),
        ('data: {"error": {"type": "overloaded"}}\n\n', "error"),
        ("HTTP/1.1 200 OK\nContent-Type: text/event-stream\n\n: waiting\n\n", "stream_cut"),
    ],
)
def test_failures(response, cause):
    assert [ending.cause for ending in whystop.explain(CHAT, response)] == [cause]


@pytest.mark.parametrize(
    ("request_", "response", "message"),
    [
        ("", None, "request: it is empty"),
        (
            '{"model": "a",\n}',
            None,
            r"request:\d:\d+: not valid JSON: a comma comes before a closing bracket",
        ),
        ("{'model': 'a'}", None, "request:1:2: .* straight double quotes"),
        ('{\n// mine\n"model": "a"}', None, "request:2:1: .* no comments"),
        ('{"stop": "a\nb"}', None, "request:1:12: .* raw line break"),
        ("```json\n{}\n```", None, "request:1:1: .* Markdown fence"),
        ('{"model": "a"} {}', None, "request:1:16: .* one at a time"),
        ('{\n"stop": "é"}'.encode("cp1252"), None, "request:2: not UTF-8 text"),
        ("[" * 200_000, None, "request:1: .* nested too deeply"),
        ('{"n": ' + "9" * 5000 + "}", None, "request:1: .* too long"),
        ([CHAT], None, "request: a request is a JSON object, not a list"),
        ({"name": "my-package"}, None, "request: not a request"),
        (completion(), None, "request: this is a reply"),
        ({"stop": ["a", 1]}, None, r'request: "stop"\[1\] is a number'),
        ({"max_tokens": "5"}, None, 'request: "max_tokens" takes a whole number, not a string'),
        (CHAT, CHAT, "response: not a reply .* is it the request"),
        (CHAT, "\n<html>", "response:2: neither JSON nor a stream"),
        (CHAT, "HTTP/1.1 200 OK\nA: b\n", "response:3: there is no body"),
        (CHAT, 'HTTP/1.1 200 OK\n\n{"choices":\n[', "response:4:2: not valid JSON: it ends too soon"),
        (CHAT, 'data: {"choices": []}\n\ndata: {"cho\n\ndata: [DONE]', "response:3: this event is not valid"),
        (CHAT, b"\x1f\x8b\x08\x08", "response:1: not UTF-8 text; save it uncompressed"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_bad_input_names_the_place_and_the_cause(request_, response, message):
    with pytest.raises(ValueError, match=message):
        whystop.explain(request_, response or completion())


def test_size_limit():
    with pytest.raises(ValueError, match="response: larger than the limit of 64 MB"):
        whystop.explain(CHAT, bytes(LARGEST + 1))


NAMES = (
    "model messages prompt input stop stop_strings max_tokens n eos_token_id extra_body content type output"
)
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3) | st.sampled_from(["message", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from([*NAMES.split(), "choices", "error"]), inner, max_size=4)
    ),
    max_leaves=10,
)


@given(anything, anything)
def test_any_input_gives_a_verdict_or_a_message(request_, response):
    for pair in ((request_, completion()), (CHAT, response), (CHAT, f"data: {json.dumps(response)}\n\n")):
        try:
            assert whystop.explain(*pair)
        except ValueError as error:
            assert str(error).startswith(("request", "response"))  # noqa: PT017


def test_example_in_the_docs():
    page = (Path(__file__).parents[2] / "docs" / "check-and-explain.md").read_text(encoding="utf-8")
    example = page.partition("```python")[2].partition("```")[0]
    assert "assert" in example
    exec(example, {})


class Town(pydantic.BaseModel):
    name: str


@pytest.mark.parametrize("shape", [Town, make_dataclass("Place", ["name"]), list[Town]], ids=str)
@pytest.mark.parametrize(
    ("api", "prompt", "argument"),
    [
        (Api.CHAT, "messages", "response_format"),
        (Api.RESPONSES, "input", "text_format"),
        (Api.MESSAGES, "messages", "output_format"),
    ],
)
def test_the_arguments_of_parse(api, prompt, argument, shape):
    asked = {"model": "claude-x" if api is Api.MESSAGES else "local", prompt: [], argument: shape}
    assert whystop.check(asked) == ()
    (ending,) = whystop.explain(asked, body(api, "{"))
    assert (ending.findings, "enforces" in ending.summary) == (("broken_json",), True)


def test_whatever_else_create_takes():
    tools = iter([openai.pydantic_function_tool(Town)])
    said = openai.types.chat.ChatCompletionMessage(role="assistant", content="a [] b")
    asked = {"model": "local", "messages": (said,), "tools": tools, "stop": deque(["[]"]), "timeout": 3.5}
    left_out = {"stop_sequences": openai.NOT_GIVEN, "input": openai.NOT_GIVEN, "extra_body": None}
    assert whystop.check(asked | left_out) == ("stop_breaks_json", "stop_in_prompt")
    assert len(list(tools)) == 1
