"""Stuck agents and retries are judged by the request's own conversation, with or without a trace."""

import json

import anthropic
import flask
import openai
import pytest

from tests.support.replies import message
from tests.support.scripted import completion, whole


def call(query):
    return {
        "id": "1",
        "type": "function",
        "function": {"name": "search", "arguments": json.dumps({"q": query})},
    }


def calling(query):
    reply = completion(None, "tool_calls")
    reply["choices"][0]["message"]["tool_calls"] = [call(query)]
    return whole(reply)


@pytest.fixture
def create(server):
    with openai.OpenAI(base_url=server.url, api_key="k") as client:
        yield lambda messages: client.chat.completions.create(model="m", messages=messages)


def flagged(captured):
    spans = captured.spans()
    return [at for at, span in enumerate(spans) if "whystop.finding.repeated_tool_call" in span.attributes]


@pytest.mark.parametrize(
    ("queries", "expected"),
    [(["a secret"] * 5, [3, 4]), ("ababababa", [6, 7, 8]), ("1t2t3t4t5t", []), ("123456", [])],
    ids=["the same call", "two calls in turn", "the same check after each new step", "paging"],
)
def test_an_agents_calls(captured, server, create, queries, expected):
    messages = [{"role": "user", "content": "Find it."}]
    for step, query in enumerate(queries):
        server.will_send(calling(query))
        messages += [create(messages).choices[0].message, {"role": "tool", "content": f"Error {step}"}]
    assert flagged(captured) == expected
    assert "a secret" not in captured.everything()


def test_anthropics_blocks(captured, server):
    use = {"type": "tool_use", "id": "1", "name": "search", "input": {"q": "é"}}
    server.default = whole({**message(reason="tool_use"), "content": [use]})
    messages = [{"role": "user", "content": "Find it."}]
    with anthropic.Anthropic(base_url=server.url.removesuffix("/v1"), api_key="k") as client:
        for _ in range(4):
            reply = client.messages.create(model="m", max_tokens=99, messages=messages)
            result = {"type": "tool_result", "tool_use_id": "1", "content": "None."}
            messages += [
                {"role": "assistant", "content": reply.content},
                {"role": "user", "content": [result]},
            ]
    assert flagged(captured) == [3]


def test_one_label_for_many_texts_and_one_look_up_in_many_runs_are_healthy(captured, server, create):
    server.default, conversation = calling("spam"), []
    with captured.tracer.start_as_current_span("batch"):
        for number in range(8):
            create([{"role": "user", "content": "The same question."}])
            conversation.append({"role": "user", "content": f"E-mail {number}"})
            conversation += [create(conversation).choices[0].message, {"role": "tool", "content": "ok"}]
    assert flagged(captured) == []


def test_a_cut_call_that_is_sent_again_is_a_chain_and_a_healthy_one_is_none(captured, server, create):
    server.will_send(*[whole(completion("It", "length"))] * 2)
    for _ in range(4):
        create([{"role": "user", "content": "Sent again."}])
    assert [span.attributes.get("whystop.attempt") for span in captured.spans()] == [None, 2, 3, None]


def test_the_same_question_in_other_traces_or_requests_is_no_retry(captured, server, create):
    server.default, application = whole(completion("It", "length")), flask.Flask(__name__)

    @application.get("/")
    def ask():
        return create([{"role": "user", "content": "What is new?"}]).id

    for _ in range(2):
        application.test_client().get("/")
        with captured.tracer.start_as_current_span("job"):
            ask()
    assert [span.attributes.get("whystop.attempt") for span in captured.spans()] == [None] * 4


@pytest.mark.parametrize("padding", [100, 2000, 100_000])
def test_prompts_of_one_template_are_no_retries(captured, server, create, padding):
    server.default = whole(completion("It", "length"))
    for order in range(4):
        create([{"role": "user", "content": f"Order {order}: {'x' * padding}"}])
    assert [span.attributes.get("whystop.attempt") for span in captured.spans()] == [None] * 4
