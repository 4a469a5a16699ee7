"""What the origin and the call site cost: `python -m benchmarks.origin`.

Each figure is CPU time, the best of interleaved rounds. Run it in the matrix's `frameworks` environment too,
where every framework that has to be asked is imported.
"""

import asyncio
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from types import SimpleNamespace

import whystop
from whystop.context import inbound, surroundings
from whystop.integrations.servers.asgi import _AsgiRequest

TARGET_MICROSECONDS = 10
ROUNDS, REPEATS = 15, 1000

_library = {"__name__": "a_library", "__file__": "/site-packages/a_library.py"}
_SOURCE = """
import time

def below(depth, action, repeats):
    if depth > 1:
        return below(depth - 1, action, repeats)
    began = time.process_time()
    for _ in range(repeats):
        action()
    return (time.process_time() - began) / repeats * 1e6

def look_up():
    surroundings.here().origin()

def look_up_in_a_new_request():
    inbound.current.set(new_request())
    look_up()

async def nothing():
    pass
"""
SCOPE = {
    "method": "POST",
    "path": "/chat/7",
    "path_params": {"room": "7"},
    "route": SimpleNamespace(path_format="/chat/{room}"),
}
_library.update(surroundings=surroundings, inbound=inbound, new_request=lambda: _AsgiRequest(SCOPE))
exec(compile(_SOURCE, _library["__file__"], "exec"), _library)


def below(depth, action):
    """Microseconds for `action` under that many frames of a library."""
    try:
        return _library["below"](depth, action, REPEATS)
    finally:
        inbound.current.set(None)


def tasks():
    async def main():
        began = time.process_time()
        for _ in range(REPEATS):
            await asyncio.create_task(_library["nothing"]())
        return (time.process_time() - began) / REPEATS * 1e6

    return asyncio.run(main())


def jobs():
    with ThreadPoolExecutor(1) as pool:
        return below(1, lambda: pool.submit(int).result())


def without_and_with(measure):
    best = {}
    for _ in range(ROUNDS):
        for switch in (whystop.uninstrument, whystop.instrument):
            switch()
            best[switch] = min(best.get(switch, float("inf")), measure())
    return best.values()


def main():
    imported = []
    for name in ("celery.app.task", "langgraph.config", "pydantic_ai"):
        with suppress(ImportError):
            imported.append(import_module(name).__name__.partition(".")[0])
    print(f"Python {sys.version.split()[0]}; frameworks to ask: {', '.join(imported) or 'none'}")
    cases = {
        "a direct call, 8 frames down": (8, "look_up"),
        "through a framework, 25 frames down": (25, "look_up"),
        "the first call of a request, 8 frames down": (8, "look_up_in_a_new_request"),
    }
    rounds = [[below(depth, _library[action]) for depth, action in cases.values()] for _ in range(ROUNDS)]
    costs = [min(column) for column in zip(*rounds, strict=True)]
    for case, cost in zip(cases, costs, strict=True):
        print(f"{case}: {cost:.1f} µs (target {TARGET_MICROSECONDS})")
    for what, measure in (("a task with a library's coroutine", tasks), ("a job in a thread pool", jobs)):
        without, patched = without_and_with(measure)
        print(f"{what}: {without:.1f} µs, and {patched:.1f} with whystop ({patched / without:.2f} times)")
    return int(max(costs) > TARGET_MICROSECONDS)


if __name__ == "__main__":
    sys.exit(main())
