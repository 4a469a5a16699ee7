"""Where each signal goes: a provider that was passed in, else the global one, else a private pipeline.

A global provider may be set at any time, so each call looks again until every signal has its final route.
"""

import threading
import time
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from opentelemetry import metrics, trace

from whystop import __version__, background, faults
from whystop.settings import Settings
from whystop.telemetry import log_api, names, pipeline
from whystop.telemetry.endpoints import SIGNALS, endpoint
from whystop.telemetry.metrics import Metrics

FLUSH_SECONDS = 3.0
# Time for the application to set its own providers, before an idle process connects by itself.
_GRACE_SECONDS = 3.0

_metrics_of: WeakKeyDictionary[Any, Metrics] = WeakKeyDictionary()


class Routes:
    def __init__(self, settings: Settings) -> None:
        self.tracer: trace.Tracer = trace.NoOpTracer()
        self.metrics: Metrics | None = None
        self.logger: Any = None
        self.on_change: Callable[[], None] = lambda: None
        self._settings = settings
        self._lock = threading.RLock()
        self._chosen: tuple[Any, ...] = (None, None, None)
        self._applications: tuple[Any, ...] | None = None
        self._private: dict[str, Any] = {}
        self._resource: Any = None
        self._connect_at: float | None = None
        self._final = False
        # Until a global provider is set this is a proxy, which then reports `whystop.active` by itself.
        self._global_meters = metrics.get_meter_provider()
        self._watching: Metrics | None = None

    def choose(self, *providers: Any) -> None:
        """Take the providers that were passed in, in the order of `SIGNALS`; None changes nothing."""
        with self._lock:
            self._chosen = tuple(new or old for new, old in zip(providers, self._chosen, strict=True))
            self._final = False
            if self._applications is not None:
                self.refresh()

    def prepare(self) -> None:
        """Start `whystop.active`, and import the exporters now: on another thread, imports can deadlock."""
        with self._lock:
            if self._applications is not None:
                return
            self._watch(self._chosen[1] or self._global_meters)
            for signal, own in zip(SIGNALS, self._of_application(), strict=True):
                if own is None and (target := endpoint(signal)) is not None:
                    pipeline.load(signal, target)
                    self._connect_soon()

    def refresh(self) -> None:
        if not self._final and self._of_application() != self._applications:
            with self._lock:
                own = self._of_application()
                if own != self._applications:
                    self._connect(own)

    @property
    def resource(self) -> Any:
        if self._resource is None:
            self._resource = pipeline.process_resource(_resource_among(self._of_application()))
        return self._resource

    def after_fork(self) -> None:
        """Drop the parent's private pipeline, whose counts are the parent's to export."""
        self._lock = threading.RLock()
        if self._private and self.metrics is not None:
            self.metrics.switch_off()
        had_pipeline = self._private or self._connect_at is not None
        self._private, self._applications, self._resource = {}, None, None
        self._final, self._connect_at = False, None
        if had_pipeline:
            self._connect_soon()

    def close(self) -> None:
        """Flush and close the private pipeline, waiting `FLUSH_SECONDS` at most."""
        with self._lock:
            self._final = True
            self._cancel_connect()
            self._retire(SIGNALS)
        if not background.wait(FLUSH_SECONDS):
            faults.warn_once(f"the OTLP endpoint did not take the last telemetry in {FLUSH_SECONDS:g} s")
        for instruments in (self._watching, self.metrics):
            if instruments is not None:
                instruments.switch_off()

    def _of_application(self) -> tuple[Any, ...]:
        tracers, meters, loggers = self._chosen
        if tracers is None and isinstance(tracers := trace.get_tracer_provider(), trace.ProxyTracerProvider):
            tracers = None
        if meters is None and type(meters := metrics.get_meter_provider()).__name__ == "_ProxyMeterProvider":
            meters = None
        return tracers, meters, loggers or log_api.global_provider()

    def _connect(self, own: tuple[Any, ...]) -> None:
        self._cancel_connect()
        if _resource_among(own) != _resource_among(self._applications or ()):
            # Spans and metrics must name the same service.
            self._resource = None
            self._retire(SIGNALS)
        self._retire([signal for signal, provider in zip(SIGNALS, own, strict=True) if provider is not None])
        tracers, meters, loggers = (
            provider or self._private_provider(signal) for signal, provider in zip(SIGNALS, own, strict=True)
        )
        if tracers is not None:
            self.tracer = tracers.get_tracer(names.SCOPE, __version__)
        if loggers is not None:
            self.logger = loggers.get_logger(names.SCOPE, __version__)
        self._watch(self._chosen[1] or self._global_meters)
        if own[1] is not None:
            self.metrics = self._watching
        elif meters is not None:
            self.metrics = self._metrics_on(meters)
        self._applications, self._final = own, None not in own
        self.on_change()

    def _private_provider(self, signal: str) -> Any:
        if signal not in self._private and (target := endpoint(signal)) is not None:
            try:
                self._private[signal] = pipeline.build(signal, target, self.resource)
            except Exception as error:
                faults.warn_once(f"not exporting to {target}: check OTEL_* ({type(error).__name__})")
            background.start()
        return self._private.get(signal)

    def _watch(self, provider: Any) -> None:
        instruments = self._metrics_on(provider)
        if self._watching not in (None, instruments):
            self._watching.switch_off()
        self._watching = instruments

    def _metrics_on(self, provider: Any) -> Metrics:
        if provider not in _metrics_of:
            _metrics_of[provider] = Metrics(provider)
        instruments = _metrics_of[provider]
        if instruments not in (self._watching, self.metrics):
            instruments.switch_on(self._settings)
        return instruments

    def _retire(self, signals: Any) -> None:
        # Metrics first: if time runs out, the counts matter most.
        for signal in sorted(signals, key=lambda signal: signal != "metrics"):
            if signal in self._private:
                background.submit(self._private.pop(signal).shutdown)

    def _connect_soon(self) -> None:
        if self._connect_at is None:
            self._connect_at = time.monotonic() + _GRACE_SECONDS
            if self._connect_when_due not in background.chores:
                background.chores.append(self._connect_when_due)
            background.start()

    def _connect_when_due(self) -> None:
        if self._connect_at is not None and time.monotonic() >= self._connect_at:
            self.refresh()

    def _cancel_connect(self) -> None:
        self._connect_at = None
        if self._connect_when_due in background.chores:
            background.chores.remove(self._connect_when_due)


def _resource_among(providers: tuple[Any, ...]) -> Any:
    return next(filter(None, map(pipeline.resource_of, providers)), None)
