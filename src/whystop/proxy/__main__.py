"""The proxy of `whystop run --proxy`. It prints a port for each upstream, and serves until its input closes.

The pipe closes however `whystop run` ends, so this process never outlives it.
"""

import asyncio
import socket
import sys

from whystop.proxy import server
from whystop.proxy.upstream import Upstream

_GRACE_SECONDS = 2
"""For the streams of a process that the program has left behind."""


async def _told_to_stop() -> None:
    if sys.stdin.closed:
        await asyncio.sleep(_GRACE_SECONDS)
    else:
        await asyncio.to_thread(sys.stdin.read)
        sys.stdin.close()


async def _main(urls: list[str]) -> None:
    upstreams = {socket.create_server(("127.0.0.1", 0)): Upstream(url) for url in urls}
    print(*(listener.getsockname()[1] for listener in upstreams), flush=True)
    await server.serve(upstreams, _told_to_stop)


if __name__ == "__main__":
    server.run(_main(sys.argv[1:]))
