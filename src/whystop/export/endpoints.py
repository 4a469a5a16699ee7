"""Reads where `OTEL_EXPORTER_OTLP_*` sends each signal, and with which headers and certificates."""

import os
import re
import socket
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from whystop.process.faults import warn_once

SIGNALS = ("traces", "metrics", "logs")
GRPC = "grpc"
HTTP = "http/protobuf"
_GRPC_PORT = 4317
_TIMEOUT_SECONDS, _LONGEST_TIMEOUT_SECONDS = 10, 86_400
_HEADER_NAME = r"[\w!#$%&'*+.^`|~-]+"
_PROXIES = ("http_proxy", "https_proxy", "grpc_proxy", "all_proxy")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Endpoint(NamedTuple):
    protocol: str
    host: str
    port: int
    signal: str
    url: str
    """The address, which includes the signal's own path where the protocol is HTTP."""

    def __str__(self) -> str:
        """Give the address without credentials, path or query, any of which may hold a secret."""
        return f"{self.host}:{self.port} over {self.protocol}"

    def setting(self, name: str) -> str:
        return _setting(self.signal, name)[1]

    def headers(self) -> dict[str, str]:
        """The SDK's own parser would log a malformed header, and with it the secret."""
        headers = {}
        for entry in filter(str.strip, self.setting("HEADERS").split(",")):
            name, has_value, value = (unquote(part).strip() for part in entry.partition("="))
            if has_value and re.fullmatch(_HEADER_NAME, name, re.ASCII) and value.isprintable():
                headers[name.lower()] = value
            else:
                self._ignore("HEADERS", "name=value in each part", "a part of ")
        return headers

    def compression(self) -> str:
        name = self.setting("COMPRESSION").lower() or "none"
        if name in ("gzip", "deflate", "none"):
            return name
        self._ignore("COMPRESSION", "gzip, deflate or none")
        return "none"

    def timeout(self) -> float:
        """Give the timeout in seconds, as Python's SDK reads it."""
        text = self.setting("TIMEOUT")
        if re.fullmatch(r"\d*\.?\d+", text) and float(text):
            return min(float(text), _LONGEST_TIMEOUT_SECONDS)
        if text:
            self._ignore("TIMEOUT", "a number of seconds above 0")
        return _TIMEOUT_SECONDS

    def _ignore(self, name: str, expected: str, part: str = "") -> None:
        warn_once(f"ignoring {part}{_setting(self.signal, name)[0]}: expected {expected}")


class Destination(NamedTuple):
    endpoint: Endpoint | None
    console: bool

    def __str__(self) -> str:
        places = ["the console"] * self.console + [str(self.endpoint)] * (self.endpoint is not None)
        return " and ".join(places)


def destination(signal: str, warn: bool = False) -> Destination | None:
    """Give the private pipeline's destination for a signal, if it has one."""
    exporters = _exporters(signal)
    if warn and (others := {name for name in exporters if "otlp" not in name} - {"console", "none"}):
        warn_once(
            f"ignoring {', '.join(sorted(others))!r} in OTEL_{signal.upper()}_EXPORTER: "
            "without a provider of the application's, only otlp and console can be had"
        )
    found = Destination(endpoint(signal), "console" in exporters)
    return found if any(found) else None


def _exporters(signal: str) -> set[str]:
    named = os.environ.get(f"OTEL_{signal.upper()}_EXPORTER", "").lower()
    return set(named.replace(",", " ").split()) or {"otlp"}


def names_endpoint(signal: str) -> bool:
    return bool(_setting(signal, "ENDPOINT")[1]) and any("otlp" in name for name in _exporters(signal))


def endpoint(signal: str) -> Endpoint | None:
    """Read a signal's endpoint. One that is malformed gives a warning, and None as if it were unset."""
    if not names_endpoint(signal):
        return None
    variable, url = _setting(signal, "ENDPOINT")
    protocol_variable, protocol = _setting(signal, "PROTOCOL")
    protocol = protocol.lower()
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
    if protocol == HTTP and signal.upper() not in variable:
        url = parts._replace(path=f"{parts.path.rstrip('/')}/v1/{signal}").geturl()
    port = port or (80 if (parts.scheme, protocol) == ("http", HTTP) else 443)
    return Endpoint(protocol, host, port, signal, url)


def refuses(signal: str) -> bool:
    """Whether nothing listens at the signal's endpoint. Behind a proxy, that cannot be known."""
    proxied = any(name.lower() in _PROXIES and value for name, value in os.environ.items())
    try:
        if (target := endpoint(signal)) is not None and (not proxied or target.host in _LOOPBACK):
            socket.create_connection((target.host, target.port), timeout=1).close()
    except OSError as error:
        return isinstance(error, ConnectionRefusedError)
    return False


def _setting(signal: str, name: str) -> tuple[str, str]:
    variable = f"OTEL_EXPORTER_OTLP_{signal.upper()}_{name}"
    if not os.environ.get(variable, "").strip():
        variable = f"OTEL_EXPORTER_OTLP_{name}"
    return variable, os.environ.get(variable, "").strip()
