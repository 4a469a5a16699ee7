"""Writes the series that services would have left in Prometheus, one sample a minute, from a short story.

A story is a list of phases. As with the real SDK, a counter exists only once it has counted something,
and the Collector shows the series of a process for five minutes after it has ended.
"""

from collections import Counter
from dataclasses import dataclass, field, replace

from whystop.model.vocabulary import OUTCOME_OF, Cause, Source

LINGER = 5
BUCKETS = [0, *(2**power for power in range(17)), float("inf")]


@dataclass(frozen=True)
class Phase:
    """`causes`, `cancelled`, `findings`, `lengths` and `rpcs_cancelled` map to shares of `rate` a minute.

    A finding on a reply that was not complete is written as `broken_json after max_tokens`.
    """

    minutes: int = 0
    rate: float = 100
    causes: dict = field(default_factory=dict)
    cancelled: dict = field(default_factory=dict)
    findings: dict = field(default_factory=dict)
    expected: dict = field(default_factory=dict)
    """Causes or cancellation sources that the application means, which have the outcome `complete`."""
    error: str = "500"
    lengths: dict = field(default_factory=dict)
    rpcs_cancelled: float | None = None
    edge: tuple = ("SPAN_KIND_CLIENT", "search")
    faults: int = 0
    model: str | None = None
    served: str | None = None
    """The model that the server names."""
    limit: int = 512
    stops: str = "[]"
    version: str = "1"
    instance: str | None = "a"
    """None where no process runs."""
    scraped: bool = True
    reset: bool = False
    """The process starts again under the same instance id."""

    def __call__(self, minutes, **changes):
        return replace(self, minutes=minutes, **changes)


def story(
    job,
    *phases,
    server=None,
    workload="default",
    origin=None,
    place=None,
    derived=False,
    bounds=BUCKETS,
    caller=None,
):
    """Maps each series' sorted labels to its values, with None where it is absent.

    Unless they are named, the model and the server are this job's alone. `place` holds kept labels.
    With `caller`, the job is a gateway that relays these calls for that service.
    """
    totals, last_alive, series = Counter(), {}, {}
    minutes = [phase for phase in phases for _ in range(phase.minutes)]
    for minute, phase in enumerate(minutes):
        gauges = {}
        if phase.reset:
            totals.clear()
        if phase.instance is not None:
            last_alive[phase.instance] = minute
            process = {"job": job, "instance": phase.instance, **(place or {})}
            who = {
                **process,
                "gen_ai_request_model": phase.model or f"{job}-model",
                "whystop_workload": workload,
                **({"whystop_origin": origin} if origin else {}),
                **({"whystop_relayed_for": caller} if caller else {}),
            }
            for name, labels, count in _counts(phase, who, process, server or f"{job}.test", derived, bounds):
                totals[key(name, **labels)] += count
            if not derived:
                gauges[key("whystop_active", **process)] = 1
                if phase.rate:
                    sent = {"whystop_token_limit": str(phase.limit), "whystop_request_stops": phase.stops}
                    gauges[key("whystop_request_settings", **who, **sent)] = 1
        for labels, total in (*totals.items(), *gauges.items()):
            named = dict(labels)
            exists = (
                total >= 1
                or "le" in named
                or named["__name__"].startswith(("whystop_derived", "whystop_rpc"))
            )
            if phase.scraped and exists and minute - last_alive[named["instance"]] <= LINGER:
                series.setdefault(labels, [None] * len(minutes))[minute] = int(total + 1e-6)
    return series


def key(name, /, **labels):
    return tuple(sorted({"__name__": name, **labels}.items()))


def _counts(phase, who, process, server, derived, bounds):
    if phase.rpcs_cancelled is not None:
        edge = {**process, "span_kind": phase.edge[0], "whystop_rpc_peer": phase.edge[1]}
        yield "whystop_rpc_calls_total", edge, phase.rate
        cancelled = {**edge, "whystop_cancellation_source": "deadline"}
        yield "whystop_rpc_cancellations_total", cancelled, phase.rate * phase.rpcs_cancelled
        return
    endings = [(cause, {}, share) for cause, share in phase.causes.items()]
    endings += [
        ("cancelled", {"whystop_cancellation_source": by}, share) for by, share in phase.cancelled.items()
    ]
    for name, share in phase.expected.items():
        source = {"whystop_cancellation_source": name} if name in set(Source) else {}
        endings.append(("cancelled" if source else name, {"whystop_outcome": "complete", **source}, share))
    endings.append(("end_of_turn", {}, 1 - sum(share for *_, share in endings)))
    name = "whystop_derived_generations_total" if derived else "whystop_generations_total"
    for cause, more, share in endings:
        how = {"whystop_outcome": OUTCOME_OF[Cause(cause)].value, "whystop_cause": cause, **more}
        if cause == "error":
            how["error_type"] = phase.error
        if cause == "stop_sequence":
            how["whystop_stop_sequence"] = '"END"'
        yield (
            name,
            {**who, **how, "server_address": server, "service_version": phase.version},
            phase.rate * share,
        )
    for finding, share in phase.findings.items():
        name, _, cause = finding.partition(" after ")
        found = {**who, "whystop_finding_name": name, "service_version": phase.version}
        found |= {"whystop_cause": cause} if cause else {}
        yield "whystop_findings_total", found, phase.rate * share
    if phase.served:
        served = {**process, "gen_ai_response_model": phase.served}
        yield "gen_ai_client_operation_duration_seconds_count", served, phase.rate
    for length, share in phase.lengths.items():
        for name, tokens in (("generated", length), ("remaining", max(phase.limit - length, 0))):
            yield f"whystop_token_{name}_sum", who, phase.rate * share * tokens
            for bound in bounds:
                le = "+Inf" if bound == BUCKETS[-1] else str(float(bound))
                yield (
                    f"whystop_token_{name}_bucket",
                    {**who, "le": le},
                    phase.rate * share * (tokens <= bound),
                )
    yield "whystop_internal_errors_total", {**process, "whystop_stage": "span"}, phase.faults
