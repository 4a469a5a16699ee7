"""An application that knows nothing of whystop. Run it as `whystop run -- python examples/demo.py`.

It starts a small model's server, unless `DEMO_SERVER` has the address of one.
"""

import os
from contextlib import nullcontext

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


def explain(client: openai.OpenAI) -> str | None:
    question = asking("Explain in two sentences what a lighthouse is for.")
    return client.chat.completions.create(**question, max_tokens=20).choices[0].message.content


def preview(client: openai.OpenAI) -> str:
    text = ""
    with client.chat.completions.create(**asking("Describe the sea."), max_tokens=100, stream=True) as stream:
        while len(text) < 30:
            text += next(stream).choices[0].delta.content or ""
    return text


if __name__ == "__main__":
    server = nullcontext(os.environ["DEMO_SERVER"]) if "DEMO_SERVER" in os.environ else small_server()
    with server as url, openai.OpenAI(base_url=url, api_key="unused") as client:
        for feature in (answer, list_steps, explain, preview):
            print(f"{feature.__name__:<12}{feature(client)!r}", flush=True)
