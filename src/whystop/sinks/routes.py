"""Where each signal goes: a provider that was passed in, else the global one, else a private pipeline.

A global provider may be set at any time, so each call looks again until every signal has its final route.
Of a provider, only the API's contract is assumed: it is never hashed, compared or tested for truth.
"""

import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from operator import is_
from typing import TYPE_CHECKING, Any

from opentelemetry import metrics, trace

from whystop import __version__
from whystop.model import names
from whystop.runtime import background, faults
from whystop.runtime.settings import Settings
from whystop.sinks import endpoints, log_api, pipeline, resources, series
from whystop.sinks.endpoints import SIGNALS, Destination, destination
from whystop.sinks.metrics import Metrics
from whystop.sinks.settled import SettledCall

if TYPE_CHECKING:
    from opentelemetry.sdk.resources import Resource

FLUSH_SECONDS = 3.0
# Time for the application to set its own providers, before an idle process connects by itself.
_GRACE_SECONDS = 3.0
# An export that takes longer than this is held against an endpoint that may be refusing connections.
_PATIENCE_SECONDS = 0.05

_Providers = tuple[Any, ...]
"""In the order of `SIGNALS`; None where the application has none."""

_metrics_of: dict[int, Metrics] = {}
"""By the id of the provider, which each keeps alive."""
_inherited: list[pipeline.Pipeline] = []
"""Never freed: that would close connections that the parent is using."""


