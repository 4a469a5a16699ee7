"""One service: how its generations end, and what it sends."""

import json
import re
from urllib.parse import quote

from whystop.deploy.dashboards import board
from whystop.deploy.dashboards.board import GENERATIONS, select
from whystop.deploy.dashboards.panels import (
    SHARE,
    Column,
    Json,
    Panel,
    graph,
    listing,
    per_minute,
    row,
    share,
)
from whystop.deploy.rules import counting
from whystop.deploy.rules.labels import RELAYED, REPORTER, SERVER
from whystop.deploy.rules.links import VARIABLES
from whystop.deploy.rules.signals import ENDED_BADLY
from whystop.deploy.site import Site

_JOB = 'job="${job}"'
_FILTERS = {name: label for name, label in VARIABLES["service"].items() if name != "job"}
_NAMED = "{{whystop_workload}} {{whystop_origin}} on {{gen_ai_request_model}}"
# `$__rate_interval` is 75 s with Grafana's defaults, which often holds only one sample of a minute's scrapes.
_RATE_WINDOW = "5m"
_VARIABLE = re.compile(r"(\$\{[^}]*\})")


def dashboard(site: Site) -> Json:
    chosen = (_JOB, *board.chosen(site.labels))
    own = select(GENERATIONS, _JOB)
    return board.board(
        "whystop-service",
        "whystop / Service",
        "How one service's generations end.",
        site,
        variables=[
            board.one_of("job", "Service", '{__name__=~"whystop:(generations:1m|processes|rpcs:1m)"}', "job"),
            *(board.any_of(label, own, label) for label in site.labels),
            *(board.any_of(name, select(GENERATIONS, *chosen), label) for name, label in _FILTERS.items()),
            # The traces are the gateway's where one counts, and lack the namespace that `job` may start with.
            board.hidden(board.one_of("service", "Service name", own, REPORTER), r"/^(?:[^\/]*\/)?(.*)$/"),
        ],
        annotations=[board.deploys(site.labels, *chosen), board.alerts(site.labels, *chosen)],
        links=[
            board.link("Truncated traces", _traces_url(site, "whystop.outcome", "truncated")),
            board.link("Suspect traces", _traces_url(site, "whystop.suspect", "true")),
        ],
        panels=[
            *_causes(site),
            *_paging(site),
            *_limits_and_stops(site),
            *_cancellations(site),
            *_versions_and_servers(site),
        ],
    )


def _of(site: Site, metric: str, *matchers: str) -> str:
    filters = (f'{label}=~"${{{name}}}"' for name, label in _FILTERS.items())
    return select(metric, _JOB, *board.chosen(site.labels), *filters, *matchers)


def _raw_rate(site: Site, metric: str, *matchers: str) -> str:
    """Give the rate of a series as it was sent, where a gateway names its caller in another label."""
    own = f"rate({_of(site, metric, *matchers)}[{_RATE_WINDOW}])"
    relayed = own.replace(_JOB, RELAYED + _JOB.removeprefix("job"))
    return f"({own} or on () {relayed})"


def _traces_url(site: Site, tag: str, value: str) -> str:
    """Link to the traces in the dashboard's time range. `tag` and `value` may hold Grafana's variables."""
    if site.traces == "jaeger":
        tags = _escaped(json.dumps({tag: value}, separators=(",", ":")))
        times = "start=${__from}000&end=${__to}000&lookback=custom"
        return f"{site.jaeger_url}/search?service=${{service:percentencode}}&tags={tags}&{times}"
    wanted = value if value == "true" else f'"{value}"'
    query = {
        "refId": "A",
        "datasource": {"type": "tempo", "uid": site.tempo_datasource},
        "queryType": "traceql",
        "query": f'{{resource.service.name = "${{service:percentencode}}" && span.{tag} = {wanted}}}',
    }
    pane = {
        "datasource": site.tempo_datasource,
        "queries": [query],
        "range": {"from": "${__from}", "to": "${__to}"},
    }
    # Grafana decodes a panel's link before it follows it, so an ampersand has to be hidden inside the JSON.
    panes = json.dumps({"a": pane}, separators=(",", ":")).replace("&", r"\u0026")
    return f"/explore?schemaVersion=1&panes={_escaped(panes)}"


def _escaped(text: str) -> str:
    return "".join(
        part if _VARIABLE.fullmatch(part) else quote(part, safe="") for part in _VARIABLE.split(text)
    )


def _counts(
    site: Site, title: str, description: str, label: str, counts: str, tag: str, value: str = "@"
) -> Panel:
    """Make a graph of counts."""
    # A click searches for traces. `@` in the tag or the value stands for the clicked series' `label`.
    clicked = f"${{__field.labels.{label}:percentencode}}"
    url = _traces_url(site, tag.replace("@", clicked), value.replace("@", clicked))
    queries = {f"{{{{{label}}}}}": per_minute(label, counts)}
    return graph(
        title,
        description,
        queries,
        stacked=True,
        links=[{"title": "Traces", "url": url, "targetBlank": True}],
    )


