"""One service: how its generations end, and what it sends."""

from urllib.parse import quote

from grafana_foundation_sdk.builders.dashboard import Dashboard, DashboardLink, Row
from grafana_foundation_sdk.builders.timeseries import Panel
from grafana_foundation_sdk.models.dashboard import VariableHide, VariableOption

from dashboards.source.panels import SHARE, board, graph, link, listing, per_minute, share, variable

_CHOSEN = 'job="$job", gen_ai_request_model=~"$model", whystop_workload=~"$workload"'
_WORKLOAD = "gen_ai_request_model, whystop_workload"
_NAMED = "{{whystop_workload}} on {{gen_ai_request_model}}"


def _of(metric: str, *matchers: str) -> str:
    return f"{metric}{{{', '.join((_CHOSEN, *matchers))}}}"


def _generations(*matchers: str) -> str:
    return _of("whystop:generations:1m", *matchers)


def _traces(title: str, tag: str, value: str, label: str = "") -> DashboardLink:
    """A Jaeger search. `@` in the tag or value stands for the clicked series' `label`."""
    tags = quote(f'{{"{tag}":"{value}"}}').replace(quote("@"), f"${{__field.labels.{label}:percentencode}}")
    times = "start=${__from}000&end=${__to}000&lookback=custom"
    return link(title, f"${{jaeger:raw}}/search?service=${{service:percentencode}}&tags={tags}&{times}")


def _counts(title: str, description: str, label: str, counts: str, tag: str, value: str = "@") -> Panel:
    panel = graph(title, description, {f"{{{{{label}}}}}": per_minute(label, counts)}, stacked=True)
    return panel.data_links([_traces("Traces", tag, value, label)])


def _quantiles(histogram: str, *percents: int) -> dict[str, str]:
    buckets = f"sum by (le) (rate({_of(histogram + '_bucket')}[$__rate_interval]))"
    return {f"p{percent}": f"histogram_quantile({percent / 100}, {buckets})" for percent in percents}


def _with_variables(view: Dashboard) -> Dashboard:
    own = 'whystop:generations:1m{job="$job"}'
    view.with_variable(variable("job", "Service", '{__name__=~"whystop:(generations:1m|processes)"}', "job"))
    for name, label in (("model", "gen_ai_request_model"), ("workload", "whystop_workload")):
        choice = variable(name, name.title(), own, label).multi(True).include_all(True).all_value(".*")
        view.with_variable(choice.current(VariableOption(text="All", value="$__all")))
    # Jaeger knows a service by its name, without the namespace that `job` may start with.
    service = variable("service", "Service name", own, "job").regex(r"/^(?:[^\/]*\/)?(.*)$/")
    jaeger = variable("jaeger", "Jaeger", 'whystop:link{to="jaeger"}', "url")
    for hidden in (service, jaeger):
        view.with_variable(hidden.hide(VariableHide.HIDE_VARIABLE))
    return view


def dashboard() -> Dashboard:
    cut = _generations('whystop_outcome="truncated"')
    incomplete = 'whystop_outcome!="complete"'
    sent = f"{_WORKLOAD}, whystop_token_limit, whystop_request_stops"
    seen = _of("whystop:settings:seen")
    stops = per_minute("whystop_stop_sequence", _generations('whystop_cause="stop_sequence"'))
    raw = _of("whystop_generations_total", incomplete)
    return (
        _with_variables(board("whystop-service", "whystop / Service", "How one service's generations end."))
        .link(_traces("Truncated traces", "whystop.outcome", "truncated"))
        .link(_traces("Suspect traces", "whystop.suspect", "true"))
        .with_panel(
            _counts("Causes", "Generations a minute.", "whystop_cause", _generations(), "whystop.cause")
        )
        .with_panel(
            graph(
                "Truncated share",
                "Over five minutes, beside what the alerts take to be usual.",
                {
                    _NAMED: _of("whystop:share", 'signal="truncated"', 'window="5m"'),
                    f"usually, {_NAMED}": _of("whystop:usual:share", 'signal="truncated"'),
                },
                SHARE,
            )
        )
        .with_row(Row("Limits and stops"))
        .with_panel(
            listing(
                "Limits and stops in use",
                "What was sent in the time range. One stays listed for up to ten minutes after its last use.",
                [
                    (
                        "First seen",
                        "dateTimeFromNow",
                        f"1000 * min by ({sent}) (min_over_time({seen}[$__range]))",
                    ),
                    (
                        "Last seen",
                        "dateTimeFromNow",
                        f"1000 * max by ({sent}) (max_over_time({seen}[$__range]))",
                    ),
                ],
            )
        )
        .with_panel(
            graph(
                "Which stops fire",
                "A minute. OpenAI's API never names the stop: there, look at tokens generated.",
                {"{{whystop_stop_sequence}}": stops},
                stacked=True,
            ).data_links([_traces("Traces", "whystop.cause", "stop_sequence")])
        )
        .with_panel(
            _counts(
                "Findings",
                "A minute.",
                "whystop_finding_name",
                _of("whystop:findings:1m"),
                "whystop.finding.@",
                "true",
            )
        )
        .with_panel(
            graph(
                "Tokens remaining",
                "Under the limit, when the reply ended. The low percentiles reach zero first.",
                _quantiles("whystop_token_remaining", 5, 25, 50),
            )
        )
        .with_panel(
            graph(
                "Tokens generated", "The length of replies.", _quantiles("whystop_token_generated", 5, 50, 95)
            )
        )
        .with_row(Row("Cancellations and traces"))
        .with_panel(
            _counts(
                "Cancellation sources",
                "Cancelled generations a minute.",
                "whystop_cancellation_source",
                _generations('whystop_outcome="cancelled"'),
                "whystop.cancellation.source",
            )
        )
        .with_panel(
            graph(
                "Example traces",
                "Endings a minute that were not complete. Each dot is a trace.",
                {"{{whystop_cause}}": f"60 * sum by (whystop_cause) (rate({raw}[$__rate_interval]))"},
                exemplars=True,
            )
        )
        .with_row(Row("By version"))
        .with_panel(
            graph(
                "Truncated share by version",
                "By service.version. One version above the rest points at a deploy.",
                {"{{service_version}}": share("service_version", cut, _generations())},
                SHARE,
            )
        )
        .with_panel(
            graph(
                "Outcomes by version",
                "Generations a minute.",
                {
                    "{{service_version}}: {{whystop_outcome}}": per_minute(
                        "service_version, whystop_outcome", _generations()
                    )
                },
                stacked=True,
            )
        )
    )
