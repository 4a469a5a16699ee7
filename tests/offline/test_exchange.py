import json
from pathlib import Path

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

import whystop
from tests.offline.saved import CHAT
from tests.support.apis import Api
from tests.support.replies import REASONS, body, events, script
from tests.support.scripted import chunk, completion, sse
from whystop.diagnosis import endings_of, judge
from whystop.offline.exchange import read_exchange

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
        assert (endings_of(judge(exchange.exchange)), exchange.break_line, exchange.exchange.request.api) == (
            expected,
            None,
            api,
        ), name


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
        (ending,) = endings_of(judge(exchange.exchange))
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
