"""Who is failing, since when, and how."""

from whystop.deploy.dashboards import board
from whystop.deploy.dashboards.board import GENERATIONS, select
from whystop.deploy.dashboards.panels import (
    SHARE,
    Column,
    Json,
    Panel,
    figure,
    graph,
    listing,
    per_minute,
    row,
    share,
)
from whystop.deploy.rules.labels import MODEL, SERVER, WORKLOAD
from whystop.deploy.rules.links import VARIABLES
from whystop.deploy.rules.promql import one_of, service
from whystop.deploy.rules.signals import ENDED_BADLY, KINDS
from whystop.deploy.site import Site

_FILTERS = {name: f'{label}=~"${{{name}}}"' for name, label in VARIABLES["fleet"].items()}


def dashboard(site: Site) -> Json:
    chosen = board.chosen(site.labels)
    return board.board(
        "whystop-fleet",
        "whystop / Fleet",
        "Who is failing, since when, and how.",
        site,
        variables=[
            *(board.any_of(label, GENERATIONS, label) for label in site.labels),
            *(
                board.any_of(name, select(GENERATIONS, *chosen), label)
                for name, label in VARIABLES["fleet"].items()
            ),
        ],
        annotations=[board.deploys(site.labels, *chosen), board.alerts(site.labels, *chosen)],
        panels=[
            *_figures(site),
            *_who_is_failing(site),
            *_over_time(site),
            *_rpcs(site),
            row("Alerts"),
            _firing(site),
        ],
    )


def _of(site: Site, metric: str, *matchers: str) -> str:
    return select(metric, *matchers, *board.chosen(site.labels))


def _generations(site: Site, *matchers: str) -> str:
    return _of(site, GENERATIONS, *matchers, *_FILTERS.values())


def _features(site: Site, metric: str, *matchers: str) -> str:
    """Select a metric that has no label for the server, by the filters of the dashboard."""
    return _of(site, metric, *matchers, _FILTERS["model"], _FILTERS["origin"])


def _service_url(site: Site) -> str:
    cells = "".join(f"&var-{label}=${{__data.fields.{label}:percentencode}}" for label in site.labels)
    kept = "var-datasource=${datasource}&${__url_time_range}"
    return f"/d/whystop-service?var-job=${{__value.raw:percentencode}}{cells}&{kept}"


def _figures(site: Site) -> list[Panel]:
    every, bad = _generations(site), _generations(site, ENDED_BADLY)
    wasted = _features(site, "whystop:tokens_wasted:1m")
    pages = _of(
        site, "ALERTS", 'alertname=~"Whystop.*"', 'alertstate="firing"', f'severity="{site.page_severity}"'
    )
    return [
        figure(
            "Services",
            "With a generation in the last ten minutes.",
            f"count(sum by (job) (sum_over_time({every}[10m])) > 0)",
            width=4,
        ),
        figure("Generations a minute", "Over ten minutes.", f"sum(sum_over_time({every}[10m])) / 10"),
        figure("Ended badly", "Over ten minutes.", share("", bad, every, "10m"), SHARE),
        figure(
            "Tokens wasted",
            "Output tokens that were paid for and thrown away, in the time range.",
            f"sum(sum_over_time({wasted}[$__range]))",
        ),
        figure("Pages firing", "Inhibited ones included.", f"count({pages}) or vector(0)"),
    ]


def _who_is_failing(site: Site) -> list[Panel]:
    who, kinds = service(site, MODEL, WORKLOAD), (one_of("signal", KINDS), 'per="origin"')
    bad = f"sum by ({who}, signal) (sum_over_time({_features(site, 'whystop:bad:1m', *kinds)}[10m]))"
    calls = f"sum by ({who}) (sum_over_time({_features(site, 'whystop:calls:1m', kinds[1])}[10m]))"
    usual = f"max by ({who}, signal) ({select('whystop:usual:share', *kinds)})"
    since = f"1000 * min by ({who}, signal) (whystop:page:since)"
    now = f"{bad} / ignoring (signal) group_left () {calls} and on ({who}) {_generations(site)}"
    listed = f"and on ({who}, signal) ({now})"
    how = f"{service(site, MODEL, SERVER)}, whystop_cause, whystop_cancellation_source, error_type"
    unanswered = _generations(site, ENDED_BADLY, 'whystop_outcome!="truncated"')
    return [
        listing(
            "Who is failing",
            "Each kind of bad ending in the last ten minutes. Since: when it was due to page.",
            [
                Column("Now", SHARE, now),
                Column("Usually", SHARE, f"{usual} {listed}"),
                Column("Since", "dateTimeFromNow", f"{since} {listed}"),
            ],
            _service_url(site),
        ),
        listing(
            "Errors",
            "Calls that got no whole answer in the last ten minutes, by their server and what went wrong.",
            [Column("Calls", "short", f"sum by ({how}) (sum_over_time({unanswered}[10m])) > 0")],
            _service_url(site),
        ),
    ]


def _over_time(site: Site) -> list[Panel]:
    every, bad = _generations(site), _generations(site, ENDED_BADLY)
    wasted = _features(site, "whystop:tokens_wasted:1m")
    return [
        row("Over time"),
        *(
            graph(
                f"Bad endings by {name}",
                "The share that was cut, rejected, failed or timed out, for the ten highest at each time.",
                {f"{{{{{label}}}}}": f"topk(10, {share(label, bad, every)} > 0)"},
                SHARE,
            )
            for name, label in (("service", "job"), ("model", MODEL), ("server", SERVER))
        ),
        graph(
            "Endings that were not complete",
            "A minute, by cause.",
            {
                "{{whystop_cause}}": per_minute(
                    "whystop_cause", _generations(site, 'whystop_outcome!="complete"')
                )
            },
            stacked=True,
        ),
        *(
            graph(
                f"Tokens wasted by {name}",
                "A minute, for the ten highest at each time.",
                {f"{{{{{label}}}}}": f"topk(10, {per_minute(label, wasted)})"},
            )
            for name, label in (("service", "job"), ("cause", "whystop_cause"))
        ),
    ]


def _rpcs(site: Site) -> list[Panel]:
    edge = "span_kind, whystop_rpc_peer"
    cancelled, calls = _of(site, "whystop:rpc_cancellations:1m"), _of(site, "whystop:rpcs:1m")
    by = f"{service(site)}, {edge}, whystop_cancellation_source"
    by_edge = share(f"job, {edge}", cancelled, calls)
    return [
        row("Cancelled RPCs"),
        listing(
            "Where cancellations start",
            "A deadline on a client side is an origin. A caller_disconnect was passed down.",
            [Column("Cancelled", "short", f"sum by ({by}) (sum_over_time({cancelled}[$__range])) > 0")],
            _service_url(site),
            width=12,
        ),
        graph(
            "Cancelled share by edge",
            "The edge that rises first is nearest to the fault.",
            {"{{job}}, {{whystop_rpc_peer}}, {{span_kind}}": f"topk(10, {by_edge})"},
            SHARE,
        ),
    ]


def _firing(site: Site) -> Panel:
    by = f"alertname, severity, {service(site)}, gen_ai_request_model, whystop_workload, server_address"
    since = _of(site, "ALERTS_FOR_STATE", 'alertname=~"Whystop.*"')
    query = f'1000 * min by ({by}) ({since} and ignoring (alertstate) ALERTS{{alertstate="firing"}})'
    return listing(
        "Firing",
        "Pages and tickets, inhibited ones included.",
        [Column("Since", "dateTimeFromNow", query)],
        _service_url(site),
    )
