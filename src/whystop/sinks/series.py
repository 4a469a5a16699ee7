"""Records measurements by a shortcut through the SDK's private names, where that is proven to work.

The SDK validates, copies, sorts and hashes the labels of every measurement, which
is most of its cost, and has no public way to bind them once. So a series takes its first measurement through
the public API, finds the aggregations that it reached, and feeds those from then on. Before it does, it
proves on a scratch provider that both ways export the same. If they do not, and wherever a reader discards
its aggregations, every measurement takes the public way: slower, with the same result.
"""

import sys
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

from opentelemetry import trace
from opentelemetry.context import Context

from whystop.export.sdk import is_the_sdks, without_fork_hook
from whystop.model import names
from whystop.process import faults
from whystop.sinks.labels import Labels

NO_SPAN = trace.set_span_in_context(trace.INVALID_SPAN, Context())

_METRICS = "opentelemetry.sdk.metrics._internal"


class _Measurement(NamedTuple):
    value: float
    time_unix_nano: int
    instrument: object
    context: Context
    attributes: Labels


class Series:
    """One instrument with one set of labels. It must not outlive a fork."""

    __slots__ = (
        "_aggregations",
        "_consumer",
        "_exemplar_ns",
        "_instrument",
        "_may_bind",
        "_public",
        "_storages",
        "labels",
    )

    def __init__(
        self,
        public: Callable[[float, Labels, Context], None],
        labels: Labels,
        may_bind: Callable[[], bool] | None = None,
    ) -> None:
        """Make the series of these labels. `public` is a counter's `add` or a histogram's `record`."""
        self.labels = labels
        self._public = public
        self._may_bind: Callable[[], bool] | None = may_bind or binding_works
        self._consumer: Any = None
        self._storages: object = None
        self._exemplar_ns = 0

    def record(self, value: float, context: Context, time_ns: int, notable: bool = False) -> None:
        """Record a value, which must be finite and not negative.

        An exemplar costs more than its measurement, and few are kept. So unless a measurement is
        `notable`, it is offered as one only if none has been for a second.
        """
        offered = notable or not 0 <= time_ns - self._exemplar_ns < 1_000_000_000
        if offered:
            self._exemplar_ns = time_ns
        consumer, labels = self._consumer, self.labels
        # Adding or removing a reader replaces the mapping of storages.
        if consumer is not None and consumer._reader_storages is self._storages:
            sampled = offered and consumer._sdk_config.exemplar_filter.should_sample(
                value, time_ns, labels, context
            )
            measurement = tuple.__new__(_Measurement, (value, time_ns, self._instrument, context, labels))
            for aggregation in self._aggregations:
                aggregation.aggregate(measurement, sampled)
        else:
            self._public(value, labels, context if offered else NO_SPAN)
            if self._may_bind is not None:
                self._bind(self._may_bind)

    def _bind(self, may_bind: Callable[[], bool]) -> None:
        instrument = getattr(self._public, "__self__", None)
        instrument = getattr(instrument, "_real_instrument", instrument)
        if instrument is None:
            return  # a placeholder, until the application sets its provider
        self._consumer = self._may_bind = None
        if is_the_sdks(instrument) and may_bind():
            storages = instrument._measurement_consumer._reader_storages
            aggregations = _aggregations_of(instrument, storages.values(), self.labels)
            if None not in aggregations:
                self._instrument, self._aggregations, self._storages = instrument, aggregations, storages
                self._consumer, self._may_bind = instrument._measurement_consumer, may_bind


def _aggregations_of(instrument: object, storages: Iterable[Any], labels: Labels) -> list[Any]:
    """The SDK's aggregation for each reader and view, or None where it is unsafe to cache them."""
    matching = sys.modules[f"{_METRICS}._view_instrument_match"]
    key_of = getattr(matching, "_hash_attributes", lambda kept: frozenset(kept.items()))
    found = []
    for storage in storages:
        for match in storage._instrument_view_instrument_matches.get(instrument, [None]):
            if match is None or getattr(match, "_reset_on_collect", False):
                return [None]
            keys = getattr(match, "_attribute_keys", match._view._attribute_keys)
            kept = {name: value for name, value in labels.items() if keys is None or name in keys}
            found.append(match._attributes_aggregation.get(key_of(kept)))
    return found


@cache
def binding_works() -> bool:
    try:
        return _scratch_exports(may_bind=lambda: True) == _scratch_exports(may_bind=lambda: False)
    except Exception:
        faults.reraise_if_from_signal()
        return False


def _scratch_exports(may_bind: Callable[[], bool]) -> list[object]:
    from opentelemetry.sdk.metrics import Counter, Histogram, MeterProvider
    from opentelemetry.sdk.metrics.export import AggregationTemporality, InMemoryMetricReader
    from opentelemetry.sdk.metrics.view import View
    from opentelemetry.sdk.resources import Resource

    sampled = trace.SpanContext(1, 1, is_remote=False, trace_flags=trace.TraceFlags(trace.TraceFlags.SAMPLED))
    context = trace.set_span_in_context(trace.NonRecordingSpan(sampled), Context())
    exports: list[object] = []
    for temporality in (AggregationTemporality.CUMULATIVE, AggregationTemporality.DELTA):
        reader = InMemoryMetricReader({Counter: temporality, Histogram: temporality})
        views = [View(instrument_name="sizes", attribute_keys={"kept"})]
        provider = without_fork_hook(MeterProvider)(
            [reader], Resource.get_empty(), shutdown_on_exit=False, views=views
        )
        meter = provider.get_meter(names.SCOPE)
        methods = (meter.create_counter("calls").add, meter.create_histogram("sizes").record)
        scratch = [Series(method, {"kept": 1, "dropped": 2}, may_bind) for method in methods]
        for values in ((1, 20), (), (300, 4000)):
            for value in values:
                for each in scratch:
                    each.record(value, context, 1, notable=True)
            data: Any = reader.get_metrics_data()
            exports += [
                (getattr(point, "value", None), getattr(point, "bucket_counts", None), bool(point.exemplars))
                for resource in (data.resource_metrics if data else ())
                for metric in resource.scope_metrics[0].metrics
                for point in metric.data.data_points
            ]
    return exports
