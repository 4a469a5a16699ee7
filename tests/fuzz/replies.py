"""Fuzzes every format, the scanners and the diagnosis. Keep each crash in tests/formats/test_framing.py."""

import json
import re
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["whystop.formats", "whystop.scan", "whystop.diagnosis"]):
    from tests.formats.any_input import check_exchange

from tests.fuzz.driver import fuzz
from tests.support import replies
from tests.support.native import WIRES
from whystop import formats

# Every name and word that the readers look for.
WORDS = sorted(
    {
        word
        for file in Path(formats.__file__).parent.glob("*.py")
        for word in re.findall(r'"([\w.<>|-]+)"', file.read_text(encoding="utf-8"))
    }
)
TEXTS = ["<think>Hm", '{"a": [1,', "Done. END", "la " * 300, "```\n<|im_end|>", "1. a\n2. a\n3. a\n" * 9]


def seeds():
    asked = {"model": "m", "max_tokens": 3, "max_output_tokens": 3, "stop": ["END"], "tools": [{}]}
    for stream in (False, True):
        for wire in WIRES:
            yield wire.paths[stream].partition("?")[0], wire.ask(stream, stops=["END"]), wire.values(stream)
        for api in ("completions", "responses"):
            make = replies.events if stream else replies.body
            yield f"/{api}", asked | {"stream": stream}, make(replies.Api(api))


if __name__ == "__main__":
    fuzz(check_exchange, (json.dumps(seed).encode() for seed in seeds()), WORDS + TEXTS)
