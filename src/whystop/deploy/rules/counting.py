"""From raw counters to what each gained in the last minute. Every other rule reads these series.

`increase()` would miss what a series had counted before its first sample, which for a short-lived worker is
everything. So each counter takes two rules. The first notes its total. The second subtracts the total that
was noted last. These differences add up to the counter itself, so a sample that lands late or an evaluation
that is missed moves counts to the next minute, and loses none.

A call is counted from one view of it: whystop's in the calling service, else its gateway's, else its span.
"""

from dataclasses import dataclass

from whystop.deploy.rules.labels import (
    CAUSE,
    EDGE,
    FINDING,
    MODEL,
    ORIGIN,
    RELAYED,
    REPORTER,
    SERVER,
    SOURCE,
    VERSION,
    WORKLOAD,
)
from whystop.deploy.rules.promql import Group, Rule, group, record, service
from whystop.deploy.site import Site

STREAM = "whystop_stream"
"""The label of the Collector's own sums over many processes. A sum that starts again has a new value."""

COLLECTOR_UPTIME = 'otelcol_process_uptime_seconds_total{job="whystop-collector"}'

_WHO = (MODEL, WORKLOAD, ORIGIN)
_ENDING = (VERSION, SERVER, "whystop_outcome", CAUSE, SOURCE, "whystop_stop_sequence", "error_type")
_PROVIDER = "gen_ai_provider_name"
# How late a pushed sample may land, and how long a process may go unseen, in minutes.
_LATE = 3
_UNSEEN = 15
_STEADY = "max_over_time(count_over_time(whystop:processes[2h])[6h:10m]) >= 110"
_WHY = (
    "What each counter gained in the last minute: its total as noted now, less the one noted last. "
    "docs/collector.md explains the method. Keep the order, and the interval."
)


@dataclass(frozen=True)
class Counter:
    name: str
    selector: str
    kept: tuple[str, ...]
    summed: tuple[str, ...] = ()
    """With `kept`, every label that the sender gives it. Two series that differ in no other are copies."""

    def selectors(self) -> tuple[str, ...]:
        """Select the counter with and without `_total`, which Mimir does not add over OTLP."""
        return tuple(dict.fromkeys((self.selector, self.selector.removesuffix("_total"))))

    def identity(self, site: Site) -> str:
        return ", ".join(("job", *site.labels, "instance", STREAM, *self.kept, *self.summed))


GENERATIONS = Counter(
    "generations",
    "whystop_generations_total",
    (*_WHO, *_ENDING),
    (_PROVIDER, RELAYED, "whystop_finish_reason", "gen_ai_request_stream"),
)
OF_SERVICES = (
    GENERATIONS,
    Counter("findings", "whystop_findings_total", (*_WHO, VERSION, FINDING, CAUSE), (_PROVIDER, RELAYED)),
    Counter("tokens", "whystop_token_generated_sum", _WHO, (_PROVIDER, RELAYED)),
    Counter("tokens_wasted", "whystop_token_wasted_total", (*_WHO, CAUSE), (_PROVIDER, RELAYED)),
    Counter("internal_errors", "whystop_internal_errors_total", ("whystop_stage",)),
)
_DERIVED = Counter(
    "derived_generations", "whystop_derived_generations_total", (*_WHO, *_ENDING), (_PROVIDER, RELAYED)
)
_OF_RPCS = (
    Counter("rpcs", "whystop_rpc_calls_total", EDGE, (VERSION,)),
    Counter("rpc_cancellations", "whystop_rpc_cancellations_total", (*EDGE, SOURCE), (VERSION,)),
)


def groups(site: Site) -> list[Group]:
    """Give the rule groups that count."""
    # A counter's two rules must stay in one group, in their order, at an interval of one minute.
    noted = "whystop:generations:noted"
    # A sidecar may have the name of its caller, and must not be taken for it.
    own = f'{noted}{{{RELAYED}=""}} unless on (job, instance) {noted}{{{RELAYED}!=""}}'
    of_services = [
        *_processes(site),
        *(_total(counter, site) for counter in OF_SERVICES),
        record(
            "whystop:observed",
            f"group by ({_caller(site)}) ({_as_caller(own)})",
            "Services that count their own calls, by the name that a gateway knows.",
        ),
        *(record(f"whystop:{counter.name}:1m", _gain(counter, site)) for counter in OF_SERVICES),
        *_presence(site),
    ]
    relayed = f"{_as_caller(f'whystop:{_DERIVED.name}:noted')} and on ({_caller(site)}) {noted}"
    unseen = f"unless on ({service(site)}) (last_over_time(whystop_active[15m]) or {relayed})"
    of_spans = [
        *(_total(counter, site) for counter in (_DERIVED, *_OF_RPCS)),
        record("whystop:generations:1m", _gain(_DERIVED, site) + unseen, derived="true"),
        *(record(f"whystop:{counter.name}:1m", _gain(counter, site)) for counter in _OF_RPCS),
    ]
    return [
        group("counting", "1m", _WHY, of_services),
        group("counting.spans", "1m", "The same, for what the Collector counts from spans.", of_spans),
    ]


