"""What whystop costs a process that never generates, and an event loop at its first generation."""

import json
import resource
import statistics
import subprocess
import sys

from tests.support.otlp import Receiver
from tests.support.programs import environment, run_python
from tests.support.scripted import ScriptedServer, completion, whole

_FIRST_GENERATION = """
    import asyncio, os, time, aiohttp

    async def longest_stall(stalls):
        while True:
            before = time.perf_counter()
            await asyncio.sleep(0.001)
            stalls.append(time.perf_counter() - before)

    async def main():
        stalls = []
        async with aiohttp.ClientSession() as session:
            watching = asyncio.create_task(longest_stall(stalls))
            await asyncio.sleep(0.05)
            asked = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
            async with session.post(os.environ["URL"], json=asked) as response:
                await response.json()
            await asyncio.sleep(0.05)
        print(1e3 * max(stalls))

    asyncio.run(main())
"""


def start_millis(enabled):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-c", "pass"], env=environment(WHYSTOP_ENABLED=enabled), check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1e3 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def modules(enabled):
    return int(run_python("import sys; print(len(sys.modules))", WHYSTOP_ENABLED=enabled).stdout)


def stall_millis():
    with ScriptedServer(whole(completion())) as server, Receiver() as receiver:
        variables = {"URL": f"{server.url}/chat/completions", "WHYSTOP_ENABLED": 1, **receiver.variables()}
        stalls = [float(run_python(_FIRST_GENERATION, **variables).stdout) for _ in range(7)]
        assert len(receiver.spans()) == len(stalls)
    return statistics.median(stalls)


if __name__ == "__main__":
    on, off = map(min, zip(*((start_millis("1"), start_millis("")) for _ in range(20)), strict=True))
    print(json.dumps({"millis": on - off, "modules": modules("1") - modules(""), "stall": stall_millis()}))
