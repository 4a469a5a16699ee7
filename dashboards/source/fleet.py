"""Who is cut, since when, and by what."""

from grafana_foundation_sdk.builders.dashboard import Dashboard, Row
from grafana_foundation_sdk.builders.table import Panel
from grafana_foundation_sdk.models.dashboard import DynamicConfigValue

from dashboards.source.panels import SHARE, board, figure, graph, listing, per_minute, share

_WHO = "job, gen_ai_request_model, whystop_workload"
_ALL = "whystop:generations:1m"
_CUT = 'whystop:generations:1m{whystop_outcome="truncated"}'
_EDGE = "job, span_kind, whystop_rpc_peer"


def _linked(table: Panel) -> Panel:
    url = "/d/whystop-service?var-job=${__value.text:percentencode}&${__url_time_range}"
    return table.override_by_name("Service", [DynamicConfigValue("links", [{"title": "Open", "url": url}])])


def _who_is_cut() -> Panel:
    by_cause = f"sum by ({_WHO}, whystop_cause) (sum_over_time({_CUT}[10m])) > 0"
    listed = f"and on ({_WHO}) {by_cause}"
    alerts = 'ALERTS_FOR_STATE{alertname=~"WhystopTruncation(Spike|Chronic)"}'
    return listing(
        "Who is cut",
        "Workloads with a truncated reply in the last ten minutes. Since: when an alert's condition began.",
        [
            ("Now", SHARE, f"{share(_WHO, _CUT, _ALL, '10m')} {listed}"),
            ("Usually", SHARE, f'max by ({_WHO}) (whystop:usual:share{{signal="truncated"}}) {listed}'),
            ("Since", "dateTimeFromNow", f"1000 * min by ({_WHO}) ({alerts}) {listed}"),
            ("Cut by it", "short", f"topk by ({_WHO}) (1, {by_cause})"),
        ],
    )


def dashboard() -> Dashboard:
    faults = 'whystop:events:1m{signal="server_fault"}', 'whystop:trials:1m{of="server_calls"}'
    firing = 'ALERTS_FOR_STATE{alertname=~"Whystop.*"} and ignoring (alertstate) ALERTS{alertstate="firing"}'
    return (
        board("whystop-fleet", "whystop / Fleet", "Who is cut, since when, and by what.")
        .with_panel(figure("Services", "With a generation in the last ten minutes.", _services()))
        .with_panel(
            figure("Generations a minute", "Over ten minutes.", f"sum(sum_over_time({_ALL}[10m])) / 10")
        )
        .with_panel(figure("Truncated", "Over ten minutes.", share("", _CUT, _ALL, "10m"), SHARE))
        .with_panel(
            figure(
                "Pages firing",
                "Inhibited ones included.",
                'count(ALERTS{alertname=~"Whystop.*", alertstate="firing", severity="page"}) or vector(0)',
            )
        )
        .with_panel(_linked(_who_is_cut()))
        .with_row(Row("Over time"))
        .with_panel(
            graph(
                "Truncated share by service",
                "The ten highest at each time.",
                {"{{job}}": f"topk(10, {share('job', _CUT, _ALL)} > 0)"},
                SHARE,
            )
        )
        .with_panel(
            graph(
                "Truncated share by model",
                "A rise in one model across services points at the model.",
                {"{{gen_ai_request_model}}": f"topk(10, {share('gen_ai_request_model', _CUT, _ALL)})"},
                SHARE,
            )
        )
        .with_panel(
            graph(
                "Endings that were not complete",
                "A minute, by cause.",
                {"{{whystop_cause}}": per_minute("whystop_cause", _ALL + '{whystop_outcome!="complete"}')},
                stacked=True,
            )
        )
        .with_panel(
            graph(
                "Failing share by server",
                "Cut streams, errors and timeouts.",
                {"{{server_address}}": f"topk(10, {share('server_address', *faults)})"},
                SHARE,
            )
        )
        .with_row(Row("Cancelled RPCs"))
        .with_panel(
            _linked(
                listing(
                    "Where cancellations start",
                    "A deadline on a client side is an origin. A caller_disconnect was passed down.",
                    [
                        (
                            "Cancelled",
                            "short",
                            f"sum by ({_EDGE}, whystop_cancellation_source) "
                            "(sum_over_time(whystop:rpc_cancellations:1m[$__range])) > 0",
                        )
                    ],
                )
            ).span(12)
        )
        .with_panel(
            graph(
                "Cancelled share by edge",
                "The edge that rises first is nearest to the fault.",
                {
                    "{{job}}, {{whystop_rpc_peer}}, {{span_kind}}": (
                        f"topk(10, {share(_EDGE, 'whystop:rpc_cancellations:1m', 'whystop:rpcs:1m')})"
                    )
                },
                SHARE,
            )
        )
        .with_row(Row("Alerts"))
        .with_panel(
            _linked(
                listing(
                    "Firing",
                    "Pages and tickets, inhibited ones included.",
                    [
                        (
                            "Since",
                            "dateTimeFromNow",
                            f"1000 * min by (alertname, severity, {_WHO}, server_address) ({firing})",
                        )
                    ],
                )
            )
        )
    )


def _services() -> str:
    return f"count(sum by (job) (sum_over_time({_ALL}[10m])) > 0)"
