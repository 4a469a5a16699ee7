"""A bound series exports exactly what the SDK's public path does."""

import pytest
from opentelemetry.context import Context
from opentelemetry.sdk.metrics import Counter, Histogram, MeterProvider
from opentelemetry.sdk.metrics.export import AggregationTemporality, InMemoryMetricReader
from opentelemetry.sdk.metrics.view import DropAggregation, ExponentialBucketHistogramAggregation, View
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.trace import INVALID_SPAN, set_span_in_context

from whystop.sinks import series
from whystop.sinks.series import Series

SPAN = TracerProvider(shutdown_on_exit=False).get_tracer("test").start_span("call")
SAMPLED, UNSAMPLED = (set_span_in_context(span, Context()) for span in (SPAN, INVALID_SPAN))
LABELS = [{"model": model, "stream": stream, "port": 443} for model in "ab" for stream in (True, False)]
DELTA = dict.fromkeys((Counter, Histogram), AggregationTemporality.DELTA)
SETUPS = {
    "default": ([{}], []),
    "delta": ([DELTA], []),
    "two readers": ([{}, DELTA], []),
    "fewer labels": ([{}], [View(instrument_name="*", attribute_keys={"model"})]),
    "two views": ([{}], [View(instrument_name="sizes"), View(instrument_name="sizes", name="renamed")]),
    "dropped": ([{}], [View(instrument_name="calls", aggregation=DropAggregation())]),
    "exponential": (
        [{}],
        [View(instrument_name="sizes", aggregation=ExponentialBucketHistogramAggregation())],
    ),
}


def collect(reader):
    return [
        (
            metric.name,
            dict(point.attributes),
            [getattr(point, name, None) for name in ("value", "count", "sum", "min", "max", "bucket_counts")],
            {(exemplar.trace_id, exemplar.span_id) for exemplar in point.exemplars},
        )
        for resource in reader.get_metrics_data().resource_metrics
        for metric in resource.scope_metrics[0].metrics
        for point in metric.data.data_points
    ]


def exports(temporalities, views, through_series):
    readers = [InMemoryMetricReader(preferred_temporality=preferred) for preferred in temporalities]
    provider = MeterProvider(readers, views=views, shutdown_on_exit=False)
    meter = provider.get_meter("test")
    methods = (meter.create_counter("calls").add, meter.create_histogram("sizes").record)
    targets = [(method, labels, Series(method, labels)) for method in methods for labels in LABELS]
    collected = []
    for turn in range(4):
        if turn == 2 and hasattr(provider, "add_metric_reader"):
            readers.append(InMemoryMetricReader())
            provider.add_metric_reader(readers[-1])
        for value in (0, 7, 7, 250.5):
            context = SAMPLED if turn % 2 else UNSAMPLED
            for method, labels, bound in targets:
                if through_series:
                    bound.record(value, context, 1, notable=True)
                else:
                    method(value, labels, context)
        collected += map(collect, readers)
    return collected


@pytest.mark.parametrize("setup", SETUPS)
def test_same_export_as_the_public_path(setup):
    public = exports(*SETUPS[setup], through_series=False)
    assert all(public)
    assert exports(*SETUPS[setup], through_series=True) == public


def test_an_sdk_that_treats_bound_measurements_otherwise_fails_the_proof(monkeypatch):
    assert series.binding_works.__wrapped__()
    monkeypatch.setattr(series, "_aggregations_of", lambda *arguments: [])
    assert not series.binding_works.__wrapped__()


@pytest.mark.parametrize(("proved", "public_calls"), [(True, 1), (False, 3)])
def test_nothing_is_bound_without_the_proof(monkeypatch, proved, public_calls):
    monkeypatch.setattr(series, "binding_works", lambda: proved)
    reader, calls, real = InMemoryMetricReader(), [], Counter.add
    monkeypatch.setattr(Counter, "add", lambda *arguments: calls.append(real(*arguments)))
    counter = MeterProvider([reader], shutdown_on_exit=False).get_meter("test").create_counter("calls")
    bound = Series(counter.add, LABELS[0])
    for _ in range(3):
        bound.record(1, UNSAMPLED, 1)
    assert (len(calls), collect(reader)[0][2][0]) == (public_calls, 3)


def test_ordinary_measurements_offer_one_exemplar_a_second_and_notable_ones_always():
    reader = InMemoryMetricReader()
    counter = MeterProvider([reader], shutdown_on_exit=False).get_meter("test").create_counter("calls")
    bound, offered = Series(counter.add, LABELS[0]), []
    for seconds, notable in [(10, False), (10.5, False), (10.6, True), (11, False), (12, False), (5, False)]:
        bound.record(1, SAMPLED, int(seconds * 1e9), notable)
        offered.append(bool(collect(reader)[0][3]))
    assert offered == [True, False, True, False, True, True]
