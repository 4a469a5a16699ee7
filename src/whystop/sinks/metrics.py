"""The metrics. They are recorded whether or not the trace is sampled."""

from collections.abc import Iterable
from functools import lru_cache

from opentelemetry.metrics import CallbackOptions, Histogram, MeterProvider, Observation, get_meter_provider

from whystop import __version__
from whystop.export.log_api import is_placeholder
from whystop.model import names
from whystop.model.verdict import ChoiceVerdict, Verdict
from whystop.model.vocabulary import Cause, Finding, Outcome
from whystop.process import faults
from whystop.process.settings import Settings
from whystop.sinks import peers
from whystop.sinks.labels import LabelCaps, Labels, quote
from whystop.sinks.sent_settings import SentSettings
from whystop.sinks.series import Series
from whystop.sinks.settled import SettledCall

_TOKEN_BUCKETS = [0, *(2**power for power in range(17))]
# These two are fixed by the GenAI conventions.
_USAGE_BUCKETS = [4**power for power in range(14)]
_SECOND_BUCKETS = [0.01 * 2**power for power in range(14)]
_CACHED_LABEL_SETS = 1024
_QUEUED = Cause.QUEUED

_WHO_LABELS = (names.PROVIDER, names.REQUEST_MODEL, names.WORKLOAD, names.ORIGIN, names.RELAYED_FOR)
_Who = tuple[str, str, str, str | None, str | None]

_metrics_of: "dict[int, Metrics]" = {}
"""The metrics of each provider, by its id. Each entry keeps its provider alive."""


