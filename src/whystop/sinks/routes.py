"""Where each signal goes: a provider that was passed in, else the global one, else a private pipeline.

A global provider may be set at any time, so each call looks again until every signal has its final route.
"""

import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from opentelemetry import metrics, trace

from whystop import __version__
from whystop.model import names
from whystop.runtime import background, faults
from whystop.runtime.settings import Settings
from whystop.sinks import log_api, pipeline, resources
from whystop.sinks.endpoints import SIGNALS, Endpoint, endpoint
from whystop.sinks.metrics import Metrics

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
        self.on_first_use: Callable[[], None] = lambda: None
        self.used = False
        """Whether this process has begun a generation."""
        self._settings = settings
        self._lock = threading.RLock()
        self._chosen: tuple[Any, ...] = (None, None, None)
        self._followed: tuple[Any, ...] | None = None
        """The application's providers, as they were when the routes were last laid."""
        self._final = False
        self._private: dict[str, pipeline.Pipeline] = {}
        self._replaced: list[pipeline.Pipeline] = []
        """Kept to the end, for the spans that began on them."""
        self._resource: Any = None
        self._resource_source: Any = None
        self._prepared = False
        self._idle_from: float | None = None

    def choose(self, *providers: Any) -> None:
        """Take the providers that were passed in, in the order of `SIGNALS`; None changes nothing."""
        with self._lock:
            self._chosen = tuple(new or old for new, old in zip(providers, self._chosen, strict=True))
            self._final = False
            if self._followed is not None:
                self._follow()
            elif self._prepared:
                self._measure_on(self._chosen[1])

    def prepare(self) -> None:
        """Start `whystop.active`, and import the exporters now: on another thread, imports can deadlock."""
        with self._lock:
            if self._prepared or self._followed is not None:
                return
            self._prepared = True
            self._measure_on(self._chosen[1])
        # Outside the lock, which a thread that is in the middle of an import may be waiting for.
        own = self._of_application()
        ready = [
            _attempt(target, partial(pipeline.rehearse, signal, target))
            for signal, provider in zip(SIGNALS, own, strict=True)
            if provider is None and (target := endpoint(signal)) is not None
        ]
        if any(ready):
            resources.for_process(resources.among(own))
            self._follow_while_idle()

    def refresh(self) -> None:
        """Before each generation."""
        if not self.used:
            self.used = True
            self.on_first_use()
        if not self._final:
            self._follow()

    @property
    def resource(self) -> Any:
        if self._resource is None:
            self._resource = resources.for_process(resources.among(self._of_application()))
        return self._resource

    def before_fork(self) -> None:
        resources.before_fork(resources.among(self._of_application()))

    def after_fork(self) -> None:
        """What was counted before the fork is the parent's to export."""
        self._lock = threading.RLock()
        for inherited in self._pipelines():
            inherited.disown()
        _forget_counts(self._of_application()[1])
        self._private, self._replaced, self._followed = {}, [], None
        self._resource = self._resource_source = None
        self._final = self.used = False
        if self._idle_from is not None:
            self._follow_while_idle()

    def flush(self) -> None:
        """For a process that is about to die, so the application's providers too."""
        ours = [private.flush for private in self._pipelines()]
        theirs = [provider.force_flush for provider in self._followed or () if _is_open(provider)]
        _finish((*ours, *theirs))

    def close(self) -> None:
        """Flush and close the private pipeline."""
        with self._lock:
            self._final, self._idle_from = True, None
            if self._follow_when_due in background.chores:
                background.chores.remove(self._follow_when_due)
        _finish(private.close for private in self._pipelines())
        if self.metrics is not None:
            self.metrics.switch_off()

    def _pipelines(self) -> tuple[pipeline.Pipeline, ...]:
        """Closed ones too, so that a SIGTERM in the middle of closing waits for the end of it."""
        return (*self._private.values(), *self._replaced)

    def _of_application(self) -> tuple[Any, ...]:
        tracers, meters, loggers = self._chosen
        if tracers is None and isinstance(tracers := trace.get_tracer_provider(), trace.ProxyTracerProvider):
            tracers = None
        if meters is None and _is_proxy(meters := metrics.get_meter_provider()):
            meters = None
        return tracers, meters, loggers or log_api.global_provider()

    def _follow(self) -> None:
        if self._of_application() != self._followed:
            with self._lock:
                own = self._of_application()
                if own != self._followed and not self._final:
                    self._lay(own)

    def _lay(self, own: tuple[Any, ...]) -> None:
        source = resources.among(own)
        if source is not self._resource_source:  # spans and metrics must name the same service
            self._resource, self._resource_source = None, source
        stale = {
            signal: self._private.pop(signal)
            for signal, provider in zip(SIGNALS, own, strict=True)
            if signal in self._private and (provider is not None or self._resource is None)
        }
        tracers, meters, loggers = (
            provider or self._private_provider(signal) for signal, provider in zip(SIGNALS, own, strict=True)
        )
        if tracers is not None:
            self.tracer = tracers.get_tracer(names.SCOPE, __version__)
        if loggers is not None:
            self.logger = loggers.get_logger(names.SCOPE, __version__)
        self._measure_on(meters)
        self._replaced.extend(stale.values())
        if "metrics" in stale:  # or it would go on sending its last counts
            background.run_within(0, stale["metrics"].close)
        self._followed, self._final = own, None not in own
        self.on_change()

    def _private_provider(self, signal: str) -> Any:
        if signal not in self._private and (target := endpoint(signal)) is not None:

            def build() -> None:
                self._private[signal] = pipeline.Pipeline(signal, target, self.resource)

            if _attempt(target, build) and self._idle_from is None:
                self._follow_while_idle()
        return self._private[signal].provider if signal in self._private else None

    def _measure_on(self, provider: Any) -> None:
        """With None, on the global provider. Until that is set it is a proxy, which follows it."""
        provider = provider or metrics.get_meter_provider()
        if provider not in _metrics_of:
            # The SDK would ignore the callbacks of a second set of instruments beside the proxy's.
            proxies = [known for known in _metrics_of if _is_proxy(known)]
            through_proxy = proxies and provider is metrics.get_meter_provider()
            _metrics_of[provider] = _metrics_of[proxies[0]] if through_proxy else Metrics(provider)
        before, after = self.metrics, _metrics_of[provider]
        if after is not before:
            after.switch_on(self._settings)
            self.metrics = after
            if before is not None:
                before.switch_off()

    def _follow_while_idle(self) -> None:
        self._idle_from = time.monotonic() + _GRACE_SECONDS
        if self._follow_when_due not in background.chores:
            background.chores.append(self._follow_when_due)
        background.start()

    def _follow_when_due(self) -> None:
        if self._idle_from is not None and time.monotonic() >= self._idle_from and not self._final:
            self._follow()


