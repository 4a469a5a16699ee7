"""How far each guard cuts distilgpt2's share of loops, and what time it adds.

A guard changes what is generated, so two runs cannot be compared. Added time is the CPU time spent inside
the guard, over that of the rest of the same run. The stream guard is given the unguarded rows, a token a
chunk, and its time is set against what the model takes for as many tokens.
"""

import sys
import time
import zlib
from statistics import median

import torch

from benchmarks import loop_corpus
from benchmarks.loop_corpus import NEW_TOKENS, generate, is_loop
from tests.support.models import gpt2
from tests.support.scripted import chunk
from whystop.guards import LoopCriteria, LoopLogitsProcessor, guard_stream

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
    """Also gives the seconds spent in the guard, and in the model."""
    timed, start = Timed(guard), time.process_time()
    rows = generate(prompts, **{option: [timed]})
    rest = time.process_time() - start - timed.seconds
    return [(row, gpt2().tokenizer.decode(row)) for row in rows], timed.seconds, rest


def stream(plain):
    """Also gives the seconds that reading took."""
    outputs, seconds, decode = [], 0.0, gpt2().tokenizer.decode
    for row, _ in plain:
        chunks = [chunk(decode(token)) for token in row]
        start = time.process_time()
        read = sum(1 for _ in guard_stream(each for each in chunks))
        seconds += time.process_time() - start
        outputs.append((row[:read], decode(row[:read])))
    return outputs, seconds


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
    steered, in_processor, in_model = run(prompts, "logits_processor", LoopLogitsProcessor(tokenizer))
    ended, in_criteria, in_model_until_ended = run(prompts, "stopping_criteria", LoopCriteria(tokenizer))
    closed, in_stream = stream(plain)
    # Batches make this much less than a single stream would take, and so overstate the guard's share.
    for_closed = in_model / (len(prompts) * NEW_TOKENS) * sum(len(row) for row, _ in closed)
    missed = False
    for guard, outputs, added in (
        ("LoopLogitsProcessor", steered, in_processor / in_model),
        ("LoopCriteria", ended, in_criteria / in_model_until_ended),
        ("guard_stream", closed, in_stream / for_closed),
    ):
        missed |= describe(guard, outputs, added) * LEAST_CUT > before or added >= MOST_ADDED
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
