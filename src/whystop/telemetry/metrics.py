"""The metrics, on one meter provider. They are recorded whether or not the trace is sampled."""

import json
import time
from collections.abc import Iterable
from functools import lru_cache

from opentelemetry.metrics import CallbackOptions, Histogram, MeterProvider, Observation

from whystop import __version__, faults, peers
from whystop.records import Ending, Reply, Request
from whystop.settings import Settings
from whystop.telemetry import names
from whystop.telemetry.call import Call
from whystop.telemetry.labels import OVERFLOW, LabelCaps, Labels, shorten
from whystop.telemetry.spans import OPERATIONS
from whystop.vocabulary import Cause

_TOKEN_BUCKETS = [0, *(2**power for power in range(17))]
# These two are fixed by the GenAI conventions.
_USAGE_BUCKETS = [4**power for power in range(14)]
_SECOND_BUCKETS = [0.01 * 2**power for power in range(14)]
_SETTINGS_KEPT_SECONDS = 300
_CACHED_LABEL_SETS = 1024


class Metrics:
    """A provider keeps its first callbacks for good, so each has one of these, switched on and off."""

    def __init__(self, provider: MeterProvider) -> None:
        self._settings: Settings | None = None
        meter = provider.get_meter(names.SCOPE, __version__)

        def histogram(name: str, unit: str, description: str, buckets: Iterable[float]) -> Histogram:
            return meter.create_histogram(
                name, unit, description, explicit_bucket_boundaries_advisory=list(buckets)
            )

        self._generations = meter.create_counter(
            names.GENERATIONS_METRIC, "{generation}", "Generations that ended, one per choice."
        )
        self._findings = meter.create_counter(names.FINDINGS_METRIC, "{finding}", "Findings, one per choice.")
        self._remaining = histogram(
            names.REMAINING_METRIC, "{token}", "Tokens left under the limit.", _TOKEN_BUCKETS
        )
        self._generated = histogram(names.GENERATED_METRIC, "{token}", "Tokens in a choice.", _TOKEN_BUCKETS)
        self._duration = histogram(names.DURATION_METRIC, "s", "GenAI operation duration.", _SECOND_BUCKETS)
        self._first_chunk = histogram(
            names.FIRST_CHUNK_METRIC, "s", "Time to the first chunk of a stream.", _SECOND_BUCKETS
        )
        self._usage = histogram(
            names.USAGE_METRIC, "{token}", "Number of input and output tokens used.", _USAGE_BUCKETS
        )
        meter.create_observable_gauge(
            names.SETTINGS_METRIC, [self._observe_settings], "{setting}", "Limits and stops sent lately."
        )
        meter.create_observable_gauge(
            names.ACTIVE_METRIC, [self._observe_active], "{process}", "1 while whystop is on."
        )
        meter.create_observable_counter(
            names.ERRORS_METRIC, [self._observe_faults], "{error}", "Faults in whystop's own code."
        )

    def switch_on(self, settings: Settings) -> None:
        self._caps = LabelCaps(settings.max_label_values, settings.max_series)
        self._labels = lru_cache(_CACHED_LABEL_SETS)(self._cap)
        self._sent_at: dict[tuple[str, str, str, int | str | None, tuple[str, ...] | None], float] = {}
        self._settings = settings

    def switch_off(self) -> None:
        self._settings = None

    def record(
        self, call: Call, reply: Reply, endings: tuple[Ending, ...], error_type: str | None, end_ns: int
    ) -> None:
        settings = self._settings
        if settings is None:
            return
        request, context = call.request, call.context
        who = (request.provider, request.model, call.workload.name)
        base = self._labels("base", *who)
        self._note_settings(settings, base, request)
        if endings[0].cause is Cause.QUEUED:
            return
        for ending in endings:
            labels = self._labels(
                "generations",
                *who,
                ending.outcome,
                ending.cause,
                ending.finish_reason or "none",
                request.server_address,
                request.stream,
                ending.cancellation_source,
                ending.stop_sequence,
            )
            self._generations.add(1, labels, context)
            for finding in ending.findings:
                self._findings.add(1, self._labels("findings", *who, finding), context)
            if ending.tokens_remaining is not None:
                self._remaining.record(ending.tokens_remaining, base, context)
            if ending.tokens_generated is not None:
                self._generated.record(ending.tokens_generated, base, context)
        if settings.standard_metrics or (settings.standard_metrics is None and not peers.active(request.api)):
            self._record_standard(call, reply, error_type, end_ns)

    def _record_standard(self, call: Call, reply: Reply, error_type: str | None, end_ns: int) -> None:
        request, context = call.request, call.context
        where = (request.server_address, request.server_port)
        what = (request.provider, request.model, OPERATIONS[request.api], reply.model, *where)
        labels = self._labels("standard", *what, error_type)
        self._duration.record(max(end_ns - call.start_ns, 0) / 1e9, labels, context)
        if call.first_chunk_ns is not None:
            waited = max(call.first_chunk_ns - call.start_ns, 0) / 1e9
            self._first_chunk.record(waited, self._labels("standard", *what, None), context)
        if reply.input_tokens is not None:
            self._usage.record(reply.input_tokens, self._labels("usage", *what, "input"), context)
        if reply.output_tokens is not None:
            self._usage.record(reply.output_tokens, self._labels("usage", *what, "output"), context)

    def _cap(self, label_set: str, *values: object) -> Labels:
        labels: Labels = dict(zip(_LABEL_SETS[label_set], values, strict=True))
        for name in labels.keys() & _ENUM_LABELS:
            labels[name] = labels[name].value
        if labels.get(names.STOP_SEQUENCE) is not None:
            labels[names.STOP_SEQUENCE] = _quote(labels[names.STOP_SEQUENCE])
        return self._caps.apply(label_set, labels)

    def _note_settings(self, settings: Settings, base: Labels, request: Request) -> None:
        who = (request.provider, base[names.REQUEST_MODEL], base[names.WORKLOAD])
        key = (*who, request.limit, request.stops if settings.export_stops or not request.stops else None)
        if len(self._sent_at) < settings.max_label_values or key in self._sent_at:
            self._sent_at[key] = time.monotonic()
        else:
            self._sent_at[(*who, OVERFLOW, None)] = time.monotonic()

    def _observe_settings(self, options: CallbackOptions) -> Iterable[Observation]:
        if self._settings is None:
            return
        oldest = time.monotonic() - _SETTINGS_KEPT_SECONDS
        for key, sent_at in self._sent_at.copy().items():
            provider, model, workload, limit, stops = key
            if sent_at < oldest:
                self._sent_at.pop(key, None)
                continue
            labels = {
                names.PROVIDER: provider,
                names.REQUEST_MODEL: model,
                names.WORKLOAD: workload,
                names.TOKEN_LIMIT: str(limit or "none"),
                names.SETTINGS_STOPS: OVERFLOW if stops is None else shorten(_quote(stops)),
            }
            yield Observation(1, labels)

    def _observe_active(self, options: CallbackOptions) -> Iterable[Observation]:
        return () if self._settings is None else (Observation(1),)

    def _observe_faults(self, options: CallbackOptions) -> Iterable[Observation]:
        counts = {} if self._settings is None else dict(faults.counts)
        return [Observation(count, {names.STAGE: stage}) for stage, count in counts.items()]


def _quote(stops: str | tuple[str, ...]) -> str:
    return json.dumps(stops, ensure_ascii=False)


_WHO = (names.PROVIDER, names.REQUEST_MODEL, names.WORKLOAD)
_STANDARD = (
    names.PROVIDER,
    names.REQUEST_MODEL,
    names.OPERATION,
    names.RESPONSE_MODEL,
    names.SERVER_ADDRESS,
    names.SERVER_PORT,
)
_LABEL_SETS = {
    "base": _WHO,
    "generations": (
        *_WHO,
        names.OUTCOME,
        names.CAUSE,
        names.FINISH_REASON,
        names.SERVER_ADDRESS,
        names.REQUEST_STREAM,
        names.CANCELLATION_SOURCE,
        names.STOP_SEQUENCE,
    ),
    "findings": (*_WHO, names.FINDING_NAME),
    "standard": (*_STANDARD, names.ERROR_TYPE),
    "usage": (*_STANDARD, names.TOKEN_TYPE),
}
_ENUM_LABELS = {names.OUTCOME, names.CAUSE, names.FINDING_NAME}
