"""The alerting rules: those that the catalogue declares, and those about the pipeline itself."""

from collections.abc import Iterator
from typing import Literal

from whystop.deploy.rules import counting, links, wording
from whystop.deploy.rules.catalogue import ALERTS, SHARED_ALERTS
from whystop.deploy.rules.changes import workload_labels
from whystop.deploy.rules.declarations import Alert, SharedAlert
from whystop.deploy.rules.promql import ORIGIN, Group, Rule, group, listed, one_of, record, threshold, tidy
from whystop.deploy.rules.tunables import default
from whystop.deploy.site import Site


def groups(site: Site) -> list[Group]:
    pages = [
        *(rule for alert in SHARED_ALERTS for rule in _shared(alert, site)),
        _edges_to_generation(site),
        *(_declared(alert, site) for alert in ALERTS if alert.sends == "page"),
    ]
    tickets = [*(_declared(alert, site) for alert in ALERTS if alert.sends == "ticket"), _stops_changed(site)]
    return [
        group("alerts", "15s", "Pages. They only read verdicts, so they can look often.", pages),
        group("alerts.tickets", "1m", "What can wait for the morning.", tickets),
        group("alerts.pipeline", "1m", "Blind spots, where the other alerts cannot see.", _pipeline(site)),
    ]


def _rule(
    name: str,
    sends: Literal["page", "ticket"],
    expr: str,
    annotations: dict[str, str],
    site: Site,
    after: str = "",
    keep: str = "",
) -> Rule:
    labels = {"severity": site.page_severity if sends == "page" and not site.shadow else site.ticket_severity}
    if sends == "page" and site.shadow:
        labels["shadow"] = "page"
    rule: Rule = {"alert": name, "expr": tidy(expr), "for": after, "keep_firing_for": keep, "labels": labels}
    rule["annotations"] = {**annotations, "runbook_url": links.runbook(name)}
    return {key: value for key, value in rule.items() if value}


def _declared(alert: Alert, site: Site) -> Rule:
    signals = one_of("signal", (signal.name for signal in alert.signals))
    service = listed("job", *site.labels)
    lines = [f"whystop:share:risen{{{signals}}}"]
    if alert.lasting:
        lines.append(f"or whystop:share:lasting{{{signals}}}")
    if alert.reach != "any":
        operator = "and" if alert.reach == "generating" else "unless"
        lines.append(f"{operator} ignoring (window) whystop:edge:generating")
    if alert.reach == "generating":
        lines.append("unless ignoring (window) whystop:edge:generating == 2")
    if alert.yields_to:
        shared, which = alert.yields_to
        lines.append(f"unless (whystop:share:risen{{{listed(signals, which) if which else signals}}}")
        lines.append(f"  and on ({service}) last_over_time({shared.verdict}[15m]))")
    series = "\n  ".join(lines)
    if kind := wording.kind_label(alert.signals[0]):
        series = f'label_replace(\n  {series},\n  "{kind}", "$1", "kind", "(.*)")'
    expr = f"max without (of, window, kind, {ORIGIN}) (\n  {series}\n)"
    return _rule(alert.name, alert.sends, expr, wording.of_alert(alert, site), site, alert.after, alert.keep)


def _edges_to_generation(site: Site) -> Rule:
    place = listed(*_fleet(site), "callee")
    risen = 'whystop:share:risen{of="rpcs", span_kind%s"SPAN_KIND_SERVER"}'
    generating = 'last_over_time(whystop:trials:15m{of="%s"}[1d])'
    # A peer is a service's name or its host, and `job` may start with a namespace.
    named = '"callee", "$1", "job", "(?:[^/]*/)?([^.]*).*"'
    served = f"{risen % '='} and on ({listed('job', *site.labels)}) {generating % 'generations'}"
    called = f'label_replace({risen % "!="}, "callee", "$1", "whystop_rpc_peer", "([^.:]*).*")'
    return record(
        "whystop:edge:generating",
        f"""
        max without (window, callee) (
          2 * group without () ({called}) and on ({place}) label_replace({served}, {named})
          or group without () (
            {served}
            or {called} and on ({place}) label_replace({generating % "generations"}, {named})
            or {risen % "!="} and on ({listed("job", *site.labels)}, whystop_rpc_peer)
              label_replace({generating % "server_calls"}, "whystop_rpc_peer", "$1", "server_address", "(.*)")
          )
        )
        """,
        "Risen edges that end at a service that generates, or at a model's server.\n"
        "The value is 2 for a caller's side of an edge whose other side has risen too, and pages for both.",
    )


