"""The exports of one signal that an endpoint has yet to take. They wait encoded, so a retry costs little."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib import import_module
from itertools import groupby
from operator import itemgetter
from typing import Any

from whystop.export.endpoints import Endpoint
from whystop.export.log_api import PRIVATE_PREFIX
from whystop.export.senders import NotTaken, sender_for

_ENCODERS = {
    "traces": ("trace_encoder", "encode_spans"),
    "metrics": ("metrics_encoder", "encode_metrics"),
    "logs": (f"{PRIVATE_PREFIX}log_encoder", "encode_logs"),
}
# With every label at its longest, this many points stay under the 4 MiB that a Collector takes over gRPC.
_POINTS_IN_AN_EXPORT = 400
_MOST_BYTES = 4 * 2**20
"""Past this much in an outage, the oldest exports are dropped."""
_LONGEST_PAUSE_SECONDS = 10


class Outbox:
    def __init__(self, endpoint: Endpoint) -> None:
        """Import all that an export needs, but open no connection."""
        module, name = _ENCODERS[endpoint.signal]
        encoders = import_module(f"opentelemetry.exporter.otlp.proto.common.{module}")
        self._encode: Callable[[object], Any] = getattr(encoders, name)
        self.endpoint, self.sender, self._timeout = endpoint, sender_for(endpoint), endpoint.timeout()
        self.waiting: deque[bytes] = deque()
        self.has_lost = False
        """Something was dropped since this was last reset."""
        self.retry_at = 0.0
        self._pause = 0.0

    def add(self, batch: object) -> None:
        parts = _in_parts(batch) if self.endpoint.signal == "metrics" else (batch,)
        self.waiting.extend(self._encode(part).SerializePartialToString() for part in parts)

    def send(self) -> NotTaken | None:
        """Send what waits, oldest first, as far as the first failure that may pass."""
        last = None
        while self.waiting:
            if (refusal := self.sender.send(self.waiting[0], self._timeout)) is not None:
                if refusal.may_pass:
                    self._hold_back()
                    return refusal
                self.has_lost, last = True, refusal
            self.waiting.popleft()
        self._pause = 0
        return last

    def _hold_back(self) -> None:
        self._pause = min(2 * self._pause or 1, _LONGEST_PAUSE_SECONDS)
        self.retry_at = time.monotonic() + self._pause
        size = sum(map(len, self.waiting))
        while size > _MOST_BYTES:
            size -= len(self.waiting.popleft())
            self.has_lost = True


def _in_parts(collected: Any) -> Iterator[object]:
    """Cut one collection of metrics into exports of a size that a Collector takes."""
    for resource in collected.resource_metrics:
        for scope in resource.scope_metrics:
            points = [
                (at, point) for at, metric in enumerate(scope.metrics) for point in metric.data.data_points
            ]
            for start in range(0, len(points), _POINTS_IN_AN_EXPORT):
                metrics = [
                    _with_points(scope.metrics[at], [point for _, point in own])
                    for at, own in groupby(points[start : start + _POINTS_IN_AN_EXPORT], itemgetter(0))
                ]
                part = replace(resource, scope_metrics=[replace(scope, metrics=metrics)])
                yield replace(collected, resource_metrics=[part])


def _with_points(metric: Any, points: list[object]) -> object:
    return replace(metric, data=replace(metric.data, data_points=points))
