"""OTLP over gRPC. A fork in the middle of a gRPC call leaves gRPC broken in the child, for the application
too, so a fork waits for an export that is under way.
"""

import inspect
import os
import threading
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from whystop.export.endpoints import Endpoint
from whystop.export.senders import (
    CHECK_ADDRESS,
    CHECK_HEADERS,
    REFUSES_CONNECTIONS,
    TIMES_OUT,
    NotTaken,
    provided_credentials,
)
from whystop.process import background

_SERVICES = {"traces": "trace.v1.Trace", "metrics": "metrics.v1.Metrics", "logs": "logs.v1.Logs"}
_RETRIED = ("CANCELLED", "DEADLINE_EXCEEDED", "ABORTED", "OUT_OF_RANGE", "UNAVAILABLE", "DATA_LOSS")
_ADVICE = {
    "UNAUTHENTICATED": CHECK_HEADERS,
    "PERMISSION_DENIED": CHECK_HEADERS,
    "UNIMPLEMENTED": CHECK_ADDRESS,
}
_FORK_WAIT_SECONDS = 1.0

_fork_lock = threading.RLock()
_exports: dict[object, float] = {}
"""When each export that is under way began, by its sender."""


class GrpcSender:
    def __init__(self, endpoint: Endpoint) -> None:
        self._grpc: Any = import_module("grpc")
        # Making a channel would import this during an export, which a fork may interrupt.
        with suppress(ImportError):
            import_module("grpc._channel")
        self._target = f"[{endpoint.host}]" if ":" in endpoint.host else endpoint.host
        self._target += f":{endpoint.port}"
        self._method = f"/opentelemetry.proto.collector.{_SERVICES[endpoint.signal]}Service/Export"
        self._metadata = tuple(endpoint.headers().items())
        name = {"gzip": "Gzip", "deflate": "Deflate", "none": "NoCompression"}[endpoint.compression()]
        self._compression = self._grpc.Compression[name]
        self._endpoint = endpoint
        self._channel: Any = None

    def send(self, body: bytes, seconds: float) -> NotTaken | None:
        with _fork_lock:
            _exports[self] = time.monotonic()
        try:
            self._channel = self._channel or self._connect()
            self._channel.unary_unary(self._method)(body, timeout=seconds, metadata=self._metadata)
        except self._grpc.RpcError as error:
            self.close()  # or gRPC would wait up to two minutes before it connects again
            return NotTaken(
                _cause_of(error.code().name, error.details() or ""), error.code().name in _RETRIED
            )
        except OSError as error:
            return NotTaken(f"a certificate cannot be read ({error.strerror})", may_pass=True)
        finally:
            _exports.pop(self, None)
        return None

    def close(self) -> None:
        channel, self._channel = self._channel, None
        if channel is not None:
            channel.close()

    def _connect(self) -> Any:
        grpc, endpoint = self._grpc, self._endpoint
        options = [("grpc.use_local_subchannel_pool", 1)]
        insecure = endpoint.setting("INSECURE").lower() or str(endpoint.url.startswith("http:")).lower()
        if insecure == "true" and not endpoint.url.startswith("https:"):
            return grpc.insecure_channel(self._target, options, self._compression)
        paths = (endpoint.setting(name) for name in ("CERTIFICATE", "CLIENT_KEY", "CLIENT_CERTIFICATE"))
        credentials = provided_credentials(endpoint) or grpc.ssl_channel_credentials(
            *(Path(path).read_bytes() if path else None for path in paths)
        )
        return grpc.secure_channel(self._target, credentials, options, self._compression)


def _cause_of(status: str, details: str) -> str:
    if status == "DEADLINE_EXCEEDED":
        return TIMES_OUT
    if "Connection refused" in details:
        return REFUSES_CONNECTIONS
    if "handshake" in details.lower():
        return "TLS failed; for an endpoint without TLS, begin its address with http://"
    return f"gRPC says {status}" + (f"; {_ADVICE[status]}" if status in _ADVICE else "")


def _wait_for_exports() -> None:
    _fork_lock.acquire()
    # A greenlet that is inside gRPC lets no other run, so only a real thread can be there now.
    if _exports and inspect.isbuiltin(time.sleep):
        # Counted from the export's start, so that a Collector that hangs does not hold up fork after fork.
        began = max(_exports.copy().values(), default=0)
        background.until(lambda: not _exports, began + _FORK_WAIT_SECONDS - time.monotonic())


def _resume_in_child() -> None:
    global _fork_lock
    _fork_lock = threading.RLock()
    _exports.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_wait_for_exports,
        after_in_parent=lambda: _fork_lock.release(),
        after_in_child=_resume_in_child,
    )