class MetricsSink:
    """Records on whichever meter provider is in use."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._metrics: Metrics | None = None

    def follow(self, provider: MeterProvider) -> None:
        after = _metrics_of.get(id(provider))
        if after is None and provider is get_meter_provider():
            # The SDK would ignore the callbacks of a second set of instruments beside the placeholder's.
            after = next((each for each in _metrics_of.values() if is_placeholder(each.provider)), None)
        if after is None:
            after = _metrics_of[id(provider)] = Metrics(provider)
        if after is not self._metrics:
            after.switch_on(self._settings)
            before, self._metrics = self._metrics, after
            if before is not None:
                before.switch_off()

    def record(self, call: SettledCall) -> None:
        if self._metrics is not None:
            self._metrics.record(call)

    def restart(self) -> None:
        """Start again in a forked child, whose series are new."""
        if self._metrics is not None:
            self._metrics.switch_on(self._settings)

    def stop(self) -> None:
        if self._metrics is not None:
            self._metrics.switch_off()


class Metrics:
    """The instruments of one provider. Callbacks cannot be unregistered, so these are disabled and reused."""

    def __init__(self, provider: MeterProvider) -> None:
        self.provider = provider
        self._settings: Settings | None = None
        meter = provider.get_meter(names.SCOPE, __version__, names.SCHEMA_URL)

        def histogram(name: str, unit: str, description: str, buckets: Iterable[float]) -> Histogram:
            return meter.create_histogram(
                name, unit, description, explicit_bucket_boundaries_advisory=list(buckets)
            )

        self._generations = meter.create_counter(
            names.GENERATIONS_METRIC, "{generation}", "Generations that ended, one per choice."
        )
        self._findings = meter.create_counter(names.FINDINGS_METRIC, "{finding}", "Findings, one per choice.")
        self._wasted = meter.create_counter(
            names.WASTED_METRIC, "{token}", "Output tokens that were paid for and thrown away."
        )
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
        self._sent = SentSettings(settings)
        self._own_series = lru_cache(_CACHED_LABEL_SETS)(self._find_own_series)
        self._finding_series = lru_cache(_CACHED_LABEL_SETS)(self._find_finding_series)
        self._wasted_series = lru_cache(_CACHED_LABEL_SETS)(self._find_wasted_series)
        self._standard_series = lru_cache(_CACHED_LABEL_SETS)(self._find_standard_series)
        self._settings = settings

    def switch_off(self) -> None:
        self._settings = None

    def record(self, call: SettledCall) -> None:
        settings = self._settings
        if settings is None:
            return
        shown, context, end_ns = call.exported, call.context, call.end_ns
        request = shown.request
        for index, choice in enumerate(call.verdict.choices):
            decision, tokens = choice.decision, choice.generation.tokens
            origin = call.origin_of(index, shown.origin)
            who = (request.provider, request.model, call.workload, origin, call.relayed_for)
            generations, remaining, generated = self._own_series(
                who,
                choice.outcome,
                decision.cause,
                choice.generation.finish_reason,
                request.server_address,
                request.stream,
                decision.source,
                decision.stop and shown.stops.of(decision.stop),
                _failure(choice, call.verdict) if choice.outcome is Outcome.FAILED else None,
            )
            self._sent.note(generated.labels, request, end_ns)
            if decision.cause is _QUEUED:
                return
            notable = shown.summaries[index] is not None
            generations.record(1, context, end_ns, notable)
            for finding in choice.findings:
                unsound = finding is Finding.UNFINISHED or choice.outcome is not Outcome.COMPLETE
                cause = decision.cause if unsound else None
                self._finding_series(who, finding, cause).record(1, context, end_ns, notable)
            if choice.tokens_remaining is not None:
                remaining.record(choice.tokens_remaining, context, end_ns, notable)
            if tokens is not None:
                generated.record(tokens, context, end_ns, notable)
            if choice.wasted:
                self._wasted_series(who, decision.cause).record(choice.wasted, context, end_ns, notable)
        if settings.standard_metrics or (settings.standard_metrics is None and not peers.active(request)):
            self._record_standard(call)

    def _record_standard(self, call: SettledCall) -> None:
        request, reply, end_ns = call.exported.request, call.verdict.reply, call.end_ns
        duration, first_chunk, input_tokens, output_tokens = self._standard_series(
            request.provider,
            request.model,
            request.operation,
            call.exported.served_model,
            request.server_address,
            request.server_port,
            call.verdict.error_type,
            call.relayed_for,
        )
        # The wall clock may step back.
        duration.record(max(end_ns - call.start_ns, 0) / 1e9, call.context, end_ns)
        if call.first_chunk_ns is not None:
            first_chunk.record(max(call.first_chunk_ns - call.start_ns, 0) / 1e9, call.context, end_ns)
        if reply.input_tokens is not None:
            input_tokens.record(reply.input_tokens, call.context, end_ns)
        if reply.output_tokens is not None:
            output_tokens.record(reply.output_tokens, call.context, end_ns)

    def _find_own_series(
        self,
        who: _Who,
        outcome: Outcome,
        cause: Cause,
        finish_reason: str | None,
        address: str | None,
        stream: bool,
        source: str | None,
        stop: str | None,
        failure: str | None,
    ) -> tuple[Series, Series, Series]:
        base = self._base_labels(who)
        labels = {
            **base,
            names.OUTCOME: outcome.value,
            names.CAUSE: cause.value,
            names.FINISH_REASON: finish_reason or "none",
            names.SERVER_ADDRESS: address,
            names.REQUEST_STREAM: stream,
            names.CANCELLATION_SOURCE: source,
            names.STOP_SEQUENCE: None if stop is None else quote(stop),
            names.ERROR_TYPE: failure,
        }
        return (
            Series(self._generations.add, self._caps.apply(names.GENERATIONS_METRIC, labels)),
            Series(self._remaining.record, base),
            Series(self._generated.record, base),
        )

    def _find_finding_series(self, who: _Who, finding: Finding, cause: Cause | None) -> Series:
        """The cause tells the alerts if a stop left the reply unfinished, or if its ending counts already."""
        labels = {
            **self._base_labels(who),
            names.FINDING_NAME: finding.value,
            names.CAUSE: cause and cause.value,
        }
        return Series(self._findings.add, self._caps.apply(names.FINDINGS_METRIC, labels))

    def _find_wasted_series(self, who: _Who, cause: Cause) -> Series:
        labels = {**self._base_labels(who), names.CAUSE: cause.value}
        return Series(self._wasted.add, self._caps.apply(names.WASTED_METRIC, labels))

    def _base_labels(self, who: _Who) -> Labels:
        labels = dict(zip(_WHO_LABELS, who, strict=True))
        return self._caps.apply(names.GENERATED_METRIC, labels)

    def _find_standard_series(
        self,
        provider: str,
        model: str,
        operation: str,
        response_model: str | None,
        address: str | None,
        port: int | None,
        error_type: str | None,
        relayed_for: str | None,
    ) -> tuple[Series, ...]:
        common = {
            names.PROVIDER: provider,
            names.REQUEST_MODEL: model,
            names.OPERATION: operation,
            names.RESPONSE_MODEL: response_model,
            names.SERVER_ADDRESS: address,
            names.SERVER_PORT: port,
            names.RELAYED_FOR: relayed_for,
        }
        return tuple(
            Series(histogram.record, self._caps.apply(metric, {**common, **more}))
            for histogram, metric, more in (
                (self._duration, names.DURATION_METRIC, {names.ERROR_TYPE: error_type}),
                (self._first_chunk, names.FIRST_CHUNK_METRIC, {}),
                (self._usage, names.USAGE_METRIC, {names.TOKEN_TYPE: "input"}),
                (self._usage, names.USAGE_METRIC, {names.TOKEN_TYPE: "output"}),
            )
        )

    def _observe_settings(self, options: CallbackOptions) -> Iterable[Observation]:
        return () if self._settings is None else [Observation(1, labels) for labels in self._sent.lately()]

    def _observe_active(self, options: CallbackOptions) -> Iterable[Observation]:
        return () if self._settings is None else (Observation(1),)

    def _observe_faults(self, options: CallbackOptions) -> Iterable[Observation]:
        counts = {} if self._settings is None else dict(faults.counts)
        return [Observation(count, {names.STAGE: stage}) for stage, count in counts.items()]


def _failure(choice: ChoiceVerdict, verdict: Verdict) -> str | None:
    """The HTTP status where there is one, since each client has its own class names for it."""
    return str(choice.error.status) if choice.error and choice.error.status else verdict.error_type
