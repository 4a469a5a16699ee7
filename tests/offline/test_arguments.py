from collections import deque
from dataclasses import make_dataclass

import openai
import pydantic
import pytest

import whystop
from tests.support.apis import Api
from tests.support.replies import body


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
