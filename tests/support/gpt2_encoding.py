"""tiktoken's real `gpt2` encoding, made of two files that its model on Hugging Face also has."""

from functools import cache
from pathlib import Path

from huggingface_hub import hf_hub_download

from whystop.runtime import encodings


@cache
def contents():
    """In the order in which tiktoken lists them."""
    names = ("merges.txt", "vocab.json")
    return [Path(hf_hub_download("openai-community/gpt2", name)).read_bytes() for name in names]


def put_on_disk(folder):
    for file, content in zip(encodings._files("gpt2"), contents(), strict=True):
        encodings._path(folder, file).write_bytes(content)
