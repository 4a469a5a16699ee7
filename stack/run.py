"""`make stack`: runs the back ends on loopback until Ctrl-C."""

import argparse
import os
import signal
import socket
import sys
import time

from stack.backends import BackendError, Backends
from stack.paths import CACHE, CONFIG, JAEGER_PAGE
from stack.ports import DEFAULT_PORTS, HOST


def chosen_ports() -> dict[str, int]:
    """Checked first, or another program's answer could pass for ours."""
    ports = {}
    for name, default in DEFAULT_PORTS.items():
        wanted = os.environ.get(name) or str(default)
        try:
            ports[name] = int(wanted)
            socket.create_server((HOST, ports[name])).close()
        except (OSError, ValueError, OverflowError) as error:
            raise BackendError(
                f"cannot listen on port {wanted}: set {name} to a free one ({error})"
            ) from None
    return ports


def run(overlays: list[str]) -> None:
    with Backends(CACHE / "data", chosen_ports(), overlays) as backends:
        backends.link("secrets")
        backends.start()
        jaeger = backends.url("JAEGER_PORT")
        print(
            f"Send telemetry   OTEL_EXPORTER_OTLP_ENDPOINT={backends.url('COLLECTOR_HTTP_PORT')}",
            f"Prometheus API   {backends.url('PROMETHEUS_PORT')}/api/v1/alerts",
            f"Alertmanager API {backends.url('ALERTMANAGER_PORT')}/api/v2/alerts",
            f"Jaeger           {jaeger}"
            if JAEGER_PAGE.exists()
            else f"Jaeger API       {jaeger}/api/v3/services",
            f"Data and logs    {backends.directory}",
            "`make incident`, in another terminal, sends traffic that ends in a page. Ctrl-C stops them.",
            sep="\n",
            flush=True,
        )
        while True:
            backends.check_alive()
            time.sleep(1)


def main() -> None:
    parser = argparse.ArgumentParser(prog="make stack", description=__doc__)
    overlays = sorted(path.stem for path in (CONFIG / "overlays").glob("*.yaml"))
    parser.add_argument("--overlay", action="append", default=[], choices=overlays)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        run(parser.parse_args().overlay)
    except KeyboardInterrupt:
        pass
    except BackendError as error:
        sys.exit(f"stack: {error}")


if __name__ == "__main__":
    main()
