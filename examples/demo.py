"""An application that knows nothing of whystop. Run it as `whystop run -- python examples/demo.py`."""

import sys

import openai
from small_model import MODEL
from small_server import small_server


def asking(question: str) -> dict:
    return {"model": MODEL, "messages": [{"role": "user", "content": question}]}


def answer(client: openai.OpenAI) -> str | None:
    reply = client.chat.completions.create(**asking("What is the capital of France?"), max_tokens=100)
    return reply.choices[0].message.content


def list_steps(client: openai.OpenAI) -> str | None:
    question = asking("Give me a numbered list of three fruits.")
    return client.chat.completions.create(**question, max_tokens=100, stop=["."]).choices[0].message.content


def tell_story(client: openai.OpenAI) -> str | None:
    reply = client.chat.completions.create(**asking("Tell me a story about a lighthouse."), max_tokens=12)
    return reply.choices[0].message.content


def preview(client: openai.OpenAI) -> str:
    text = ""
    with client.chat.completions.create(**asking("Describe the sea."), max_tokens=100, stream=True) as stream:
        while len(text) < 30:
            text += next(stream).choices[0].delta.content or ""
    return text


if __name__ == "__main__":
    print(f"Loading {MODEL} (a download of 270 MB, once)", file=sys.stderr, flush=True)
    with small_server() as url, openai.OpenAI(base_url=url, api_key="unused") as client:
        for feature in (answer, list_steps, tell_story, preview):
            print(f"{feature.__name__:<12}{feature(client)!r}", flush=True)
