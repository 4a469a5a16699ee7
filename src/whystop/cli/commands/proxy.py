"""`whystop proxy`: a sidecar that observes the generations of services in any language."""

import argparse
import signal
import socket
from typing import TYPE_CHECKING

from whystop.cli.proxied import upstream_at
from whystop.cli.terminal import console, visible
from whystop.model.errors import UserError

if TYPE_CHECKING:
    from whystop.proxy.upstream import Upstream


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--upstream", metavar="URL", required=True, help="the only server that it forwards to"
    )
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8787, help="0 picks a free one (default: %(default)s)")
    parser.epilog = (
        "Telemetry goes where the OTEL_* variables say, as a service's does. "
        "SIGTERM or Ctrl-C lets open replies finish, and a second one cuts them."
    )


def execute(arguments: argparse.Namespace) -> int:
    upstream = upstream_at(arguments.upstream, "--upstream")
    from whystop.proxy import server

    host = arguments.host
    if upstream.authority in (f"{each}:{arguments.port}" for each in (host, "localhost", "127.0.0.1")):
        raise UserError("--upstream is the proxy's own address; give another --port")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, arguments.port), family=family)
    except (OSError, OverflowError) as error:
        raise UserError(f"cannot listen on port {arguments.port} of {host}: {error}") from None
    server.run(_serve(listener, upstream))
    return 0


async def _serve(listener: socket.socket, upstream: "Upstream") -> None:
    import asyncio

    from whystop.proxy import server

    loop, signals = asyncio.get_running_loop(), asyncio.Semaphore(0)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(signals.release))
    host, port = listener.getsockname()[:2]
    address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    forwarding = f"whystop: forwarding {address} to {upstream.origin}{upstream.prefix}"
    console(stderr=True).print(visible(forwarding), soft_wrap=True)
    await server.serve({listener: upstream}, signals.acquire)