def _shared(alert: SharedAlert, site: Site) -> Iterator[Rule]:
    fleet = listed(*_fleet(site), alert.shared)
    signal = f'signal="{alert.signal.name}"'
    risen = f"whystop:share:risen{{{signal}}}"
    leaning = f"whystop:share:leaning{{{signal}}}"

    def services(series: str) -> str:
        return f"count by ({fleet}) (group by ({fleet}, job) ({series}))"

    yield record(
        "whystop:share:leaning",
        f"""
        max without (window) (
          {risen}
          or ignoring (window) whystop:share:high{{{signal}, window=~"5m|20m"}}
            and whystop:share:z{{{signal}}} > {threshold("rise_z")} / 2
            and on ({fleet}) {risen}
        )
        """,
        "The busiest service shows a shared fault first, and would page alone. So half the evidence\n"
        "counts for the others, as long as they are at least half of those that could have the fault.",
        signal=alert.signal.name,
    )
    active = f'whystop:trials{{of="{alert.signal.among.name}", window="5m"}}'
    yield record(
        alert.verdict,
        f"""
        {leaning} and on ({fleet}) (
          {services(risen)} >= {default("fleet_services")}
          or {services(leaning)} >= {default("fleet_services")}
            >= {services(active)} / 2
          or {services(alert.verdict)}
        )
        """,
        "It reads its own last value, so as to stand until the last of its services has recovered.",
    )
    named = f'{alert.verdict}{{{alert.shared}!~"other|unknown"}}'
    expr = f"count by ({fleet}, signal) (group by ({fleet}, signal, job) ({named}))"
    words = wording.of_shared_alert(alert, _fleet(site), site)
    yield _rule(alert.name, "page", expr, words, site, keep=alert.keep)


def _stops_changed(site: Site) -> Rule:
    workload = listed(*workload_labels(site))
    # A workload that makes up its stops for each call always has new ones.
    expr = f"""
        count by ({workload}) (whystop:setting:new{{setting="stops"}})
        unless count by ({workload}) (last_over_time(whystop:setting:seen:15m{{setting="stops"}}[1d])) > 10
        """
    return _rule("WhystopStopSequenceShift", "ticket", expr, wording.of_new_stops(site), site, after="10m")


def _pipeline(site: Site) -> Iterator[Rule]:
    service = wording.recent_dashboard("whystop-service", ("job", *site.labels))
    fleet = wording.recent_dashboard("whystop-fleet", site.labels)
    says = {
        "summary": "{{ $labels.job }}: telemetry has stopped",
        "description": "Service {{ $labels.job }} had been reporting steadily, and has sent nothing for "
        "20 minutes. No alert can see it.",
        "dashboard_url": service,
    }
    yield _rule("WhystopTelemetryStopped", "ticket", counting.telemetry_stopped(), says, site, after="20m")

    says = {
        "summary": "{{ $labels.job }}: whystop is failing in its own code",
        "description": "Service {{ $labels.job }}: {{ $value }} faults at stage {{ $labels.whystop_stage }} "
        "in 30 minutes. The application is unharmed, but endings may be missing or unknown.",
        "dashboard_url": service,
    }
    faults = f"sum_over_time(whystop:internal_errors:1m[30m]) >= {threshold('internal_errors')}"
    yield _rule("WhystopInternalErrors", "ticket", faults, says, site, after="5m", keep="1h")

    says = {
        "summary": "The Collector{{ with $labels.instance }} at {{ . }}{{ end }} is down",
        "description": "Prometheus has not heard from it for 15 minutes. "
        "No alert can see the services that send to it.",
        "dashboard_url": fleet,
        "traces_url": links.search_page(site),
    }
    yield _rule("WhystopCollectorDown", "page", counting.collector_down(), says, site, after="15m")

    says = {
        "summary": "The Collector at {{ $labels.instance }} cannot deliver",
        "description": 'Its queue is {{ $value | humanizePercentage | reReplaceAll "[.][0-9]*" "" }} full. '
        "Once it is full, new spans or logs are refused.",
        "dashboard_url": fleet,
    }
    queue = 'otelcol_exporter_queue_%s{job="whystop-collector"}'
    full = f"max by ({listed('job', *site.labels)}, instance) ({queue % 'size'} / {queue % 'capacity'}) > 0.5"
    yield _rule("WhystopCollectorBacklog", "ticket", full, says, site, after="10m")


def _fleet(site: Site) -> tuple[str, ...]:
    return tuple(label for label in site.labels if label not in ("namespace", "team"))
