"""How often the loop finding and each guard take a healthy, repetitive output for a loop."""

import sys

import torch

from tests.support.explained import cut, verdict
from tests.support.models import gpt2
from tests.support.repetitive import HEALTHY, trips_stream_guard
from whystop.guards import LoopCriteria, LoopLogitsProcessor

PROMPT = [1, 2, 3]


def steps(text):
    """What `generate` would hand a guard as the model wrote this text. The guards look every fourth step."""
    ids = torch.tensor([PROMPT + gpt2().tokenizer.encode(text, verbose=False)])
    return (ids[:, :end] for end in (len(PROMPT), *range(4, ids.shape[1] + 1, 4)))


def ends(text, tokenizer):
    criterion = LoopCriteria(tokenizer)
    return any(criterion(ids).item() for ids in list(steps(text))[1:])


def steers(text, tokenizer):
    processor, scores = LoopLogitsProcessor(tokenizer), torch.zeros(1, len(gpt2().tokenizer))
    return any(processor(ids, scores) is not scores for ids in steps(text))


def main():
    tokenizer = gpt2().tokenizer
    guards = {
        "guard_stream": trips_stream_guard,
        "LoopCriteria": lambda text: ends(text, tokenizer),
        "LoopLogitsProcessor": lambda text: steers(text, tokenizer),
    }
    judges = {
        "The finding, on a reply that ended by itself": lambda text: (
            "repetition_loop" in verdict(text).findings
        ),
        "The finding, on a reply cut at that point": lambda text: "repetition_loop" in cut(text).findings,
        **guards,
        "LoopCriteria, with no tokenizer": lambda text: ends(text, None),
    }
    false = {name: [each for each, text in HEALTHY.items() if judge(text)] for name, judge in judges.items()}
    for name, taken in false.items():
        print(f"{name}: {len(taken)} of {len(HEALTHY)} {taken or ''}")
    return any(false[name] for name in guards)


if __name__ == "__main__":
    sys.exit(main())
