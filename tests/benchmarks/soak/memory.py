"""Resident memory on clients that live for the whole run: one process with whystop on, one with it off.

Nothing is renewed or collected by hand. What the libraries themselves keep is in both, and cancels out.
"""

import asyncio
import atexit
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import aiohttp
import boto3
import httpx
import openai
import psutil
import requests
import urllib3

from tests.support import native
from tests.support.paths import make_client
from tests.support.programs import environment

MOST_ADDED_MB = 4
MESSAGES = [{"role": "user", "content": "Hi"}]


def ways(url):
    """A round of calls. Four in five go straight through urllib3, the quickest, in each native format."""
    root, loop = url.removesuffix("/v1"), asyncio.new_event_loop()
    chat, anthropic = make_client("OpenAI", url), make_client("Anthropic", url)
    create = chat.chat.completions.create
    keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy", "region_name": "us-east-1"}
    bedrock = boto3.client("bedrock-runtime", endpoint_url=root, **keys)
    session, client, pool = requests.Session(), httpx.Client(), urllib3.connection_from_url(root)
    async_session = loop.run_until_complete(_async_session())
    atexit.register(lambda: loop.run_until_complete(async_session.close()))

    def closed(ask):
        with create(**ask, stream=True) as stream:
            next(stream)

    def failed(ask):
        with suppress(openai.APIError):
            create(**{**ask, "model": "fails"})

    def conversed(ask):
        body = native.CONVERSE.ask(limit=ask["max_tokens"])
        return list(bedrock.converse_stream(modelId="asked-model", **body)["stream"])

    async def with_aiohttp(ask):
        async with async_session.post(f"{url}/chat/completions", json={**ask, "stream": True}) as response:
            return await response.read()

    def with_urllib3(wire, stream, ask):
        body = json.dumps(wire.ask(stream, ask["max_tokens"]))
        return pool.urlopen("POST", wire.paths[stream], body, preload_content=False).read()

    streamed = (native.GEMINI, native.OLLAMA)
    return [
        lambda ask: create(**ask),
        lambda ask: list(create(**ask, stream=True)),
        lambda ask: anthropic.messages.create(**ask),
        lambda ask: chat.responses.create(
            model=ask["model"], input="Hi", max_output_tokens=ask["max_tokens"]
        ),
        closed,
        failed,
        conversed,
        lambda ask: session.post(f"{url}/chat/completions", json=ask).content,
        lambda ask: client.post(f"{url}/chat/completions", json=ask).content,
        lambda ask: loop.run_until_complete(with_aiohttp(ask)),
        *[partial(with_urllib3, wire, False) for wire in native.NATIVE] * 4,
        *[partial(with_urllib3, wire, True) for wire in streamed] * 4,
    ]


async def _async_session():
    return aiohttp.ClientSession()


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
        return json.loads(subprocess.check_output(command, env=environment(AWS_EC2_METADATA_DISABLED="true")))

    with ThreadPoolExecutor() as pool:
        on, off = pool.map(measure, ("on", "off"))
    yield "long-lived clients: endings equal calls", f"{on['counted']:,} of {calls:,}", on["counted"] == calls
    added = (on["late"] - on["early"]) - (off["late"] - off["early"])
    seen = f"on {on['early']:.1f} to {on['late']:.1f} MB, off {off['early']:.1f} to {off['late']:.1f} MB"
    yield "resident memory, from a quarter of the way", seen, added < MOST_ADDED_MB


if __name__ == "__main__":
    work(sys.argv[1], int(sys.argv[2]), sys.argv[3])
