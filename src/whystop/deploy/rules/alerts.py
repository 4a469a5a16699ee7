"""The alerts on endings. Each one's value is the time at which it began, which its links use."""

from collections.abc import Iterator
from typing import Literal

from whystop.deploy.rules import shifts, wording
from whystop.deploy.rules.labels import MODEL, SERVER, WORKLOAD
from whystop.deploy.rules.promql import Group, Rule, group, one_of, service, tidy, tunable
from whystop.deploy.rules.signals import ANY_KIND, KINDS, WAITS
from whystop.deploy.site import Site

_PAGES = {
    "TruncationSpike": ["truncated"],
    "StopSequenceAnomaly": ["stop_anomaly"],
    "RepetitionLoops": ["repetition"],
    "OutputUnusable": ["unusable"],
    "CallsRejected": ["rejected"],
    "CallsFailing": ["failed"],
    "StreamsCut": ["stream_cut"],
    "CancellationSpike": ["timed_out", "cancelled"],
    "BadEndingsRising": ["harmed"],
}
_RISES = {
    "CancellationSpike": ("the application closes more streams", 'signal="closed"'),
    "UnknownCauses": ("more generations end for an unknown reason", 'signal="unknown"'),
    "RpcCancellationSpike": ("RPCs are being cancelled", 'signal="rpc_cancelled"'),
    "BadEndingsRising": ("more calls end badly ({{ $labels.signal }})", ANY_KIND),
}
_LASTING = {
    "TruncationChronic": ("replies have been truncated for hours", ["truncated"]),
    "StopSequenceChronic": ("stops have been misfiring for hours", ["stop_anomaly"]),
    "BadEndingsChronic": (
        "calls have ended badly for hours ({{ $labels.signal }})",
        [kind for kind in KINDS if kind not in ("truncated", "stop_anomaly")],
    ),
    "HeadroomLow": ("replies are closing in on the token limit", ["low_headroom"]),
}
_WINDOW_START = "(time() - 5400)"
# A fault that several services share must outlast the pages that it hides.
_SHARED_GRACE = "20m"


def groups(site: Site) -> list[Group]:
    return [
        group("alerts", "15s", "Pages. They only read incidents, so they can look often.", _pages(site)),
        group("alerts.tickets", "5m", "What can wait for the morning.", _tickets(site)),
    ]


def alert(
    name: str,
    sends: Literal["page", "ticket"],
    expr: str,
    says: dict[str, str],
    site: Site,
    after: str = "",
    keep: str = "",
) -> Rule:
    rule: Rule = {
        "alert": f"Whystop{name}",
        "expr": tidy(expr),
        "for": after,
        "keep_firing_for": keep,
        "labels": wording.severity(site) if sends == "page" else {"severity": site.ticket_severity},
        "annotations": {**says, "runbook_url": f"{site.runbooks_url}/Whystop{name}.md"},
    }
    return {key: value for key, value in rule.items() if value}


def _pages(site: Site) -> Iterator[Rule]:
    def page(name: str, says: dict[str, str], *signals: str) -> Rule:
        wait = (WAITS | shifts.WAITS)[signals[0]]
        expr = f"whystop:page:since{{{one_of('signal', signals)}}}"
        return alert(name, "page", expr, says, site, f"{wait}m" if wait else "")

    # Each owner has an alert of its own, so that routes by team reach all. Alertmanager groups them as one.
    model, server = (", ".join((*site.labels, label)) for label in (MODEL, SERVER))
    expr = f'min by ({model}, signal) (whystop:shared{{signal="truncated"}})'
    yield alert("FleetTruncation", "page", expr, wording.of_shared(site), site, keep=_SHARED_GRACE)
    expr = f"""
        min by ({server}) (whystop:shared{{{SERVER}!=""}})
        or min by ({model}) (whystop:shared{{{SERVER}="", signal!="truncated"}})
        """
    yield alert("ProviderFailing", "page", expr, wording.of_shared(site), site, keep=_SHARED_GRACE)

    for name, signals in _PAGES.items():
        yield page(name, wording.of_page(site), *signals)

    says = wording.of_page(site)
    yield page("StopSequenceShift", says | wording.of_level("stops", site), "stopped", "not_stopped")
    yield page("OutputCollapse", says | wording.of_level("tokens", site), "short")


def _tickets(site: Site) -> Iterator[Rule]:
    def ticket(name: str, series: str, says: dict[str, str], after: str) -> Rule:
        expr = f"{_WINDOW_START} * group without (per, window, of) ({series})"
        return alert(name, "ticket", expr, says, site, after, keep="1h")

    for name, (words, matcher) in _RISES.items():
        says = wording.of_ticket(words, site, "fleet" if name == "RpcCancellationSpike" else "service")
        yield ticket(name, f"whystop:rising{{{matcher}}}", says, "15m")

    for name, (words, signals) in _LASTING.items():
        share, after = ("headroom_share", "15m") if name == "HeadroomLow" else ("chronic_share", "3h")
        its = f'{one_of("signal", signals)}, per="origin"'
        high = f'whystop:bad:share{{{its}, window="90m"}} >= {tunable(share)}'
        enough = f"sum_over_time(whystop:bad:1m{{{its}}}[6h]) >= 10"
        yield ticket(
            name, f"\n  {high}\n  and ignoring (window) {enough}\n", wording.of_ticket(words, site), after
        )

    shorter = f"\n  {shifts.SHORTER}\n  unless on ({service(site, WORKLOAD)}) whystop:incident:since\n"
    says = wording.of_ticket("replies are far shorter than usual", site) | wording.of_level("tokens", site)
    yield ticket("OutputCollapse", shorter, says, "30m")

    week = 'last_over_time(whystop:setting:seen{setting="stops"}[8d] offset 1h)'
    new = 'last_over_time(whystop:setting:new{setting="stops"}[50m])'
    # A workload that makes up its stops for each call always has new ones.
    expr = f"""
        max without (setting, value) ({new} unless {week})
        and count without (setting, value) ({week}) <= 10
        """
    yield alert("StopSequenceShift", "ticket", expr, wording.of_new_stops(site), site, "10m", keep="1h")
