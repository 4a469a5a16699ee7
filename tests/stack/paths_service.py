"""Runs several services, each in a process of its own, on the real `openai` client.

The argument maps a name to that process's environment. A name on standard input ends that process, which then
prints how many of its calls were complete and how many were cut.
"""

import json
import multiprocessing
import os
import sys
from collections import Counter

import openai

import whystop

PAST_CALLS = 100
RARELY = 50


def serve(name, variables, stop):
    os.environ.update(variables)
    whystop.instrument()
    client = openai.OpenAI(api_key="none")
    made = Counter()
    while made.total() < PAST_CALLS or not stop.wait(1):
        limit = 3 if made.total() % RARELY == RARELY - 1 else 100
        reply = client.chat.completions.create(model="m", messages=[], max_tokens=limit)
        made[reply.choices[0].finish_reason] += 1
    # The processes share the pipe, and an unbuffered `print` writes a line and its end apart.
    os.write(sys.stdout.fileno(), f"{json.dumps([name, made])}\n".encode())


if __name__ == "__main__":
    forking = multiprocessing.get_context("fork")  # importing the client takes longer than all the calls
    running = {}
    for name, variables in json.loads(sys.argv[1]).items():
        stop = forking.Event()
        running[name] = stop, forking.Process(target=serve, args=(name, variables, stop))
        running[name][1].start()
    for line in sys.stdin:
        running[line.strip()][0].set()
    for stop, process in running.values():
        stop.set()
        process.join()