def _is_proxy(meter_provider: Any) -> bool:
    return type(meter_provider).__name__ == "_ProxyMeterProvider"


def _is_open(provider: Any) -> bool:
    return hasattr(provider, "force_flush") and getattr(provider, "_shutdown", None) is not True


def _attempt(target: Endpoint, action: Callable[[], None]) -> bool:
    try:
        action()
    except Exception as error:
        faults.warn_once(f"not exporting to {target}: check OTEL_* ({type(error).__name__})")
        return False
    return True


def _finish(jobs: Iterable[Callable[[], object]]) -> None:
    if not background.run_within(FLUSH_SECONDS, *jobs):
        faults.warn_once(f"the last telemetry was not taken within {FLUSH_SECONDS:g} s, and may be lost")


def _forget_counts(meter_provider: Any) -> None:
    """The SDK has no way to do this but through its private state. The application's own counts stay."""
    storages = getattr(getattr(meter_provider, "_measurement_consumer", None), "_reader_storages", {})
    for storage in storages.values():
        storage._lock = threading.RLock()  # the parent's exporting thread may have held it at the fork
        streams = getattr(storage, "_instrument_view_instrument_matches", {})
        for instrument in tuple(streams):
            if instrument.instrumentation_scope.name == names.SCOPE:
                del streams[instrument]
