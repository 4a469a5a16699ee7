"""Reads where `OTEL_EXPORTER_OTLP_*` sends each signal. The exporters read headers, TLS and the rest."""

import os
from typing import NamedTuple
from urllib.parse import urlsplit

from whystop.runtime.faults import warn_once

SIGNALS = ("traces", "metrics", "logs")
GRPC = "grpc"
HTTP = "http/protobuf"
_GRPC_PORT = 4317


class Endpoint(NamedTuple):
    protocol: str
    host: str
    port: int
    variable: str

    def __str__(self) -> str:
        """Without credentials, path or query, any of which may hold a secret."""
        return f"{self.host}:{self.port} over {self.protocol}"


def endpoint(signal: str) -> Endpoint | None:
    """None where no endpoint is named, and, after one warning, where it is malformed."""
    variable, url = _setting(signal, "ENDPOINT")
    exporters = os.environ.get(f"OTEL_{signal.upper()}_EXPORTER", "").strip().lower()
    if not url or (exporters and "otlp" not in exporters):
        return None
    protocol_variable, protocol = _setting(signal, "PROTOCOL")
    if protocol not in ("", GRPC, HTTP):
        warn_once(f"not exporting: {protocol_variable}={protocol!r}, but expected {GRPC} or {HTTP}")
        return None
    try:
        parts = urlsplit(url if "://" in url else f"//{url}")
        host, port = parts.hostname, parts.port
        protocol = protocol or (GRPC if port == _GRPC_PORT else HTTP)
        # gRPC alone takes a bare host and port.
        schemes = ("http", "https", "") if protocol == GRPC else ("http", "https")
        if not host or parts.scheme not in schemes or any(char.isspace() for char in url):
            raise ValueError
    except ValueError:
        warn_once(f"not exporting: {variable} is not a URL such as http://localhost:4318")
        return None
    return Endpoint(
        protocol, host, port or (80 if (parts.scheme, protocol) == ("http", HTTP) else 443), variable
    )


def _setting(signal: str, name: str) -> tuple[str, str]:
    variable = f"OTEL_EXPORTER_OTLP_{signal.upper()}_{name}"
    if not os.environ.get(variable, "").strip():
        variable = f"OTEL_EXPORTER_OTLP_{name}"
    return variable, os.environ.get(variable, "").strip()
