"""Private providers, for signals that the application does not export itself. None is made global.

The SDK's batching processors and periodic reader restart their threads inside a fork hook, which under
gevent runs the parent's greenlets in the child, and the reader cannot export early. So they are left out,
and whystop's thread sets the pace. That thread starts at the first generation.
"""

import math
import os
import threading
import time
from collections import deque
from collections.abc import Iterable
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from opentelemetry import context as otel_context

from whystop.export import sdk
from whystop.export.endpoints import Destination
from whystop.export.log_api import PRIVATE_PREFIX
from whystop.export.outbox import Outbox
from whystop.export.senders import REFUSES_CONNECTIONS, NotTaken
from whystop.process import faults

if TYPE_CHECKING:
    from opentelemetry.sdk.resources import Resource


class _SdkParts(NamedTuple):
    sdk: str
    provider: str
    exported: str
    """The signal's word in the name `Console…Exporter`."""
    delay_variable: str
    delay_millis: int


_SIGNALS = {
    "traces": _SdkParts("trace", "TracerProvider", "Span", "OTEL_BSP_SCHEDULE_DELAY", 1000),
    "metrics": _SdkParts("metrics", "MeterProvider", "Metric", "OTEL_METRIC_EXPORT_INTERVAL", 15_000),
    "logs": _SdkParts(f"{PRIVATE_PREFIX}logs", "LoggerProvider", "Log", "OTEL_BLRP_SCHEDULE_DELAY", 1000),
}
# A process can be killed at any moment, so the first counts after a quiet spell do not wait for the interval.
_QUIET_SECONDS = 5.0
_EARLY_EXPORT_SECONDS = 0.5
_LAST_RETRY_SECONDS = 0.5


def sdk_module(signal: str, part: str = "") -> ModuleType:
    return import_module(f"opentelemetry.sdk.{_SIGNALS[signal].sdk}{part}")


def preload(signal: str, destination: Destination) -> None:
    """Import all that building the pipeline needs, with no thread and no connection."""
    sdk_module(signal, ".export")
    if destination.endpoint is not None:
        Outbox(destination.endpoint)


class _Queue:
    """Stands as the exporter of the SDK's simple processors, and keeps what they hand it."""

    def __init__(self, prefix: str) -> None:
        self.items: deque[object] = deque(maxlen=int(_number(f"{prefix}_MAX_QUEUE_SIZE", 2048)))
        self.batch = int(_number(f"{prefix}_MAX_EXPORT_BATCH_SIZE", 512))

    def export(self, items: Iterable[object]) -> None:
        if len(self.items) == self.items.maxlen:
            faults.warn_once("telemetry is made faster than it is taken, so the oldest is dropped")
        self.items.extend(items)

    def shutdown(self) -> None:
        pass


