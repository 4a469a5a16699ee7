"""Small real models, each loaded once per process. They are shared: leave them as you found them."""

from functools import cache
from typing import Any, NamedTuple

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
GPT2 = "distilbert/distilgpt2"
T5 = "google/flan-t5-small"

FRANCE = "What is the capital of France?"
STORY = "Write a long story."
STOPS = ["aris", "Par", "4, 5"]
"""Transformers takes seconds to prepare a list of stops for a vocabulary, so tests share this one."""


class Loaded(NamedTuple):
    model: Any
    tokenizer: Any

    def encode(self, *prompts):
        """A padded batch, to pass as `model.generate(**batch)`."""
        return self.tokenizer(list(prompts), return_tensors="pt", padding=True)

    def chat(self, *questions):
        """The same for questions, each in the model's chat template."""
        conversations = [[{"role": "user", "content": question}] for question in questions]
        return self.encode(
            *self.tokenizer.apply_chat_template(conversations, tokenize=False, add_generation_prompt=True)
        )


@cache
def smollm():
    """A chat model. It pads with its end token."""
    return _load("AutoModelForCausalLM", SMOLLM, padding_side="left")


@cache
def gpt2():
    """A base model with a context of 1,024 tokens. It seldom ends by itself, and loops readily."""
    return _load("AutoModelForCausalLM", GPT2, padding_side="left", pad_token="<|endoftext|>")


@cache
def t5():
    """An encoder-decoder model."""
    return _load("AutoModelForSeq2SeqLM", T5)


def _load(kind, name, **tokenizer_options):
    import transformers

    # float32, because half precision is slow on a CPU and makes a row depend on its batch.
    model = getattr(transformers, kind).from_pretrained(name, dtype="float32")
    return Loaded(model, transformers.AutoTokenizer.from_pretrained(name, **tokenizer_options))
