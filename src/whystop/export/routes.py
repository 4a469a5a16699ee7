"""Where each signal goes: a provider that was passed in, else the global one, else a private pipeline.

A global provider may be set at any time, so each call looks again until every signal has one.
Of a provider, only the API's contract is assumed: it is never hashed, compared or tested for truth.
"""

import threading
import time
from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from operator import is_
from typing import TYPE_CHECKING, Any

from opentelemetry import metrics, trace

from whystop import __version__
from whystop.export import endpoints, log_api, pipeline, resources, sdk
from whystop.export.endpoints import SIGNALS, Destination, destination, names_endpoint
from whystop.model import names
from whystop.process import background, faults
from whystop.process.worker import Errand, Worker

if TYPE_CHECKING:
    from opentelemetry.sdk.resources import Resource

FLUSH_SECONDS = 3.0
QUICK_FLUSH_SECONDS = 0.7
"""The time allowed for a flush at `os._exit` and in a forked child, which may be one of many short jobs."""
# A provider of the application's gets this long before we check whether its endpoint refuses connections.
_PATIENCE_SECONDS = 0.05
_PROBES = {signal: partial(endpoints.refuses, signal) for signal in SIGNALS}

_Providers = tuple[Any, ...]
"""The application's providers, in the order of `SIGNALS`, with None where it has none."""

_inherited: list[pipeline.Pipeline] = []
"""Never freed: that would close connections that the parent is using."""


