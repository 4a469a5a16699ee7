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

import aiohttp
import boto3
import httpx
import openai
import psutil
import requests

from tests.support import native
from tests.support.paths import make_client
from tests.support.programs import environment

MOST_ADDED_MB = 4
AT_ONCE = ([(wire, stream) for stream in (False, True) for wire in native.NATIVE] * 6)[:91]
ROUND = 9 + len(AT_ONCE)
MESSAGES = [{"role": "user", "content": "Hi"}]


def ways(url):
    """A round of calls. Most go through aiohttp at once, in each native format, as that is quickest."""
    root, loop = url.removesuffix("/v1"), asyncio.new_event_loop()
    chat, anthropic = make_client("OpenAI", url), make_client("Anthropic", url)
    create = chat.chat.completions.create
    keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy", "region_name": "us-east-1"}
    bedrock = boto3.client("bedrock-runtime", endpoint_url=root, **keys)
    session, client = requests.Session(), httpx.Client()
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

    async def with_aiohttp(wire, stream, limit):
        async with async_session.post(root + wire.paths[stream], json=wire.ask(stream, limit)) as response:
            return await response.read()

    async def all_at_once(ask):
        await asyncio.gather(*(with_aiohttp(*each, ask["max_tokens"]) for each in AT_ONCE))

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
        lambda ask: loop.run_until_complete(all_at_once(ask)),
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
    rounds = calls // ROUND
    for number in range(1, rounds + 1):
        # A limit of its own for each round, as where it is worked out from the prompt.
        ask = {"model": ("end", "limit")[number % 7 == 0], "messages": MESSAGES, "max_tokens": 50 + number}
        for way in each:
            way(ask)
        if number % (rounds // 20) == 0:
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
