"""How far each guard cuts distilgpt2's share of loops, and what time it adds.

A guard changes what is generated, so two runs cannot be compared. Added time is the CPU time spent inside
the guard, over that of the rest of the same run.
"""

import sys
import time
import zlib
from statistics import median

import torch

from tests.benchmarks import loop_corpus
from tests.benchmarks.loop_corpus import NEW_TOKENS, generate, is_loop
from tests.support.models import gpt2
from whystop.guards import LoopCriteria, LoopLogitsProcessor

LEAST_CUT = 10
MOST_ADDED = 0.05


class Timed:
    def __init__(self, guard):
        self.guard, self.seconds = guard, 0.0

    def __call__(self, input_ids, scores):
        start = time.process_time()
        result = self.guard(input_ids, scores)
        self.seconds += time.process_time() - start
        return result


def run(prompts, option, guard):
    timed, start = Timed(guard), time.process_time()
    rows = generate(prompts, **{option: [timed]})
    added = timed.seconds / (time.process_time() - start - timed.seconds)
    return [(row, gpt2().tokenizer.decode(row)) for row in rows], added


def describe(name, outputs, added=None):
    """A row that a guard has ended is not one that looped until the limit."""
    loops = sum(len(row) == NEW_TOKENS and is_loop(text) for row, text in outputs)
    tokens = sum(len(row) for row, _ in outputs) / len(outputs)
    # A second opinion, since the processor and the rule for a loop both count runs of four.
    packed = median(len(data := text.encode()) / len(zlib.compress(data)) for _, text in outputs)
    line = f"{name:20} {loops:3} of {len(outputs)} loop to the limit, {tokens:3.0f} tokens a row, "
    print(
        line + f"text compresses {packed:.1f} times" + ("" if added is None else f", {added:.2%} added time")
    )
    return loops


def main(name="held_out"):
    torch.set_num_threads(1)
    tokenizer = gpt2().tokenizer
    prompts, plain = loop_corpus.prompts(name)[::2], loop_corpus.outputs(name)[::2]
    before = describe("No guard", plain)
    missed = False
    for option, guard in (
        ("logits_processor", LoopLogitsProcessor(tokenizer)),
        ("stopping_criteria", LoopCriteria(tokenizer)),
    ):
        outputs, added = run(prompts, option, guard)
        after = describe(type(guard).__name__, outputs, added)
        missed |= after * LEAST_CUT > before or added >= MOST_ADDED
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
