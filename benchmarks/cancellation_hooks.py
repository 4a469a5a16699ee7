"""What the cancellation hooks add to work that makes no generation: CPU time, median of paired rounds."""

import asyncio
import statistics
import sys
import time
from functools import partial

import anyio
import fastapi
import flask
import grpc
from werkzeug.test import EnvironBuilder

import whystop

ROUNDS = 41
MOST_ADDED_MICROSECONDS = 15.0
MOST_ADDED_SHARE = 0.20  # of a request that does nothing, with no web server in front of it
FIRES = "timeout that fires"

api = fastapi.FastAPI()
site = flask.Flask(__name__)
ENVIRON = EnvironBuilder().get_environ()
SCOPE = {"type": "http", "method": "GET", "path": "/", "headers": [], "query_string": b""}


@api.get("/")
async def hello():
    return "hello"


site.get("/")(lambda: "hello")


async def nothing(*_):
    return b""


async def wait_for_in_time(times):
    for _ in range(times):
        await asyncio.wait_for(nothing(), 60)


async def timeout_in_time(times):
    for _ in range(times):
        async with asyncio.timeout(60):
            pass
    await asyncio.sleep(0)


async def timeout_that_fires(times):
    for _ in range(times):
        try:
            async with asyncio.timeout(0):
                await asyncio.sleep(60)
        except TimeoutError:
            pass


async def anyio_deadline_in_time(times):
    for _ in range(times):
        with anyio.fail_after(60):
            pass
    await asyncio.sleep(0)


async def fastapi_request(times):
    for _ in range(times):
        await api(dict(SCOPE), nothing, nothing)


async def flask_request(times):
    for _ in range(times):
        body = site(dict(ENVIRON), lambda *_: None)
        list(body)
        body.close()


async def ask(times, channel):
    for _ in range(times):
        await channel.unary_unary("/Test/Ask")(b"")


async def timed(work, times):
    await work(times // 5)  # the interpreter adapts to the patches that have just changed
    began = time.process_time()
    await work(times)
    return (time.process_time() - began) / times * 1e6


async def grpc_call(times):
    server = grpc.aio.server()
    methods = {"Ask": grpc.unary_unary_rpc_method_handler(nothing)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Test", methods)])
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    async with grpc.aio.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
        each = await timed(partial(ask, channel=channel), times)
    await server.stop(1)
    return each


CASES = {
    "wait_for, in time": partial(timed, wait_for_in_time, 200),
    "timeout, in time": partial(timed, timeout_in_time, 500),
    "anyio deadline, in time": partial(timed, anyio_deadline_in_time, 300),
    FIRES: partial(timed, timeout_that_fires, 200),
    "empty FastAPI request": partial(timed, fastapi_request, 100),
    "empty Flask request": partial(timed, flask_request, 100),
    "empty grpc.aio call": partial(grpc_call, 50),
}


async def main():
    missed = False
    print(f"{'µs each':26}{'off':>8}{'added':>8}")
    for name, measure in CASES.items():
        pairs = []
        for _ in range(ROUNDS):
            whystop.uninstrument()
            off = await measure()
            whystop.instrument()
            pairs.append((off, await measure() - off))
        off, added = map(statistics.median, zip(*pairs, strict=True))
        # A timeout that fires is what the hooks are there to see, so it has no target.
        over = name != FIRES and added > max(MOST_ADDED_SHARE * off, MOST_ADDED_MICROSECONDS)
        missed |= over
        print(f"{name:26}{off:8.1f}{added:8.1f}{'  MISSED' * over}")
    return missed


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
