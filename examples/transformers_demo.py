"""Makes a real model end in four ways. Run it as `whystop run -- python examples/transformers_demo.py`."""

import sys

import openai
from local_server import MODEL, download_model, local_server

import whystop

CAPITAL = [{"role": "user", "content": "What is the capital of France?"}]
COUNT = [{"role": "user", "content": "List the days of the week, separated by commas."}]
STORY = [{"role": "user", "content": "Tell me a long story about a lighthouse."}]


def progress(step: str) -> None:
    print(step, file=sys.stderr, flush=True)


def show(label: str, text: str | None) -> None:
    print(f"  {label:<12}{text!r}", flush=True)


def through_transformers() -> None:
    import transformers

    transformers.logging.set_verbosity_error()
    chat = transformers.pipeline("text-generation", MODEL, device="cpu", dtype="float32")

    def ask(messages: list[dict[str, str]], **options: object) -> str:
        replies = chat(messages, do_sample=False, tokenizer=chat.tokenizer, **options)
        return replies[0]["generated_text"][-1]["content"]

    print("Transformers")
    with whystop.workload("transformers"):
        show("natural end", ask(CAPITAL, max_new_tokens=100))
        show("stop", ask(COUNT, max_new_tokens=100, stop_strings=["Thursday"]))
        show("truncated", ask(STORY, max_new_tokens=12))


@whystop.workload("openai")
def through_openai(url: str) -> None:
    create = openai.OpenAI(base_url=url, api_key="unused").chat.completions.create
    greedy = {"model": MODEL, "temperature": 0}

    print("The openai client")
    show("natural end", create(messages=CAPITAL, max_tokens=100, **greedy).choices[0].message.content)
    show("stop", create(messages=COUNT, max_tokens=100, stop="Thursday", **greedy).choices[0].message.content)
    show("truncated", create(messages=STORY, max_tokens=12, **greedy).choices[0].message.content)
    text = ""
    with create(messages=STORY, max_tokens=100, stream=True, **greedy) as stream:
        for chunk in stream:
            text += chunk.choices[0].delta.content or ""
            if len(text) > 30:
                break
    show("cancelled", text)


if __name__ == "__main__":
    progress(f"Fetching {MODEL} (270 MB, once)")
    download_model()
    progress("Loading the model")
    through_transformers()
    progress("Starting `transformers serve` on loopback")
    with local_server() as base_url:
        through_openai(base_url)
