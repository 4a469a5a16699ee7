"""Sends encoded OTLP to one endpoint, once, and says why it was not taken.

The SDK encodes, but its exporters do not send. The one for HTTP imports urllib3, which breaks the
application's own HTTPS if gevent patches `ssl` afterwards. All of them sleep between retries, log every
failure, and tell their caller no cause.
"""

import os
from typing import NamedTuple, Protocol

from whystop.export.endpoints import GRPC, Endpoint

CHECK_HEADERS = "check OTEL_EXPORTER_OTLP_HEADERS"
CHECK_ADDRESS = "check the endpoint's address, its path and OTEL_EXPORTER_OTLP_PROTOCOL"
REFUSES_CONNECTIONS = "it refuses connections"
TIMES_OUT = "it does not answer in time"


class NotTaken(NamedTuple):
    cause: str
    may_pass: bool
    """True if the same export is worth sending again later."""


class OtlpSender(Protocol):
    def send(self, body: bytes, seconds: float) -> NotTaken | None: ...

    def close(self) -> None: ...


def sender_for(endpoint: Endpoint) -> OtlpSender:
    """Make the sender for an endpoint. This opens no connection and starts no thread."""
    if endpoint.protocol == GRPC:
        from whystop.export.grpc_sender import GrpcSender

        return GrpcSender(endpoint)
    from whystop.export.http_sender import HttpSender, SessionSender

    session = provided_credentials(endpoint)
    return HttpSender(endpoint) if session is None else SessionSender(endpoint, session)


def provided_credentials(endpoint: Endpoint) -> object:
    """What the SDK's kind of credential provider gives: a session of requests, or gRPC's credentials."""
    prefix = f"OTEL_PYTHON_EXPORTER_OTLP_{'GRPC' if endpoint.protocol == GRPC else 'HTTP'}"
    name = os.environ.get(f"{prefix}_{endpoint.signal.upper()}_CREDENTIAL_PROVIDER") or os.environ.get(
        f"{prefix}_CREDENTIAL_PROVIDER"
    )
    if not name:
        return None
    from importlib.metadata import entry_points

    return entry_points(group="opentelemetry_otlp_credential_provider")[name].load()()
