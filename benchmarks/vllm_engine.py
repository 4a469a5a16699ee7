"""What whystop adds to a real vLLM: `make bench-vllm`.

Two runs of an engine differ by more than whystop costs. So each patched method is timed from outside and from
inside whystop's wrapper, in the same run. Exporting happens on other threads, whose CPU time is added.
"""

import argparse
import gc
import os
import threading
import time
import tracemalloc
from collections import Counter
from pathlib import Path

import psutil
import vllm
from vllm.v1.engine.llm_engine import LLMEngine

import whystop
from tests.support.otlp import Receiver
from tests.support.vllm_on_cpu import SETTINGS, VARIABLES, model_folder

seconds = Counter()


def time_engine(side):
    def timed(method):
        def call(*args, **kwargs):
            began = time.thread_time()
            try:
                return method(*args, **kwargs)
            finally:
                seconds[side] += time.thread_time() - began

        return call

    LLMEngine.add_request, LLMEngine.step = timed(LLMEngine.add_request), timed(LLMEngine.step)


def cpu_of_exporters():
    ours = [
        each
        for each in threading.enumerate()
        if "whystop" in each.name.lower() or "otel" in each.name.lower()
    ]
    assert ours
    return (
        sum(int(Path(f"/proc/self/task/{each.native_id}/schedstat").read_text().split()[0]) for each in ours)
        / 1e9
    )


def share_of_time(llm, prompts):
    seconds.clear()
    workers = {each: sum(each.cpu_times()[:2]) for each in psutil.Process().children(recursive=True)}
    exporting, began = cpu_of_exporters(), time.perf_counter()
    llm.generate(
        [f"{n}. Once upon a time" for n in range(prompts)], vllm.SamplingParams(temperature=0), use_tqdm=False
    )
    # On a busy machine the clock would flatter whystop, so the busiest worker's CPU time bounds it.
    busiest = max(sum(each.cpu_times()[:2]) - before for each, before in workers.items())
    whole = min(time.perf_counter() - began, busiest)
    whystop.flush(30)
    ours = seconds["outside"] - seconds["inside"] + cpu_of_exporters() - exporting
    print(f"{prompts} prompts of 16 tokens: {whole:.1f} s, and whystop has {ours / whole:.2%} (target: 1%)")
    print(f"That is {ours / prompts * 1000:.2f} ms of CPU for each prompt.")
    return ours / whole < 0.01


def memory(llm, prompts):
    """What whystop and OpenTelemetry have allocated, with all prompts waiting and after their end."""

    def megabytes():
        gc.collect()
        ours = [tracemalloc.Filter(True, f"*/{name}/*") for name in ("src/whystop", "opentelemetry")]
        return sum(each.size for each in tracemalloc.take_snapshot().filter_traces(ours).traces) / 2**20

    tracemalloc.start()
    engine, params = llm.llm_engine, vllm.SamplingParams(max_tokens=2, temperature=0)
    for number in range(prompts):
        engine.add_request(f"m{number}", {"prompt_token_ids": [100 + number]}, params)
    waiting = megabytes()
    while engine.has_unfinished_requests():
        engine.step()
    whystop.flush(30)
    print(f"{prompts} prompts: {waiting:.1f} MB while they wait, and {megabytes():.1f} MB afterwards")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--timed", type=int, default=256)
    parser.add_argument("--batch", type=int, default=10_000)
    options = parser.parse_args()
    os.environ.update(VARIABLES)
    llm = vllm.LLM(model_folder(), enforce_eager=True, **SETTINGS | {"max_num_seqs": 64})
    with Receiver() as receiver:
        os.environ.update(receiver.variables())
        time_engine("inside")
        whystop.instrument()
        time_engine("outside")
        llm.generate("To warm up", use_tqdm=False)
        met = share_of_time(llm, options.timed)
        memory(llm, options.batch)
        print("Endings exported:", sum(receiver.counts().values()), "of", 1 + options.timed + options.batch)
        whystop.uninstrument()
    raise SystemExit(0 if met else "The target is missed.")


if __name__ == "__main__":
    main()
