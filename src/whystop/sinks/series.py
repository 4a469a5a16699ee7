"""One instrument with one set of labels.

The SDK validates, copies, sorts and hashes the labels of every measurement, which is most of its cost, and
has no public way to bind them once. So a series takes its first measurement through the public API, finds
the aggregations that it reached, and feeds those from then on. That reads the SDK's private state, so it is
done only on the versions that tests/sinks/test_series.py has passed on. Anywhere else, and wherever a
reader discards its aggregations, every measurement takes the public path: slower, with the same result.
"""

import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from opentelemetry import trace
from opentelemetry.context import Context

from whystop.sinks.labels import Labels

BINDABLE_SDK_VERSIONS = frozenset(f"1.{minor}" for minor in range(30, 47))
_SDK = "opentelemetry.sdk.metrics._internal"
NO_SPAN = trace.set_span_in_context(trace.INVALID_SPAN, Context())

_forks = 0


class _Measurement(NamedTuple):
    value: float
    time_unix_nano: int
    instrument: Any
    context: Context
    attributes: Labels


class Series:
    __slots__ = (
        "_aggregations",
        "_consumer",
        "_exemplar_ns",
        "_forks",
        "_instrument",
        "_public",
        "_storages",
        "labels",
    )

    def __init__(self, public: Callable[[Any, Labels, Context], None], labels: Labels) -> None:
        """`public` is a counter's `add` or a histogram's `record`."""
        self.labels = labels
        self._public = public
        self._consumer: Any = None
        self._storages: Any = None
        self._forks = -1
        self._exemplar_ns = 0

    def record(self, value: float, context: Context, time_ns: int, notable: bool = False) -> None:
        """`value` must be finite and not negative.

        An exemplar costs more than its measurement, and few are kept. So unless a measurement is
        `notable`, it is offered as one only if none has been for a second.
        """
        offered = notable or not 0 <= time_ns - self._exemplar_ns < 1_000_000_000
        if offered:
            self._exemplar_ns = time_ns
        consumer, labels = self._consumer, self.labels
        # Adding or removing a reader replaces the mapping of storages.
        if consumer is not None and consumer._reader_storages is self._storages and self._forks == _forks:
            sampled = offered and consumer._sdk_config.exemplar_filter.should_sample(
                value, time_ns, labels, context
            )
            measurement = tuple.__new__(_Measurement, (value, time_ns, self._instrument, context, labels))
            for aggregation in self._aggregations:
                aggregation.aggregate(measurement, sampled)
        else:
            self._public(value, labels, context if offered else NO_SPAN)
            if consumer is not None or self._forks != _forks:
                self._bind()

    def _bind(self) -> None:
        instrument = getattr(self._public, "__self__", None)
        instrument = getattr(instrument, "_real_instrument", instrument)
        if instrument is None:
            return  # a proxy, until the application sets its provider
        consumer = None
        if type(instrument).__module__ == f"{_SDK}.instrument" and _sdk_version() in BINDABLE_SDK_VERSIONS:
            storages = instrument._measurement_consumer._reader_storages
            aggregations = _aggregations_of(instrument, storages, self.labels)
            if None not in aggregations:
                self._instrument, self._aggregations, self._storages = instrument, aggregations, storages
                consumer = instrument._measurement_consumer
        self._consumer = consumer
        self._forks = _forks


def _aggregations_of(instrument: Any, storages: Any, labels: Labels) -> list[Any]:
    """One for each reader and view; None where it cannot be held on to."""
    matching = sys.modules[f"{_SDK}._view_instrument_match"]
    key_of = getattr(matching, "_hash_attributes", lambda kept: frozenset(kept.items()))
    found = []
    for storage in storages.values():
        for match in storage._instrument_view_instrument_matches.get(instrument, [None]):
            if match is None or getattr(match, "_reset_on_collect", False):
                return [None]
            names = getattr(match, "_attribute_keys", match._view._attribute_keys)
            kept = {name: value for name, value in labels.items() if names is None or name in names}
            found.append(match._attributes_aggregation.get(key_of(kept)))
    return found


def _sdk_version() -> str:
    from opentelemetry.sdk.version import __version__

    return ".".join(__version__.split(".")[:2])


def _unbind_all() -> None:
    """A child process starts its counts afresh, in new aggregations."""
    global _forks
    _forks += 1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unbind_all)
