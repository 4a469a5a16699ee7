"""Reads what a span says of a model, its inputs and its configuration."""

import os
import re
from functools import lru_cache
from pathlib import PurePath
from typing import Any

from whystop.integrations.transformers.foreign import GenerationConfig, Model, Tensor
from whystop.model import Request
from whystop.model.fields import is_number
from whystop.model.request import of_transformers

_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_HUB_CACHE = re.compile(r"models--(.+)")
# Folders that any model might lie in.
_NAMELESS = re.compile(
    r"""(?xi) \W* | v?\d+ | [0-9a-f-]{32,} | (checkpoint|ckpt|epoch|step)s?[-_]?\d* | tmp\w*
    | (base|best|final|merged|saved)?[-_]?(models?)? | app | artifacts? | data | latest | ml | mnt | opt
    | out(puts?)? | repository | results? | srv | var | weights | workspace"""
)


def writes_text(model: Model) -> bool:
    """Tell whether a model writes text. The rows of one for speech, music or pictures are no replies."""
    modalities = getattr(model, "output_modalities", None)
    return not isinstance(modalities, (str, tuple, list)) or "text" in modalities


def request_for(model: Model, stream: bool = False) -> Request:
    """What is known before the configuration in force is."""
    path = getattr(getattr(model, "config", None), "name_or_path", None)
    name = model_name(str(path or "")) or type(model).__name__
    return of_transformers(name)._replace(stream=stream)


@lru_cache(maxsize=64)
def model_name(name_or_path: str) -> str | None:
    """A label that is the same on every machine: the hub id, or the path from its last telling folder."""
    if _HUB_ID.fullmatch(name_or_path) and not all(map(_NAMELESS.fullmatch, name_or_path.split("/"))):
        return name_or_path
    path = PurePath(name_or_path)
    home = os.path.expanduser("~")
    folders = (path.relative_to(home) if path.is_relative_to(home) else path).parts
    for folder in folders:
        if cached := _HUB_CACHE.fullmatch(folder):
            return cached[1].replace("--", "/")
    for index in reversed(range(len(folders))):
        if not _NAMELESS.fullmatch(folders[index]):
            return "/".join(folders[index:])
    return None


def context_of(model: Model) -> int | None:
    """How many tokens the model can attend to, where its configuration says."""
    config = getattr(model, "config", None)
    context = getattr(getattr(config, "text_config", None) or config, "max_position_embeddings", None)
    return context if isinstance(context, int) and context > 0 else None


def sampling_of(
    config: GenerationConfig, overrides: dict[str, Any] | None = None
) -> tuple[tuple[str, float], ...]:
    """Give the sampling settings in force, which are none without `do_sample`."""
    names = ("temperature", "top_p", "top_k") if config.do_sample else ()
    values = ((name, (overrides or {}).get(name, getattr(config, name, None))) for name in names)
    return tuple((name, value) for name, value in values if is_number(value))


def stops_of(value: object) -> tuple[str, ...]:
    stops = value if isinstance(value, (list, tuple)) else (value,)
    return tuple(stop for stop in stops if isinstance(stop, str))


def token_ids(value: Any) -> frozenset[int]:
    """Read a setting that is None, an id, a list or a tensor. A negative id stands for none."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, (list, tuple, set)):
        return frozenset().union(*map(token_ids, value))
    return frozenset((int(value),) if isinstance(value, (int, float)) and value >= 0 else ())


def input_tokens(inputs: Tensor, mask: Tensor) -> int:
    """The prompts' tokens without their padding. `inputs` are ids or embeddings."""
    if getattr(mask, "ndim", None) == 2:
        return int(mask.count_nonzero())
    return int(inputs.shape[0] * inputs.shape[1])
