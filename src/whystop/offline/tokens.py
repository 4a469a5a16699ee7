"""Shows how a stop is tokenized, with tiktoken or a Hugging Face tokenizer."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from whystop.model.errors import UserError
from whystop.runtime import encodings

LONGEST_STOP = 1000
"""Longer ones are not tokenized: tiktoken takes quadratic time on some."""


class NamedTokenizer(NamedTuple):
    name: str
    encode: Callable[[str], list[int]]

    def spellings(self, stop: str) -> tuple[list[int] | None, list[int] | None]:
        """The stop's ids, and those of a space and the stop if these do not simply end in the same."""
        if len(stop) > LONGEST_STOP:
            return None, None
        stop = stop.encode(errors="replace").decode()  # JSON can hold half a surrogate pair
        alone, spaced = self.encode(stop), self.encode(" " + stop)
        return alone, None if not alone or spaced[-len(alone) :] == alone else spaced


def for_model(model: str) -> NamedTokenizer:
    if name := encodings.name_for(model):
        return _tiktoken(name)
    raise UserError("name a tiktoken encoding or a Hugging Face tokenizer with --tokenizer")


def by_name(name: str) -> NamedTokenizer:
    """A tiktoken encoding, a `tokenizer.json` or its folder, or a model on the Hugging Face Hub."""
    from tiktoken import list_encoding_names

    if name in list_encoding_names():
        return _tiktoken(name)
    if "/" not in name and not Path(name).exists() and (encoding := encodings.name_for(name)):
        return _tiktoken(encoding)
    try:
        import tokenizers
    except ImportError:
        raise UserError(f"{name} is no tiktoken encoding; for Hugging Face, pip install tokenizers") from None
    path = Path(name, "tokenizer.json") if Path(name).is_dir() else Path(name)
    try:
        if Path(name).exists():
            loaded = tokenizers.Tokenizer.from_file(str(path))
        else:
            loaded = tokenizers.Tokenizer.from_pretrained(name)
    except Exception as error:  # the library raises plain `Exception`
        cause = str(error).strip().partition("\n")[0]
        raise UserError(f"cannot load the tokenizer {path}: {cause}") from error
    if hasattr(loaded, "compile"):  # from tokenizers 1.0
        loaded.padding = loaded.truncation = None
        loaded = loaded.compile()
    else:
        loaded.no_padding()
        loaded.no_truncation()
    return NamedTokenizer(name, lambda text: loaded.encode(text, add_special_tokens=False).ids)


def _tiktoken(name: str) -> NamedTokenizer:
    encoding = encodings.load(name)
    if encoding is None:
        wanted = "" if name in encodings.COMMON else f" {name}"
        raise UserError(f"the encoding {name} is not on disk; `whystop doctor --download{wanted}` gets it")
    return NamedTokenizer(name, lambda text: encoding.encode(text, allowed_special="all"))
