"""Listens for callers, and stops in order."""

import asyncio
import socket
import sys
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import suppress
from functools import partial

from whystop import activation
from whystop.proxy.connection import ProxiedConnection
from whystop.proxy.upstream import Upstream

_BACKLOG = 2048


async def serve(
    upstreams: Mapping[socket.socket, Upstream], told_to_stop: Callable[[], Awaitable[object]]
) -> None:
    """Serve these sockets until told to stop."""
    # Once `told_to_stop` has returned, open replies may finish. When it returns again, they are cut.
    connections: dict[asyncio.Task[None], ProxiedConnection] = {}

    def accept(upstream: Upstream, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = ProxiedConnection(upstream, reader, writer)
        task = asyncio.create_task(connection.serve())
        connections[task] = connection
        task.add_done_callback(connections.pop)

    servers = [
        await asyncio.start_server(partial(accept, upstream), sock=listener, backlog=_BACKLOG)
        for listener, upstream in upstreams.items()
    ]
    await told_to_stop()
    for server in servers:
        server.close()
    for connection in connections.values():
        connection.drain()
    ends = asyncio.gather(*connections, return_exceptions=True), asyncio.ensure_future(told_to_stop())
    await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
    for connection in connections.values():
        connection.abort()


def run(main: Coroutine[object, object, None]) -> None:
    """Turn whystop on, and run `main` in a process that is fit to hold many streams."""
    activation.instrument()
    if sys.platform == "win32":
        asyncio.run(main)
        return
    import resource

    import uvloop  # asyncio's own loop fills a buffer of 256 KB for each TLS connection

    # Each stream takes two files, and the usual allowance is 1,024.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (2**16 if most == resource.RLIM_INFINITY else most, most))
    uvloop.run(main)
