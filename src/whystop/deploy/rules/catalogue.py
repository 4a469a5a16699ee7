"""Every alert on a share: what is counted, among what, which way is bad, and whether it pages."""

from dataclasses import replace

from whystop.deploy.rules.declarations import Alert, Count, Population, SharedAlert, Signal, Subject
from whystop.deploy.rules.promql import MODEL, WORKLOAD

WORKLOADS = Subject(
    "workloads",
    (MODEL, WORKLOAD),
    "model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}",
    by_origin=True,
)
SERVERS = Subject("servers", ("server_address",), "server {{ $labels.server_address }}")
EDGES = Subject(
    "edges",
    ("span_kind", "whystop_rpc_peer"),
    'calls {{ if eq $labels.span_kind "SPAN_KIND_SERVER" }}from{{ else }}to{{ end }}'
    " {{ $labels.whystop_rpc_peer }}",
)


def _ended(matchers: str) -> Count:
    return Count("generations", matchers)


def _found(names: str) -> Count:
    return Count("findings", f'whystop_finding_name=~"{names}"')


GENERATIONS = Population("generations", Count("generations"), WORKLOADS, "generations")
# Those for which it is known whether a stop fired.
COMPLETIONS = Population(
    "completions",
    _ended('whystop_outcome="complete", whystop_cause!="end_or_stop"'),
    WORKLOADS,
    "complete replies",
)
REPLIES = Population("replies", Count("replies_up_to", 'le="+Inf"'), WORKLOADS, "replies")
SERVER_CALLS = Population("server_calls", _ended('server_address!~"|other"'), SERVERS, "calls")
RPCS = Population("rpcs", Count("rpcs"), EDGES, "RPCs")

_SERVERS_DOING = "client_timeout|deadline|server"

TRUNCATED = Signal(
    "truncated",
    (_ended('whystop_outcome="truncated"'),),
    GENERATIONS,
    "were truncated",
    traces={"whystop.outcome": "truncated"},
    mostly=("whystop_cause",),
    follows_changes=True,
    always_a_fault=True,
    lasting="chronic_share",
)
STOP_ANOMALY = Signal(
    "stop_anomaly",
    (_found("stop_premature|stop_missed|stop_near_miss|control_token_leak"),),
    GENERATIONS,
    "had the finding {kind}",
    kind="whystop_finding_name",
    traces={"whystop.finding.{kind}": True},
    follows_changes=True,
    always_a_fault=True,
    lasting="chronic_share",
)
STOPPED = Signal(
    "stopped",
    (_ended('whystop_cause="stop_sequence"'),),
    COMPLETIONS,
    "ended at a stop",
    traces={"whystop.cause": "stop_sequence"},
    follows_changes=True,
    comes_in_bursts=True,
    largest_burst=0.4,
)
NOT_STOPPED = replace(
    STOPPED,
    name="not_stopped",
    bad="fall",
    words="ended without a stop",
    traces={"whystop.outcome": "complete"},
)
REPETITION = Signal(
    "repetition",
    (_found("repetition_loop"), _ended('whystop_cause="repetition"')),
    GENERATIONS,
    "ended in a loop",
    overlapping=True,
    traces={"whystop.finding.repetition_loop": True},
    follows_changes=True,
    always_a_fault=True,
)
STREAM_CUT = Signal(
    "stream_cut",
    (_ended('whystop_cause="stream_cut"'),),
    GENERATIONS,
    "had their stream cut",
    traces={"whystop.cause": "stream_cut"},
    always_a_fault=True,
)
CANCELLED = Signal(
    "cancelled",
    (_ended('whystop_outcome="cancelled", whystop_cancellation_source!="shutdown"'),),
    GENERATIONS,
    "were cancelled by {kind}",
    kind="whystop_cancellation_source",
    traces={"whystop.cancellation.source": "{kind}"},
    comes_in_bursts=True,
)
TOKENS = Signal("tokens", (Count("tokens"),), REPLIES)
# A few long replies sway a mean, so many of the replies must have become short too.
SHORT = Signal(
    "short",
    (Count("replies_up_to", 'le!="+Inf"'),),
    REPLIES,
    "had at most {kind} tokens",
    kind="le",
    traces={"whystop.outcome": "complete"},
    follows_changes=True,
    points="collapse_points",
    with_mean=TOKENS,
)
LOW_HEADROOM = Signal(
    "low_headroom",
    (_found("low_headroom"),),
    GENERATIONS,
    "ended near the limit",
    traces={"whystop.finding.low_headroom": True},
    lasting="headroom_share",
)
UNKNOWN = Signal(
    "unknown",
    (_ended('whystop_outcome="unknown"'),),
    GENERATIONS,
    "ended for an unknown reason",
    traces={"whystop.outcome": "unknown"},
)
SERVER_FAULT = Signal(
    "server_fault",
    (_ended('whystop_cause=~"stream_cut|error"'), _ended(f'whystop_cancellation_source=~"{_SERVERS_DOING}"')),
    SERVER_CALLS,
    "failed",
    traces={"whystop.suspect": True},
    mostly=("whystop_cancellation_source", "whystop_cause"),
)
RPC_CANCELLED = Signal(
    "rpc_cancelled",
    (Count("rpc_cancellations"),),
    RPCS,
    "were cancelled",
    traces={"whystop.suspect": True},
    mostly=("whystop_cancellation_source",),
    comes_in_bursts=True,
    ratio="rpc_ratio",
    events="rpc_events",
)

