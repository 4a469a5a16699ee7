"""The back ends' ports, all on loopback."""

import socket
from collections.abc import Iterable
from contextlib import ExitStack
from urllib.request import ProxyHandler, build_opener

HOST = "127.0.0.1"
# The configuration files read these names from the environment.
DEFAULT_PORTS = {
    "COLLECTOR_GRPC_PORT": 4317,
    "COLLECTOR_HTTP_PORT": 4318,
    "COLLECTOR_METRICS_PORT": 8889,
    "COLLECTOR_TELEMETRY_PORT": 8888,
    "COLLECTOR_HEALTH_PORT": 13133,
    "JAEGER_PORT": 16686,
    "JAEGER_GRPC_PORT": 16685,
    "JAEGER_OTLP_PORT": 14317,
    "PROMETHEUS_PORT": 9090,
    "ALERTMANAGER_PORT": 9093,
}
direct = build_opener(ProxyHandler({}))


def free_ports(names: Iterable[str] = DEFAULT_PORTS) -> dict[str, int]:
    with ExitStack() as held:
        return {name: held.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for name in names}
