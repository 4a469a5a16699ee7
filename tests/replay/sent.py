import anthropic
import openai

from tests.support.replies import message, response
from tests.support.scripted import chunk, completion, sse, whole

PROMPT = "Sort https://shop.test/?sortkey=name&token=abc123DEF456ghi789, s'il vous plaît 🙂"
TURNS = [{"role": "user", "content": PROMPT}]
SCHEMA = {"type": "object", "properties": {"key": {"type": "string"}, "password": {"type": "string"}}}
CUT = completion("It was", "length", 50)
CUT_MESSAGE = message(reason="max_tokens") | {"usage": {"output_tokens": 50}}
CUT_RESPONSE = response() | {
    "status": "incomplete",
    "incomplete_details": {"reason": "max_output_tokens"},
    "usage": {"output_tokens": 50},
}


def chat(url, **more):
    client = openai.OpenAI(base_url=url, api_key="sk-in-the-header")
    tools = [{"type": "function", "function": {"name": "f", "parameters": SCHEMA}}]
    options = {"max_tokens": 50, "store": False, "tools": tools, "extra_body": {"top_k": 4, "grammar": "a"}}
    return client.chat.completions.create(model="nousresearch/hermes", messages=TURNS, **options | more)


def azure(url):
    client = openai.AzureOpenAI(
        azure_endpoint=url.removesuffix("/v1"), api_key="sk-azure", api_version="2025-04-01-preview"
    )
    client.chat.completions.create(model="shop", messages=TURNS, max_completion_tokens=50)


def messages(url, **more):
    client = anthropic.Anthropic(base_url=url.removesuffix("/v1"), api_key="sk-in-the-header")
    tools = [{"name": "f", "input_schema": SCHEMA}]
    client.beta.messages.create(
        model="claude-x", messages=TURNS, tools=tools, betas=["a-beta"], **{"max_tokens": 50} | more
    )


def responses(url, **more):
    client = openai.OpenAI(base_url=url, api_key="sk-in-the-header")
    client.responses.create(**{"model": "m", "input": TURNS, "max_output_tokens": 50, "store": False} | more)


CLIENTS = {
    "chat": (chat, whole(CUT)),
    "a stream": (
        lambda url: list(chat(url, stream=True)),
        sse(chunk("It was " * 30), chunk(reason="length")),
    ),
    "azure": (azure, whole(CUT)),
    "messages": (messages, whole(CUT_MESSAGE)),
    "responses": (responses, whole(CUT_RESPONSE)),
}