FLEET_TRUNCATION = SharedAlert(
    "WhystopFleetTruncation",
    "replies are being truncated",
    TRUNCATED,
    shared=MODEL,
    words="Model",
    verdict="whystop:model:truncating",
    keep="20m",
)
PROVIDER_FAILING = SharedAlert(
    "WhystopProviderFailing",
    "calls are failing",
    SERVER_FAULT,
    shared="server_address",
    words="Server",
    verdict="whystop:server:failing",
    keep="15m",
)
SHARED_ALERTS = (FLEET_TRUNCATION, PROVIDER_FAILING)

_RPC_SPIKE = Alert(
    "WhystopRpcCancellationSpike",
    "page",
    "RPCs are being cancelled",
    (RPC_CANCELLED,),
    after="2m",
    keep="10m",
    reach="generating",
)
ALERTS = (
    Alert("WhystopTruncationSpike", "page", "replies are being truncated", (TRUNCATED,), keep="15m"),
    Alert(
        "WhystopStopSequenceAnomaly",
        "page",
        "stops are misfiring ({{ $labels.whystop_finding_name }})",
        (STOP_ANOMALY,),
        after="1m",
        keep="15m",
    ),
    Alert(
        "WhystopStopSequenceShift",
        "page",
        'far more replies end {{ if eq $labels.signal "stopped" }}at{{ else }}without{{ end }}'
        " a stop sequence",
        (STOPPED, NOT_STOPPED),
        after="2m",
        keep="10m",
    ),
    Alert("WhystopRepetitionLoops", "page", "replies are ending in loops", (REPETITION,), "2m", keep="10m"),
    Alert(
        "WhystopStreamsCut",
        "page",
        "streams are being cut",
        (STREAM_CUT,),
        after="3m",
        keep="15m",
        yields_to=(PROVIDER_FAILING, ""),
    ),
    Alert(
        "WhystopCancellationSpike",
        "page",
        "generations are being cancelled ({{ $labels.whystop_cancellation_source }})",
        (CANCELLED,),
        after="1m",
        keep="15m",
        yields_to=(PROVIDER_FAILING, f'kind=~"{_SERVERS_DOING}"'),
    ),
    Alert(
        "WhystopOutputCollapse",
        "page",
        "replies are far shorter than usual",
        (SHORT,),
        after="3m",
        keep="10m",
        yields_to=(PROVIDER_FAILING, ""),
    ),
    _RPC_SPIKE,
    replace(_RPC_SPIKE, sends="ticket", reach="other"),
    Alert(
        "WhystopTruncationChronic",
        "ticket",
        "replies have been truncated for hours",
        (TRUNCATED,),
        after="3h",
        keep="1h",
        lasting=True,
    ),
    Alert(
        "WhystopStopSequenceChronic",
        "ticket",
        "stops have been misfiring for hours ({{ $labels.whystop_finding_name }})",
        (STOP_ANOMALY,),
        after="3h",
        keep="1h",
        lasting=True,
    ),
    Alert(
        "WhystopHeadroomLow",
        "ticket",
        "replies are closing in on the token limit",
        (LOW_HEADROOM,),
        after="15m",
        keep="1h",
        lasting=True,
    ),
    Alert(
        "WhystopUnknownCauses",
        "ticket",
        "more generations end for an unknown reason",
        (UNKNOWN,),
        after="15m",
        keep="30m",
    ),
)

SHARES = tuple(
    {
        signal.name: signal
        for signal in (
            *(one for alert in ALERTS for one in alert.signals),
            *(a.signal for a in SHARED_ALERTS),
        )
    }.values()
)
MEANS = tuple(signal.with_mean for signal in SHARES if signal.with_mean)
"""Recorded like shares, but with no line."""
