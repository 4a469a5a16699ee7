"""Resident memory on clients that live for the whole run: one process with whystop on, one with it off.

Nothing is renewed or collected by hand. What the libraries themselves keep is in both, and cancels out.
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import openai
import psutil
import requests

from tests.support.paths import make_client
from tests.support.programs import environment

MOST_ADDED_MB = 4
MESSAGES = [{"role": "user", "content": "Hi"}]


def ways(url):
    chat, anthropic, session = make_client("OpenAI", url), make_client("Anthropic", url), requests.Session()
    create = chat.chat.completions.create

    def closed(ask):
        with create(**ask, stream=True) as stream:
            next(stream)

    def failed(ask):
        with suppress(openai.APIError):
            create(**{**ask, "model": "fails"})

    def posted(path, body):
        return session.post(f"{url}{path}", json=body).content

    gemini = {"contents": [{"parts": [{"text": "Hi"}]}]}
    return [
        lambda ask: create(**ask),
        lambda ask: list(create(**ask, stream=True)),
        lambda ask: anthropic.messages.create(**ask),
        lambda ask: chat.responses.create(
            model=ask["model"], input="Hi", max_output_tokens=ask["max_tokens"]
        ),
        lambda ask: posted("/chat/completions", ask),
        lambda ask: posted("/chat/completions", {**ask, "stream": True}),
        lambda ask: posted(
            "/models/end:generateContent",
            {**gemini, "generationConfig": {"maxOutputTokens": ask["max_tokens"]}},
        ),
        lambda ask: posted(
            "/model/end/converse", {"messages": [{"role": "user", "content": [{"text": "Hi"}]}]}
        ),
        closed,
        failed,
    ]


def work(url, calls, switch):
    from opentelemetry.sdk.trace import TracerProvider

    from tests.support.captured import Captured

    captured, sizes, each = Captured(), [], ways(url)
    captured.tracer_provider = TracerProvider(shutdown_on_exit=False)
    if switch == "on":
        captured.instrument()
    for call in range(1, calls + 1):
        # A limit of its own for each call, as where it is worked out from the prompt.
        each[call % len(each)](
            {"model": ("end", "limit")[call % 7 == 0], "messages": MESSAGES, "max_tokens": 50 + call}
        )
        if call % (calls // 20) == 0:
            counted = sum(captured.counts().values())
            captured.log_exporter.clear()
            sizes.append(psutil.Process().memory_info().rss / 2**20)
    print(json.dumps({"counted": counted, "early": sizes[4], "late": sizes[-1]}))


def run(url, calls):
    """Yields (check, what was seen, whether it passed)."""

    def measure(switch):
        command = [sys.executable, "-m", __name__, url, str(calls), switch]
        return json.loads(subprocess.check_output(command, env=environment()))

    with ThreadPoolExecutor() as pool:
        on, off = pool.map(measure, ("on", "off"))
    yield "long-lived clients: endings equal calls", f"{on['counted']:,} of {calls:,}", on["counted"] == calls
    added = (on["late"] - on["early"]) - (off["late"] - off["early"])
    seen = f"on {on['early']:.1f} to {on['late']:.1f} MB, off {off['early']:.1f} to {off['late']:.1f} MB"
    yield "resident memory, from a quarter of the way", seen, added < MOST_ADDED_MB


if __name__ == "__main__":
    work(sys.argv[1], int(sys.argv[2]), sys.argv[3])