class Routes:
    def __init__(self, settings: Settings) -> None:
        self.tracer: trace.Tracer = trace.NoOpTracer()
        self.logger: log_api.Logger | None = None
        self.on_change: Callable[[], None] = lambda: None
        self.used = False
        """Whether this process has begun a generation."""
        self._settings = settings
        self._lock = threading.RLock()
        self._metrics: Metrics | None = None
        self._chosen: _Providers = (None, None, None)
        self._followed: _Providers = ()
        """The application's providers, as they were when the routes were last set."""
        self._final = False
        self._private: dict[str, pipeline.Pipeline] = {}
        self._replaced: list[pipeline.Pipeline] = []
        """Kept to the end, for the spans that began on them."""
        self._resource: tuple[Resource | None, Resource] | None = None
        """The application's, and ours that was made from it."""
        self._unusable: object = None
        self._prepared = False
        self._idle_from: float | None = None

    def choose(self, *providers: object) -> None:
        """Take the providers that were passed in, in the order of `SIGNALS`; None changes nothing."""
        with self._lock:
            pairs = zip(providers, self._chosen, strict=True)
            self._chosen = tuple(old if new is None else new for new, old in pairs)
            self._final = False
            if self._followed:
                self._follow()
            elif self._prepared:
                self._measure_on(self._chosen[1])

    def prepare(self) -> None:
        """Start `whystop.active`, and import the exporters now: on another thread, imports can deadlock."""
        with self._lock:
            if self._prepared or self._followed:
                return
            self._prepared = True
            self._measure_on(self._chosen[1])
        # Outside the lock, which a thread that is in the middle of an import may be waiting for.
        ready = [
            _attempt(target, partial(pipeline.preload, signal, target))
            for signal, provider in zip(SIGNALS, self._of_application(), strict=True)
            if provider is None and (target := destination(signal)) is not None
        ]
        if any(ready):
            self.resource()
            self._start_ticking()

    def refresh(self) -> None:
        """Before each generation."""
        self.used = True
        if not self._final:
            self._follow()

    def measure(self, settled: SettledCall) -> None:
        if self._metrics is not None:
            self._metrics.record(settled)

    def lead_anywhere(self) -> bool:
        """Whether an ending would leave this process."""
        own = any(hasattr(provider, "force_flush") for provider in self._of_application())
        return own or bool(self._settings.run_file) or any(map(destination, SIGNALS))

    def resource(self) -> "Resource":
        """Spans and metrics must name the same service, so it follows the application's."""
        source, known = series.resource_among(self._of_application()), self._resource
        if known is None or known[0] is not source:
            made = resources.for_process(source)
            if self._resource is known:  # or another thread was quicker
                self._resource = source, made
            return self.resource()
        return known[1]

    def before_fork(self) -> None:
        resources.before_fork(series.resource_among(self._of_application()))

    def after_fork(self) -> None:
        """What was counted before the fork is the parent's to export."""
        self._lock = threading.RLock()
        _inherited.extend(self._pipelines())
        meters = self._of_application()[1]
        if not series.forget_counts(meters):
            self._unusable = meters
        if self._metrics is not None:
            self._metrics.switch_on(self._settings)
        self._private, self._replaced, self._followed = {}, [], ()
        self._resource = self._idle_from = None
        self._final = self.used = False

    def flush(self, seconds: float) -> bool:
        """The application's providers too. False if something may not have been sent."""
        deadline = time.monotonic() + seconds
        background.wait(seconds)
        jobs = [(private.signal, private.flush) for private in self._pipelines()]
        own = zip(SIGNALS, self._followed, strict=False)
        theirs = [(signal, provider.force_flush) for signal, provider in own if series.can_flush(provider)]
        return _finish((*jobs, *theirs), deadline - time.monotonic(), seconds)

    def close(self) -> None:
        """Flush and close the private pipeline."""
        with self._lock:
            self._final, self._idle_from = True, None
            if self._tick in background.periodic:
                background.periodic.remove(self._tick)
        _finish([(each.signal, each.close) for each in self._pipelines()], FLUSH_SECONDS, FLUSH_SECONDS)
        if self._metrics is not None:
            self._metrics.switch_off()

    def _pipelines(self) -> tuple[pipeline.Pipeline, ...]:
        """Closed ones too, so that a SIGTERM in the middle of closing waits for the end of it."""
        return (*self._private.values(), *self._replaced)

    def _of_application(self) -> _Providers:
        tracers, meters, loggers = self._chosen
        if tracers is None and isinstance(tracers := trace.get_tracer_provider(), trace.ProxyTracerProvider):
            tracers = None
        if meters is None and log_api.is_placeholder(meters := metrics.get_meter_provider()):
            meters = None
        if loggers is None:
            loggers = log_api.global_provider()
        return tracers, None if meters is self._unusable else meters, loggers

    def _is_following(self, own: _Providers) -> bool:
        return bool(self._followed) and all(map(is_, own, self._followed))

    def _follow(self) -> None:
        own = self._of_application()
        if self._is_following(own):
            return
        wanted = {
            signal: target
            for signal, provider in zip(SIGNALS, own, strict=True)
            if provider is None and (target := destination(signal, warn=True)) is not None
        }
        # Outside the lock: the SDK makes a resource on threads, and a lock keeps out no other greenlet.
        resource = self.resource() if wanted else None
        with self._lock:
            if self._is_following(own) or self._final:
                return
            stale = self._renew_pipelines(wanted, resource)
            self._use(own)
        if "metrics" in stale:  # or it would go on sending its last counts
            background.run_apart(stale["metrics"].close)
        if self._private:
            self._start_ticking()

    def _renew_pipelines(
        self, wanted: dict[str, Destination], resource: "Resource | None"
    ) -> dict[str, pipeline.Pipeline]:
        """Gives those that it has replaced."""
        stale = {
            signal: self._private.pop(signal)
            for signal, private in tuple(self._private.items())
            if signal not in wanted or private.resource is not resource
        }
        self._replaced.extend(stale.values())

        def build(signal: str) -> None:
            if signal not in self._private and resource is not None:
                self._private[signal] = pipeline.Pipeline(signal, wanted[signal], resource)

        for signal, target in wanted.items():
            _attempt(target, partial(build, signal))
        return stale

    def _use(self, own: _Providers) -> None:
        tracers, meters, loggers = (
            self._private[signal].provider if signal in self._private else provider
            for signal, provider in zip(SIGNALS, own, strict=True)
        )
        if tracers is not None:
            self.tracer = tracers.get_tracer(names.SCOPE, __version__, names.SCHEMA_URL)
        if loggers is not None:
            self.logger = loggers.get_logger(names.SCOPE, __version__, names.SCHEMA_URL)
        if meters is None and self._unusable is not None:
            meters = metrics.NoOpMeterProvider()
        self._measure_on(meters)
        self._followed, self._final = own, all(provider is not None for provider in own)
        self.on_change()

    def _measure_on(self, provider: metrics.MeterProvider | None) -> None:
        """With None, on the global provider. Until that is set it is a placeholder, which follows it."""
        provider = metrics.get_meter_provider() if provider is None else provider
        after = _metrics_of.get(id(provider))
        if after is None and provider is metrics.get_meter_provider():
            # The SDK would ignore the callbacks of a second set of instruments beside the placeholder's.
            after = next(
                (each for each in _metrics_of.values() if log_api.is_placeholder(each.provider)), None
            )
        if after is None:
            after = _metrics_of[id(provider)] = Metrics(provider)
        before = self._metrics
        if after is not before:
            after.switch_on(self._settings)
            self._metrics = after
            if before is not None:
                before.switch_off()

    def _start_ticking(self) -> None:
        self._idle_from = self._idle_from or time.monotonic() + _GRACE_SECONDS
        if self._tick not in background.periodic:
            background.periodic.append(self._tick)
        background.start()

    def _tick(self) -> None:
        if self._idle_from is not None and time.monotonic() >= self._idle_from and not self._final:
            self._follow()
        for private in self._pipelines():
            private.export_if_due()


def _attempt(target: Destination, action: Callable[[], None]) -> bool:
    try:
        action()
    except Exception as error:
        faults.warn_once(f"not exporting to {target}: check OTEL_* ({type(error).__name__})")
        return False
    return True


def _finish(jobs: Iterable[tuple[str, background.Job]], seconds: float, allowed: float) -> bool:
    """Run each signal's job side by side, and wait for none whose endpoint refuses connections."""
    deadline = time.monotonic() + seconds
    running = [(signal, background.run_apart(job)) for signal, job in jobs]

    def all_ended() -> bool:
        return all(ended() for _, ended in running)

    if background.until(all_ended, min(seconds, _PATIENCE_SECONDS)):
        return True
    refused: list[str] = []

    def try_endpoint(signal: str) -> None:
        if (endpoint := endpoints.endpoint(signal)) is not None and endpoint.refuses():
            refused.append(signal)

    for signal in {signal for signal, ended in running if not ended()}:
        background.run_apart(partial(try_endpoint, signal))
    background.until(
        lambda: all(ended() or signal in refused for signal, ended in running), deadline - time.monotonic()
    )
    if not all_ended():
        why = "as its endpoint refuses connections" if refused else f"within {allowed:g} s"
        faults.warn_once(f"the last telemetry was not taken {why}, and may be lost")
        return False
    return True
