"""Fetches what the tests need, since they have no network: `python -m tests.support.downloads NAME...`."""

import sys

from huggingface_hub import snapshot_download

from tests.support import models

_SMALL_FILES = ["*.json", "*.txt", "*.model"]


def _models():
    for name in (models.SMOLLM, models.GPT2, models.T5, "openai/whisper-tiny"):
        snapshot_download(name, allow_patterns=[*_SMALL_FILES, "model.safetensors"], ignore_patterns="*/*")


def _tokenizers():
    for name in (models.GPT2, "openai-community/gpt2"):
        snapshot_download(name, allow_patterns=_SMALL_FILES, ignore_patterns="*/*")


def _llama_server():
    from tests.support import llama_server

    llama_server.server_program()
    llama_server.model_file()


def _ollama():
    from tests.support import llama_server, ollama_server

    ollama_server.server_program()
    llama_server.model_file()


_DOWNLOADS = {"models": _models, "tokenizers": _tokenizers, "llama-server": _llama_server, "ollama": _ollama}

if __name__ == "__main__":
    for wanted in sys.argv[1:]:
        _DOWNLOADS[wanted]()
