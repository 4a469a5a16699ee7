"""What whystop adds to `generate` on SmolLM2-135M: `python -m benchmarks.generate`.

The model's forward pass takes nearly all the time, varies by more than the 1% in question, and is not
patched. So each real call is timed whole and less its forward passes, with whystop on and off in turn. The
figure is the growth of the second as a share of the first. Times are CPU times on one thread.
"""

import gc
import sys
import time
from statistics import median

import torch

import whystop
from tests.support.captured import Captured
from tests.support.models import FRANCE, STORY, smollm
from tests.support.tiny_model import tiny

ROUNDS = 7
TOKENS = 32
TIME_TARGET = 0.01


class ForwardClock:
    def __init__(self, model):
        self.seconds = 0.0
        model.register_forward_pre_hook(self._start)
        model.register_forward_hook(self._stop)

    def _start(self, *_):
        self.seconds -= time.process_time()

    def _stop(self, *_):
        self.seconds += time.process_time()


def added_time(captured, clock, batch, **options):
    """The median seconds of a call without whystop, and the median seconds that it adds."""

    def timed():
        clock.seconds, start = 0.0, time.process_time()
        model, tokenizer = smollm()
        model.generate(**batch, max_new_tokens=TOKENS, tokenizer=tokenizer, **options)
        whole = time.process_time() - start
        return whole, whole - clock.seconds

    wholes, added, before = [], [], len(captured.spans())
    for _ in range(ROUNDS + 1):
        whystop.uninstrument()
        whole, off = timed()
        captured.instrument()
        wholes.append(whole)
        added.append(timed()[1] - off)
    assert len(captured.spans()) == before + ROUNDS + 1
    return median(wholes[1:]), median(added[1:])


def tensor_bytes():
    gc.collect()
    storages = [each.untyped_storage() for each in gc.get_objects() if issubclass(type(each), torch.Tensor)]
    return sum({storage.data_ptr(): storage.nbytes() for storage in storages}.values())


def added_memory(captured, model, batch, tokens):
    """How many more bytes of tensors are alive at the last step."""
    sizes = []

    def measure(input_ids, scores):
        if input_ids.shape[1] == batch.input_ids.shape[1] + tokens - 1:
            sizes.append(tensor_bytes())
        return scores

    for switch in (whystop.uninstrument, captured.instrument):
        switch()
        model.generate(**batch, max_new_tokens=tokens, logits_processor=[measure])
    return sizes[1] - sizes[0]


def main():
    torch.set_num_threads(1)
    captured, loaded, met = Captured(), smollm(), True
    clock = ForwardClock(loaded.model)
    print(f"{'Case':<26}{'Call, ms':>10}{'Added, ms':>11}{'Share':>8}")
    for case, batch, options in (
        (f"1 row, {TOKENS} tokens", loaded.chat(STORY), {}),
        ("1 row, 8 tokens", loaded.chat(FRANCE), {}),
        (f"2 beams, {TOKENS} tokens", loaded.chat(STORY), {"num_beams": 2}),
    ):
        whole, added = added_time(captured, clock, batch, **options)
        print(f"{case:<26}{whole * 1e3:>10.0f}{added * 1e3:>11.2f}{added / whole:>8.2%}", flush=True)
        met &= added / whole < TIME_TARGET

    logits = loaded.model.config.vocab_size * 4
    print(f"\nTensors held at the last step; one step's logits on SmolLM2 are {logits:,} bytes")
    long = tiny(context=4100)
    for case, model, batch, tokens in (
        (f"SmolLM2, {TOKENS} tokens", loaded.model, loaded.chat(STORY), TOKENS),
        ("A tiny model, 4,000 tokens", long.model, long.encode("abc"), 4000),
    ):
        held = added_memory(captured, model, batch, tokens)
        print(f"{case:<28}{held:>8,} bytes")
        met &= held < min(logits, 8 * tokens)  # less than the token ids themselves
    print("\nAll targets met." if met else "\nA target was missed.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
