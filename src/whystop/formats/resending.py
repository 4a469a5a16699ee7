"""What a format declares so that its requests can be kept and sent again.

It lists what is safe: the fields, item types and tool types that only shape a reply. A list of what is not
would never be complete, since every release of an API adds ways to make a server act.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from whystop.model.fields import Members

Shape: TypeAlias = "Mapping[str, Shape] | ByType | None"
"""The members that an object may have, or None for a value that is the user's own and is never looked into.

A list is held to its shape item by item.
"""


class ByType(NamedTuple):
    """The shapes of objects that name their own `type`."""

    shapes: Mapping[str, Shape]
    default: str = ""
    """The type of an object that names none."""


class Unlisted(NamedTuple):
    name: str
    """The members and types that lead to it, joined by dots, as in `tools.web_search`."""
    holder: dict[str, object] | list[object]
    key: str | int


class Resending(NamedTuple):
    safe: Mapping[str, Shape]
    path: str
    """The end of its address at a server that offers it. `{}` stands for the last part of the kept one.

    Empty where replay cannot sign in to the server.
    """
    limit_names: tuple[str, ...]
    """The first is written where the request has none."""
    stop_names: tuple[str, ...] = ()
    """Empty where the API takes no stops."""
    holders: tuple[str, ...] = ()
    """The names of the object that holds those settings, where they are not at the top."""
    key_header: str = "Authorization"
    thinking_budget: Callable[[Members], int | None] = lambda body: None
    """The server refuses a limit that is not above this."""
    longest_unstreamed: int | None = None
    """Above this limit the vendor requires a stream."""


def opaque(names: str) -> dict[str, Shape]:
    return dict.fromkeys(names.split())


def in_both_cases(shapes: Mapping[str, Shape]) -> dict[str, Shape]:
    """Add each name in snake case, since Google's APIs take `topK` and `top_k` alike."""
    return {**shapes, **{re.sub("([A-Z])", r"_\1", name).lower(): shape for name, shape in shapes.items()}}


def unlisted(holder: dict[str, object], safe: Mapping[str, Shape], path: str = "") -> Iterator[Unlisted]:
    """All in a request that its format does not list. What is null, false or empty switches nothing on."""
    for key, value in holder.items():
        if key in safe:
            yield from _within(holder, key, value, safe[key], path + key)
        elif not (value is None or value is False or value in ([], "")):
            yield Unlisted(path + key, holder, key)


def _within(
    holder: dict[str, object] | list[object], key: str | int, value: object, shape: Shape, name: str
) -> Iterator[Unlisted]:
    if shape is not None and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _within(value, index, item, shape, name)
    elif isinstance(shape, ByType) and isinstance(value, dict):
        # Anthropic adds a date to each version of a tool.
        kind = re.sub(r"_\d{8}\Z", "", str(value.get("type") or shape.default))
        if kind in shape.shapes:
            yield from _within(holder, key, value, shape.shapes[kind], f"{name}.{kind}")
        else:
            yield Unlisted(f"{name}.{kind}", holder, key)
    elif isinstance(shape, Mapping) and isinstance(value, dict):
        yield from unlisted(value, shape, f"{name}.")


OF_OPEN_SERVERS = opaque(
    # Sampling and grammars, in vLLM, SGLang and llama.cpp.
    """
    top_k min_p top_a typical_p top_n_sigma repetition_penalty repeat_penalty repeat_last_n length_penalty
    use_beam_search early_stopping min_tokens min_new_tokens ignore_eos stop_token_ids stop_regex no_stop_trim
    include_stop_str_in_output skip_special_tokens spaces_between_special_tokens bad_words allowed_token_ids
    truncate_prompt_tokens prompt_logprobs add_generation_prompt continue_final_message add_special_tokens
    chat_template chat_template_kwargs documents mm_processor_kwargs separate_reasoning stream_reasoning
    include_reasoning thinking_token_budget repetition_detection return_token_ids return_tokens_as_token_ids
    structured_outputs guided_json guided_regex guided_choice guided_grammar guided_decoding_backend
    guided_whitespace_pattern structural_tag regex ebnf grammar grammar_lazy grammar_triggers json_schema
    n_predict n_keep n_probs n_indent min_keep samplers dynatemp_range dynatemp_exponent mirostat mirostat_tau
    mirostat_eta dry_multiplier dry_base dry_allowed_length dry_penalty_last_n dry_sequence_breakers
    xtc_probability xtc_threshold t_max_predict_ms cache_prompt timings_per_token reasoning_format
    reasoning_budget post_sampling_probs return_progress parse_tool_calls cache_salt priority
    """
)
