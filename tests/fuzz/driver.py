"""Runs atheris on a check, with a mutator that knows JSON."""

import json
import random
import sys
import tempfile
from functools import partial
from pathlib import Path

import atheris

ODD_VALUES = [
    *(None, True, 0, -1, 2**31 - 1, 2**63 - 1, 2**64, 10**400, 0.5, float("nan"), float("inf")),
    *([], {}, [[]], [None], "", "\ud800", "\0", "é" * 400),
]


def fuzz(check, seeds, words=None):
    """With `words`, the input begins with JSON, whose values are replaced by these and by odd ones."""
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed)
        options = {} if words is None else {"custom_mutator": partial(_mutate, [*ODD_VALUES, *words])}
        atheris.Setup([*sys.argv, "-max_len=12000", "-timeout=60", corpus], check, **options)
        atheris.Fuzz()


def _mutate(values, data, most, seed):
    """Most changes of bytes only break the JSON, so two in three change a value and keep it whole."""
    chance = random.Random(seed)
    try:
        first, end = json.JSONDecoder().raw_decode(text := data.decode())
        places = list(_places_in(first))
    except (ValueError, RecursionError):
        places = []
    if not places or chance.random() < 1 / 3:
        return atheris.Mutate(data, most)
    (owner, key), (other, other_key) = chance.choices(places, k=2)
    value = json.loads(json.dumps(chance.choice([chance.choice(values), other[other_key]])))
    is_name = isinstance(owner, dict) and isinstance(value, str) and chance.random() < 1 / 3
    owner[value if is_name else key] = owner[key] if is_name else value
    return (json.dumps(first) + text[end:]).encode()[:most]


def _places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places_in(value[key])