class Pipeline:
    """The provider of one signal. `export`, `flush` and `close` may hang, and so are a worker's to call."""

    def __init__(self, signal: str, destination: Destination, resource: "Resource") -> None:
        self.signal, self.resource = signal, resource
        kind, export = _SIGNALS[signal], sdk_module(signal, ".export")
        self._outbox = destination.endpoint and Outbox(destination.endpoint)
        self._console = _console_exporter(signal) if destination.console else None
        self._delay = _number(kind.delay_variable, kind.delay_millis) / 1000
        self._due = time.monotonic() + self._delay
        self._last_ending = -math.inf
        self._queue = _Queue("OTEL_BSP" if signal == "traces" else "OTEL_BLRP")
        self._exporting = threading.Lock()
        self._pid: int | None = os.getpid()
        """The process that may export, or None once abandoned. A forked child leaves that to its parent."""
        build = sdk.without_fork_hook(getattr(sdk_module(signal), kind.provider))
        self._reader = None
        # Their own exit handlers would wait 30 s for a Collector that is down.
        if signal == "metrics":
            self._deltas = _delta_instruments()
            self._reader = export.InMemoryMetricReader(self._deltas, _histogram_aggregation())
            self.provider = build([self._reader], resource, shutdown_on_exit=False)
            return
        self.provider = build(resource=resource, shutdown_on_exit=False)
        if signal == "traces":
            self.provider.add_span_processor(export.SimpleSpanProcessor(self._queue))
        else:
            self.provider.add_log_record_processor(export.SimpleLogRecordProcessor(self._queue))

    def note_ending(self) -> None:
        now = time.monotonic()
        if now - self._last_ending >= _QUIET_SECONDS:
            self._due = min(self._due, now + _EARLY_EXPORT_SECONDS)
        self._last_ending = now

    def is_due(self) -> bool:
        now, queued, outbox = time.monotonic(), len(self._queue.items), self._outbox
        if self._pid is None or self._exporting.locked():
            return False
        if outbox is not None and outbox.waiting:
            return now >= outbox.retry_at
        return queued >= self._queue.batch or (now >= self._due and bool(queued or self._reader))

    def export(self) -> NotTaken | None:
        # After gevent's patching there is a second worker, while the first may still be in here.
        if self._pid != os.getpid() or not self._exporting.acquire(blocking=False):
            return None
        # Otherwise an instrumentation of gRPC or requests would trace each export.
        token = otel_context.attach(otel_context.set_value(sdk.SUPPRESSED, True))
        try:
            self._due = time.monotonic() + self._delay
            for batch in self._batches():
                if self._console is not None:
                    self._console.export(batch)
                if self._outbox is not None:
                    self._outbox.add(batch)
            if self._outbox is None or (refusal := self._outbox.send()) is None:
                return None
            if self._pid is not None:  # a thread that writes to stderr while Python exits is a fatal error
                faults.warn_once(f"telemetry was not taken by {self._outbox.endpoint}: {refusal.cause}")
            return refusal
        finally:
            otel_context.detach(token)
            self._exporting.release()

    def flush(self) -> bool:
        """Export now, and tell whether all since the last flush was taken."""
        self.export()
        if (outbox := self._outbox) is None:
            return True
        has_lost, outbox.has_lost = outbox.has_lost, False
        return not (has_lost or outbox.waiting or self._exporting.locked())

    def close(self) -> None:
        refusal = self.export()
        if refusal is not None and refusal.may_pass and refusal.cause != REFUSES_CONNECTIONS:
            time.sleep(_LAST_RETRY_SECONDS)
            self.export()
        self.abandon()
        if self._outbox is not None:
            self._outbox.sender.close()

    def abandon(self) -> None:
        """Export nothing more, and keep quiet about an export that is under way."""
        self._pid = None

    def _batches(self) -> list[object]:
        if self._reader is None:
            items = [self._queue.items.popleft() for _ in range(len(self._queue.items))]
            return [items[at : at + self._queue.batch] for at in range(0, len(items), self._queue.batch)]
        if self._outbox is not None and not self._deltas:
            self._outbox.waiting.clear()  # the new totals hold the older ones
        return list(filter(None, [self._reader.get_metrics_data()]))


def _console_exporter(signal: str) -> Any:
    export, name = sdk_module(signal, ".export"), f"Console{_SIGNALS[signal].exported}"
    return (getattr(export, f"{name}RecordExporter", None) or getattr(export, f"{name}Exporter"))()


def _delta_instruments() -> dict[type, object]:
    """The kinds of instrument that OTLP's temporality preference has exported as deltas."""
    preference = os.environ.get("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", "").strip().lower()
    names = {"delta": ("Counter", "Histogram", "ObservableCounter"), "lowmemory": ("Counter", "Histogram")}
    delta = sdk_module("metrics", ".export").AggregationTemporality.DELTA
    return {getattr(sdk_module("metrics"), name): delta for name in names.get(preference, ())}


def _histogram_aggregation() -> dict[type, object]:
    chosen = os.environ.get("OTEL_EXPORTER_OTLP_METRICS_DEFAULT_HISTOGRAM_AGGREGATION", "").strip().lower()
    if chosen != "base2_exponential_bucket_histogram":
        return {}
    exponential = sdk_module("metrics", ".view").ExponentialBucketHistogramAggregation()
    return {sdk_module("metrics").Histogram: exponential}


def _number(variable: str, default: float) -> float:
    text = os.environ.get(variable, "").strip()
    if text and not (text.isdecimal() and int(text)):
        faults.warn_once(f"ignoring {variable}={text!r}: expected a whole number above 0")
        return default
    return int(text or default)
