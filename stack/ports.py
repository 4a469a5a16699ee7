"""The back ends' ports, all on loopback."""

import random
import socket
from collections.abc import Iterable
from itertools import cycle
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

# A port is chosen long before its server binds it. The system gives those from 32768 up to any socket that
# asks meanwhile, so these are lower. Each process goes through them in an order of its own.
_UNUSED = cycle(random.SystemRandom().sample(range(17000, 32768), 15000))


def free_ports(names: Iterable[str] = DEFAULT_PORTS) -> dict[str, int]:
    return dict(zip(names, filter(_is_free, _UNUSED), strict=False))


def _is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True