def under_caller(series: str, site: Site) -> str:
    """Gives what a gateway reports for a caller that caller's name, or drops it if the caller reports too."""
    once = f"({series}) unless on ({_caller(site)}) last_over_time(whystop:observed[1h])"
    reported = f'label_replace({once}, "{REPORTER}", "$1", "job", "(.*)")'
    return f'label_replace({reported}, "job", "$1", "{RELAYED}", "(.+)")'


def _caller(site: Site) -> str:
    """Give the labels that identify a gateway's caller."""
    # A gateway shares its callers' environment, but need not share their cluster, namespace or team.
    return f"{RELAYED}, environment" if "environment" in site.labels else RELAYED


def _as_caller(series: str) -> str:
    return f'label_replace({series}, "{RELAYED}", "$1", "job", "(?:[^/]*/)?(.*)")'


def telemetry_stopped() -> str:
    """Services that had been running without a break, and are silent.

    Batch jobs come and go. A service that was also away at this time yesterday scales to zero.
    """
    known = "last_over_time(whystop:processes[7d] offset 1d)"
    away = f"{known} unless count_over_time(whystop:processes[2h] offset 23h) >= 110"
    return f"{_STEADY}\nunless whystop:processes\nunless ({away})"


def collector_down() -> str:
    """Give the condition of `WhystopCollectorDown`."""
    # A scrape fails, or every Collector has gone, or none reports on itself and all services are silent.
    return (
        'up{job="whystop"} == 0\n'
        "or (max_over_time(whystop:collectors[1d]) unless whystop:collectors)\n"
        f"or count({_STEADY}) > 1\n"
        "  unless on () (whystop:processes or max_over_time(whystop:collectors[1d]))\n"
    )


def _total(counter: Counter, site: Site) -> Rule:
    # Each Collector that a process has reached shows a copy, under its own `pod`. The highest is newest.
    latest = " or ".join(f"last_over_time({name}[{_LATE}m])" for name in counter.selectors())
    return record(f"whystop:{counter.name}:noted", f"max by ({counter.identity(site)}) (\n  {latest}\n)")


def _gain(counter: Counter, site: Site) -> str:
    """Give the expression for a counter's gain in one minute."""
    # A lower total is a reset only if a raw series fell too. Otherwise one Collector's copy has vanished.
    now = f"whystop:{counter.name}:noted"
    resets = " or ".join(f"resets({name}[{_UNSEEN}m])" for name in counter.selectors())
    gains = (
        f"\n  (\n"
        f"    {now} - (\n"
        f"      last_over_time({now}[{_UNSEEN - _LATE}m] offset 1s)\n"
        f'      or last_over_time({now}{{{STREAM}!=""}}[1d] offset 1s)\n'
        f"    )\n"
        f"    or {now} unless on ({service(site)}, instance) whystop:process:returned\n"
        f"  ) >= 0\n"
        f"  or {now} and on ({counter.identity(site)})\n"
        f"    ({resets}) > 0\n"
    )
    named = under_caller(gains, site) if RELAYED in counter.summed else gains
    return f"sum without ({', '.join(('instance', STREAM, *counter.summed))}) ({named})\n"


def _processes(site: Site) -> list[Rule]:
    """Give the rules that tell new processes from those that return."""
    # A new series counts in full, unless its process is old and was only out of sight, or relabelled.
    process = service(site, "instance", VERSION)
    return [
        record("whystop:process:noted", f"group by ({process}) (last_over_time(whystop_active[{_LATE}m]))"),
        record(
            "whystop:process:returned",
            f"""
            whystop:process:noted
            unless last_over_time(whystop:process:noted[{_UNSEEN - _LATE}m] offset 1s)
            and on (job, instance) last_over_time(whystop_active[1d] offset 5m)
            """,
        ),
    ]


def _presence(site: Site) -> list[Rule]:
    sent = service(site, *_WHO, "whystop_token_limit", "whystop_request_stops")
    processes = f"group by ({service(site)}, instance) (whystop_active)"
    # A Collector that pushes has no `up`, and sends its own metrics along.
    collectors = (
        f'up{{job="whystop"}} or {COLLECTOR_UPTIME} or {COLLECTOR_UPTIME.replace("_seconds_total", "")}'
    )
    settings = under_caller("whystop_request_settings", site)
    return [
        record("whystop:settings:seen", f"time() * group by ({sent}) ({settings})"),
        record("whystop:processes", f"count without (instance) ({processes})"),
        record("whystop:collectors", f"group by ({', '.join(site.labels)}) ({collectors})"),
    ]