def _causes(site: Site) -> list[Panel]:
    return [
        _counts(
            site, "Causes", "Generations a minute.", "whystop_cause", _of(site, GENERATIONS), "whystop.cause"
        ),
        graph(
            "Truncated share",
            "By origin, beside what is usual and the threshold for a page.",
            {
                _NAMED: share(
                    ", ".join(_FILTERS.values()),
                    _of(site, GENERATIONS, 'whystop_outcome="truncated"'),
                    _of(site, GENERATIONS),
                    "8m",
                ),
                f"usually, {_NAMED}": _of(site, "whystop:usual:share", 'signal="truncated"', 'per="origin"'),
                f"threshold, {_NAMED}": _of(site, "whystop:threshold", 'signal="truncated"', 'per="origin"'),
            },
            SHARE,
            dashed="threshold",
        ),
        _counts(
            site,
            "Findings",
            "A minute.",
            "whystop_finding_name",
            _of(site, "whystop:findings:1m"),
            "whystop.finding.@",
            "true",
        ),
        _counts(
            site,
            "Tokens wasted",
            "Output tokens a minute that were paid for and thrown away.",
            "whystop_cause",
            _of(site, "whystop:tokens_wasted:1m"),
            "whystop.cause",
        ),
    ]


def _paging(site: Site) -> list[Panel]:
    def judged(metric: str) -> str:
        # What is judged for a version has no origin.
        return _of(site, metric).replace("${origin}", "${origin}|")

    named = f"{{{{signal}}}}, {_NAMED} {{{{service_version}}}}"
    thresholds = f"{judged('whystop:threshold')} and ignoring (window) {judged('whystop:bad:share')}"
    return [
        row("Why it paged, or did not"),
        graph(
            "Shares and thresholds",
            "Each kind of bad ending that is over 2.5%, in each window. A page needs one at its threshold.",
            {f"{named}, {{{{window}}}}": judged("whystop:bad:share"), f"threshold, {named}": thresholds},
            SHARE,
            dashed="threshold",
        ),
        graph(
            "Counts and the least count",
            "In each window whose share is at the threshold. A page also needs one at the least count.",
            {
                f"{named}, {{{{window}}}}": judged("whystop:bad:count"),
                "least count": f"min({judged('whystop:least_count')})",
            },
            dashed="least count",
        ),
    ]


def _limits_and_stops(site: Site) -> list[Panel]:
    def quantiles(histogram: str, *percents: int) -> dict[str, str]:
        buckets = f"sum by (le) {_raw_rate(site, histogram + '_bucket')}"
        return {f"p{percent}": f"histogram_quantile({percent / 100}, {buckets})" for percent in percents}

    sent = ", ".join((*site.labels, *_FILTERS.values(), "whystop_token_limit", "whystop_request_stops"))
    seen = _of(site, "whystop:settings:seen")
    return [
        row("Limits and stops"),
        listing(
            "Limits and stops in use",
            "What was sent in the time range. One stays listed for up to ten minutes after its last use.",
            [
                Column(
                    name, "dateTimeFromNow", f"1000 * {end} by ({sent}) ({end}_over_time({seen}[$__range]))"
                )
                for name, end in (("First seen", "min"), ("Last seen", "max"))
            ],
            width=12,
        ),
        _counts(
            site,
            "Which stops fire",
            "A minute. OpenAI's API never names the stop: there, look at tokens generated.",
            "whystop_stop_sequence",
            _of(site, GENERATIONS, 'whystop_cause="stop_sequence"'),
            "whystop.cause",
            "stop_sequence",
        ),
        graph(
            "Tokens remaining",
            "Under the limit, when the reply ended. The low percentiles reach zero first.",
            quantiles("whystop_token_remaining", 5, 25, 50),
        ),
        graph("Tokens generated", "The length of replies.", quantiles("whystop_token_generated", 5, 50, 95)),
    ]


def _cancellations(site: Site) -> list[Panel]:
    # Only a raw series has exemplars.
    names = counting.GENERATIONS.selectors()
    rates = " or ".join(_raw_rate(site, name, 'whystop_outcome!="complete"') for name in names)
    rates = f"max by ({counting.GENERATIONS.identity(site)}) ({rates})"
    return [
        row("Cancellations and traces"),
        _counts(
            site,
            "Cancellation sources",
            "Cancelled generations a minute.",
            "whystop_cancellation_source",
            _of(site, GENERATIONS, 'whystop_outcome="cancelled"'),
            "whystop.cancellation.source",
        ),
        graph(
            "Example traces",
            "Endings a minute that were not complete. Each dot is a trace.",
            {"{{whystop_cause}}": f"60 * sum by (whystop_cause) ({rates})"},
            exemplars=True,
        ),
    ]


def _versions_and_servers(site: Site) -> list[Panel]:
    every, bad = _of(site, GENERATIONS), _of(site, GENERATIONS, ENDED_BADLY)
    panels = [row("By version and server")]
    for name, label in (("version", "service_version"), ("server", SERVER)):
        shown, by = f"{{{{{label}}}}}", f"{label}, whystop_outcome, error_type"
        panels += [
            graph(
                f"Bad endings by {name}",
                f"The share that was cut, rejected, failed or timed out. Is one {name} above the rest?",
                {shown: share(label, bad, every)},
                SHARE,
            ),
            graph(
                f"Outcomes by {name}",
                "Generations a minute.",
                {shown + ": {{whystop_outcome}} {{error_type}}": per_minute(by, every)},
                stacked=True,
            ),
        ]
    return panels
