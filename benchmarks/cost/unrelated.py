"""Added µs for a request that is no generation, with each library's own sending stubbed."""

import asyncio
import json
import time

import aiohttp
import httpx
import urllib3

import whystop
from benchmarks.cost.cpu import ROUNDS

REPEATS = 2000
PATH = "/api/v2/customers/8f14e45f-ceea-467f-a0e6-1b2c3d4e5f60/orders"
URL = f"http://127.0.0.1:9{PATH}"


async def nothing(*args, **kwargs):
    pass


async def main():
    httpx.Client.send = urllib3.HTTPConnectionPool.urlopen = lambda *args, **kwargs: None
    httpx.AsyncClient.send = aiohttp.ClientSession._request = nothing
    client, async_client, session = httpx.Client(), httpx.AsyncClient(), aiohttp.ClientSession()
    pool, request = urllib3.HTTPConnectionPool("127.0.0.1", 9), httpx.Request("POST", URL, json={"sku": 1})
    ways = {
        "httpx": lambda: client.send(request),
        "httpx, async": lambda: async_client.send(request),
        "urllib3": lambda: pool.urlopen("POST", PATH, body=b"{}"),
        "aiohttp": lambda: session._request("POST", URL, data=b"{}"),
    }
    best = {}
    for _ in range(ROUNDS):
        for on, switch in enumerate((whystop.uninstrument, whystop.instrument)):
            switch()
            for name, send in ways.items():
                started = time.process_time()
                for _ in range(REPEATS):
                    if (sending := send()) is not None:
                        await sending
                best[name, on] = min(best.get((name, on), 1e9), time.process_time() - started)
    await session.close()
    return {name: (best[name, True] - best[name, False]) / REPEATS * 1e6 for name in ways}


if __name__ == "__main__":
    print(json.dumps(asyncio.run(main())))
