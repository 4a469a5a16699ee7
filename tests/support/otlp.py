"""An OTLP receiver on loopback, for gRPC and HTTP."""

import gzip
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import grpc
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.scripted import HANG, Script, ScriptedServer

_SERVICES = {
    "traces": ("trace.v1.TraceService", ExportTraceServiceRequest),
    "metrics": ("metrics.v1.MetricsService", ExportMetricsServiceRequest),
    "logs": ("logs.v1.LogsService", ExportLogsServiceRequest),
}


@dataclass
class Item:
    """A span, a data point or a log record."""

    resource: dict
    attributes: dict
    proto: object


def _plain(pairs):
    def value(any_value):
        kind = any_value.WhichOneof("value")
        if kind == "array_value":
            return [value(item) for item in any_value.array_value.values]
        return getattr(any_value, kind)

    return {pair.key: value(pair.value) for pair in pairs}


def _item(resource, proto):
    return Item(_plain(resource.resource.attributes), _plain(proto.attributes), proto)


class Receiver:
    """`tls` is the paths of a certificate and its key. `trouble` may be set to "hanging", "refusing" or
    "unauthorised".
    """

    def __init__(self, tls=None):
        self.trouble = None
        self._scheme = "https" if tls else "http"
        self._closing = threading.Event()
        self.requests = {signal: [] for signal in _SERVICES}
        self.headers = []
        self._http = ScriptedServer(self._over_http)
        self._grpc = grpc.server(ThreadPoolExecutor(16))
        for signal, (service, _) in _SERVICES.items():
            export = grpc.unary_unary_rpc_method_handler(partial(self._over_grpc, signal))
            name = f"opentelemetry.proto.collector.{service}"
            self._grpc.add_generic_rpc_handlers(
                [grpc.method_handlers_generic_handler(name, {"Export": export})]
            )
        if tls:
            certificate, key = tls
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, key)
            self._http.socket = context.wrap_socket(self._http.socket, server_side=True)
            credentials = grpc.ssl_server_credentials([(key.read_bytes(), certificate.read_bytes())])
            grpc_port = self._grpc.add_secure_port("127.0.0.1:0", credentials)
        else:
            grpc_port = self._grpc.add_insecure_port("127.0.0.1:0")
        self._ports = {"grpc": grpc_port, "http/protobuf": self._http.server_port}

    def __enter__(self):
        self._http.__enter__()
        self._grpc.start()
        return self

    def __exit__(self, *exc_info):
        self._closing.set()
        self._grpc.stop(0).wait()
        self._http.__exit__()

    def variables(self, protocol="http/protobuf"):
        return {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"{self._scheme}://127.0.0.1:{self._ports[protocol]}",
            "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
        }

    def _over_grpc(self, signal, body, context):
        if self.trouble == "hanging":
            self._closing.wait()
        if self.trouble:
            context.abort(
                grpc.StatusCode["UNAUTHENTICATED" if self.trouble == "unauthorised" else "UNAVAILABLE"],
                self.trouble,
            )
        return self._keep(signal, body, context.invocation_metadata())

    def _over_http(self, request):
        if self.trouble:
            status = 401 if self.trouble == "unauthorised" else 503
            return Script([], status, before_headers=HANG if self.trouble == "hanging" else None)
        zipped = request.headers.get("content-encoding") == "gzip"
        body = gzip.decompress(request.body) if zipped else request.body
        self._keep(request.path.rsplit("/", 1)[1], body, request.headers)
        return Script([], content_type="application/x-protobuf")

    def _keep(self, signal, body, headers):
        self.headers.append(dict(headers))
        self.requests[signal].append(_SERVICES[signal][1].FromString(body))
        return b""

    def spans(self, scope_name="whystop"):
        return [
            _item(resource, span)
            for request in self.requests["traces"]
            for resource in request.resource_spans
            for scope in resource.scope_spans
            if scope_name in (None, scope.scope.name)
            for span in scope.spans
        ]

    def logs(self):
        return [
            _item(resource, record)
            for request in self.requests["logs"]
            for resource in request.resource_logs
            for scope in resource.scope_logs
            for record in scope.log_records
        ]

    def points(self, name):
        """The latest point of each series."""
        latest = {}
        for request in self.requests["metrics"]:
            for resource in request.resource_metrics:
                for metric in (
                    m for scope in resource.scope_metrics for m in scope.metrics if m.name == name
                ):
                    for point in getattr(metric, metric.WhichOneof("data")).data_points:
                        item = _item(resource, point)
                        latest[repr((sorted(item.resource.items()), sorted(item.attributes.items())))] = item
        return list(latest.values())

    def counts(self, label="whystop.cause", metric="whystop.generations"):
        totals = {}
        for point in self.points(metric):
            value = point.attributes.get(label)
            totals[value] = totals.get(value, 0) + point.proto.as_int
        return totals
