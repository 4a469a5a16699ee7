"""What we use of Transformers' objects. Neither it nor torch is imported."""

from typing import Any, Protocol

Model = object
"""Models differ in what they have, so every attribute is asked for with a default."""
Tensor = Any
"""torch's or NumPy's, with all their operators."""


class Tokenizer(Protocol):
    def decode(self, tokens: list[int], **options: bool) -> str: ...


class GenerationConfig(Protocol):
    max_new_tokens: int | None
    max_length: int
    forced_eos_token_id: object
    num_return_sequences: int | None
    stop_strings: object
    do_sample: bool


class BatchOutput(Protocol):
    request_id: str
    prompt_ids: list[int]
    generated_tokens: list[int]
    error: str | None

    def is_finished(self) -> bool: ...
