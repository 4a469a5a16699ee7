"""The alerts on blind spots, where the other alerts cannot see."""

from collections.abc import Iterator

from whystop.deploy.rules import counting, links
from whystop.deploy.rules.alerts import alert
from whystop.deploy.rules.labels import RELAYED
from whystop.deploy.rules.promql import Group, Rule, group, service, tunable
from whystop.deploy.site import Site


def rule_group(site: Site) -> Group:
    return group("alerts.pipeline", "1m", "Blind spots, where the other alerts cannot see.", _rules(site))


def _rules(site: Site) -> Iterator[Rule]:
    def saying(summary: str, description: str, dashboard: str = "fleet") -> dict[str, str]:
        job = "&var-job={{ urlquery $labels.job }}" if dashboard == "service" else ""
        return {
            "summary": summary,
            "description": description,
            "dashboard_url": links.dashboard(site, dashboard) + job,
        }

    says = saying(
        "{{ $labels.job }}: telemetry has stopped",
        "It had been reporting steadily, and has sent nothing for 20 minutes. No alert can see it.",
        "service",
    )
    yield alert("TelemetryStopped", "ticket", counting.telemetry_stopped(), says, site, after="20m")

    says = saying(
        "{{ $labels.job }}: whystop is failing in its own code",
        "{{ $value }} faults at stage {{ $labels.whystop_stage }} in 30 minutes. "
        "The application is unharmed, but endings may be missing or unknown.",
        "service",
    )
    faults = f"sum_over_time(whystop:internal_errors:1m[30m]) >= {tunable('internal_errors')}"
    yield alert("InternalErrors", "ticket", faults, says, site, after="5m", keep="1h")

    says = saying(
        "whystop's rules are not working",
        "{{ with $labels.rule_group }}A rule of {{ . }} fails to evaluate."
        "{{ else }}Services that generate but have no threshold: {{ $value }}.{{ end }} Pages may be missed.",
    )
    growing = " or ".join(
        f'changes({name}{{{RELAYED}=""}}[10m]) > 0' for name in counting.GENERATIONS.selectors()
    )
    failures = 'prometheus_rule_evaluation_failures_total{rule_group=~".*;whystop[.].*"}'
    broken = f"""
        max by (rule_group) (increase({failures}[20m])) > 0
        or count(group by (job) ({growing}) unless on (job) last_over_time(whystop:threshold[15m]) > 0)
        """
    yield alert("RulesFailing", "page", broken, says, site, after="25m")

    says = saying(
        "The Collector{{ with $labels.instance }} at {{ . }}{{ end }} is down",
        "Prometheus has not heard from it for 15 minutes. No alert can see the services that send to it.",
    )
    yield alert("CollectorDown", "page", counting.collector_down(), says, site, after="15m")

    says = saying(
        "The Collector at {{ $labels.instance }} cannot deliver",
        'Its queue is {{ $value | printf "%.2f" | humanizePercentage }} full. '
        "Once it is full, new spans or logs are refused.",
    )
    queue = 'otelcol_exporter_queue_%s{job="whystop-collector"}'
    full = f"max by ({service(site)}, instance) ({queue % 'size'} / {queue % 'capacity'}) > 0.5"
    yield alert("CollectorBacklog", "ticket", full, says, site, after="10m")