class Routes:
    def __init__(
        self, use_meters: Callable[[metrics.MeterProvider], None], on_change: Callable[[], None]
    ) -> None:
        """Start with no route."""
        # `use_meters` is given each new meter provider, and `on_change` is called after any new route.
        self.tracer: trace.Tracer = trace.NoOpTracer()
        self.logger: log_api.Logger | None = None
        self._use_meters, self._on_change = use_meters, on_change
        self._lock = threading.RLock()
        self._chosen: _Providers = (None, None, None)
        self._followed: _Providers = ()
        """The application's providers when the routes were last set. It is empty until a generation."""
        self._is_closed = False
        self._private: dict[str, pipeline.Pipeline] = {}
        self._replaced: list[pipeline.Pipeline] = []
        """Kept to the end, for the spans that began on them."""
        self._resource: tuple[Resource | None, Resource] | None = None
        """The application's resource, and the one that we derived from it."""
        self._unusable: object = None
        self._exit_seconds = FLUSH_SECONDS
        self._workers = {name: Worker(name) for name in (*SIGNALS, "probe")}

    @property
    def used(self) -> bool:
        """Whether this process has begun a generation."""
        return bool(self._followed)

    def choose(self, *providers: object) -> None:
        """Take the providers that were passed in, in the order of `SIGNALS`. None changes nothing.

        `whystop.active` starts now on a provider of the application's. A private one waits for a generation.
        """
        with self._lock:
            pairs = zip_longest(providers, self._chosen)
            self._chosen = tuple(old if new is None else new for new, old in pairs)
            self._follow() if self.used else self._measure_on(self._chosen[1])

    def preload(self, with_resource: bool) -> bool:
        """Import the exporters, with no thread and no connection. Whether there are any to import."""
        ready = [
            _attempt(target, partial(pipeline.preload, signal, target))
            for signal, provider in zip(SIGNALS, self._of_application(), strict=True)
            if provider is None and (target := destination(signal)) is not None
        ]
        if any(ready) or with_resource:
            self.resource()
        return any(ready)

    def refresh(self) -> None:
        """Start the pipeline, or follow a new provider. It is called before each generation."""
        tracers, meters, loggers = self._followed or (None, None, None)
        if tracers is None or meters is None or loggers is None:  # a global provider is set only once
            self._follow()

    def note_ending(self) -> None:
        if (private := self._private.get("metrics")) is not None:
            private.note_ending()

    def resource(self) -> "Resource":
        """Give the private pipeline's resource. It follows the application's, to name the same service."""
        source, known = sdk.resource_among(self._of_application()), self._resource
        if known is None or known[0] is not source:
            made = resources.for_process(source)
            if self._resource is known:  # or another thread was quicker
                self._resource = source, made
            return self.resource()
        return known[1]

    def before_fork(self) -> None:
        resources.before_fork(sdk.resource_among(self._of_application()))

    def after_fork(self) -> None:
        """Start afresh in a forked child. What was counted before the fork is the parent's to export."""
        self._lock = threading.RLock()
        _inherited.extend(self._pipelines())
        meters = self._of_application()[1]
        if not sdk.forget_counts(meters):
            self._unusable = meters
        self._private, self._replaced, self._followed = {}, [], ()
        self._resource, self._exit_seconds = None, QUICK_FLUSH_SECONDS

    def flush(self, seconds: float, warn: bool = True) -> bool:
        """Flush the private pipeline and the application's providers. False if something was not taken."""
        deadline = time.monotonic() + seconds
        background.wait(seconds)
        ours = [self._workers[each.signal].ask(each.flush) for each in self._pipelines()]
        theirs = {
            signal: self._workers[signal].ask(provider.force_flush)
            for signal, provider in zip(SIGNALS, self._followed, strict=False)
            if sdk.can_flush(provider)
        }
        for signal, errand in theirs.items():
            if not errand.wait(min(_PATIENCE_SECONDS, seconds)) and self._refuses(signal, deadline):
                if warn:
                    faults.warn_once("the last telemetry was not taken, as its endpoint refuses connections")
                _finish(ours, deadline, None)
                return False
        unserved = any(
            provider is None and signal not in self._private and names_endpoint(signal)
            for signal, provider in zip(SIGNALS, self._followed, strict=False)
        )
        return _finish([*ours, *theirs.values()], deadline, seconds if warn else None) and not unserved

    def close(self) -> None:
        """Flush and close the private pipeline."""
        with self._lock:
            self._is_closed = True
            if self._tick in background.periodic:
                background.periodic.remove(self._tick)
        errands = [self._workers[each.signal].ask(each.close) for each in self._pipelines()]
        _finish(errands, time.monotonic() + self._exit_seconds, self._exit_seconds)
        for each in self._pipelines():
            each.abandon()
        for worker in self._workers.values():
            worker.stop()

    def _refuses(self, signal: str, deadline: float) -> bool:
        """The application's exporters retry a refused connection for longer than a flush should take."""
        probe = self._workers["probe"].ask(_PROBES[signal])
        return probe.wait(deadline - time.monotonic()) and probe.result is True

    def _pipelines(self) -> tuple[pipeline.Pipeline, ...]:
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
        if self._is_following(own) or self._is_closed:
            return
        wanted = {
            signal: target
            for signal, provider in zip(SIGNALS, own, strict=True)
            if provider is None and (target := destination(signal, warn=True)) is not None
        }
        # Outside the lock: the SDK makes a resource on threads, and a lock keeps out no other greenlet.
        resource = self.resource() if wanted else None
        with self._lock:
            if self._is_following(own) or self._is_closed:
                return
            stale = self._renew_pipelines(wanted, resource)
            self._use(own)
        if "metrics" in stale:  # or it would go on sending its last counts
            self._workers["metrics"].ask(stale["metrics"].close)
        if self._private:
            self._start_ticking()

    def _renew_pipelines(
        self, wanted: dict[str, Destination], resource: "Resource | None"
    ) -> dict[str, pipeline.Pipeline]:
        """Build the pipelines that are wanted, and return those that they replace."""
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
        self._followed = own
        self._on_change()

    def _measure_on(self, provider: metrics.MeterProvider | None) -> None:
        """Record on this provider, or else on the global one, whose placeholder follows it once it is set."""
        self._use_meters(metrics.get_meter_provider() if provider is None else provider)

    def _start_ticking(self) -> None:
        if self._tick not in background.periodic:
            background.periodic.append(self._tick)
        background.start()

    def _tick(self) -> None:
        if self.used:
            self.refresh()
        for private in self._pipelines():
            if private.is_due():
                self._workers[private.signal].ask(private.export)


def _attempt(target: Destination, action: Callable[[], None]) -> bool:
    try:
        action()
    except Exception as error:
        faults.reraise_if_from_signal()
        faults.warn_once(f"not exporting to {target}: check OTEL_* ({type(error).__name__})")
        return False
    return True


def _finish(errands: list[Errand], deadline: float, allowed: float | None) -> bool:
    """Wait for the errands, and tell whether all succeeded.

    `allowed` is the time that a warning names. With None there is no warning.
    """
    if all(errand.wait(deadline - time.monotonic()) for errand in errands):
        return all(errand.result is not False for errand in errands)
    if allowed is not None:
        faults.warn_once(f"the last telemetry was not taken within {allowed:g} s, and may be lost")
    return False
