"""Milliseconds of CPU to import one instrumentation and turn it on, once the SDK and openai are loaded."""

import sys
import time

import openai

from benchmarks.cost import sdk
from benchmarks.cost.rivals import TURN_ON

if __name__ == "__main__":
    provider, processor, _ = sdk.set_up()
    # openai loads its resources lazily, and a service would load these anyway.
    assert openai.OpenAI(base_url="http://127.0.0.1:9/v1", api_key="key").chat.completions
    started = time.process_time()
    TURN_ON[sys.argv[1]](provider, processor)
    print((time.process_time() - started) * 1e3)
