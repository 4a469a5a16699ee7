"""Copies Jaeger's web page out of a `jaeger-all-in-one` program: python -m stack.jaeger_page PROGRAM FOLDER

Jaeger's Go module leaves the page out, and conda-forge's Jaeger has it but is too old to take OTLP.
So the Jaeger that we build serves this copy.
"""

import re
import subprocess
import sys
import time
from pathlib import Path

from stack.ports import HOST, direct, free_ports

# Each would listen on every address.
_LISTENERS = (
    "admin.http.host-port",
    "collector.grpc-server.host-port",
    "collector.http-server.host-port",
    "http-server.host-port",
    "processor.jaeger-binary.server-host-port",
    "processor.jaeger-compact.server-host-port",
    "processor.zipkin-compact.server-host-port",
    "query.grpc-server.host-port",
    "query.http-server.host-port",
)
_ASSET = re.compile(rb"static/(?:css|js|media)/[\w.-]+\.(?:css|js|svg|png)")
_START_SECONDS = 120


def _wait_for(site: str) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while True:
        try:
            return direct.open(site, timeout=60).close()
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def _copy(site: str, name: str, folder: Path) -> None:
    """With every file that it names."""
    path = folder / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with direct.open(f"{site}/{name}", timeout=60) as response:
            path.write_bytes(data := response.read())
        for named in _ASSET.findall(data):
            _copy(site, named.decode(), folder)


def copy_page(program: str, folder: Path) -> None:
    addresses = {name: f"{HOST}:{port}" for name, port in free_ports(_LISTENERS).items()}
    addresses["reporter.grpc.host-port"] = addresses["collector.grpc-server.host-port"]
    site = f"http://{addresses['query.http-server.host-port']}"
    command = [program, *(f"--{name}={address}" for name, address in addresses.items())]
    with subprocess.Popen(command, env={"JAEGER_DISABLED": "true"}) as server:  # or it traces itself
        try:
            _wait_for(site)
            _copy(site, "index.html", folder)
        finally:
            server.terminate()


if __name__ == "__main__":
    copy_page(sys.argv[1], Path(sys.argv[2]))
