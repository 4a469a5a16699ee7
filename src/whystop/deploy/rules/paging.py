"""From incidents to pages: one fault opens many incidents, and only the widest or the first of them pages.

The others are marked with what they follow, and still become alerts, which Alertmanager inhibits. To drop
them here would lose a page wherever the one that they follow has been made a ticket.
"""

from collections.abc import Iterator

from whystop.deploy.rules.detection import GRACE, TWO_FULL_MINUTES
from whystop.deploy.rules.labels import FOLLOWS, MODEL, ORIGIN, SERVER, VERSION, WORKLOAD
from whystop.deploy.rules.promql import Rule, either, labelled, one_of, record, service
from whystop.deploy.rules.shifts import WAITS
from whystop.deploy.rules.signals import UNANSWERED
from whystop.deploy.rules.tunables import default
from whystop.deploy.site import Site

_SHIFTS = one_of("signal", WAITS)
_SAME_ONSET_SECONDS = 30 * 60
# A quiet service takes longer to show its recovery. One that fails on for this long has a fault of its own.
_STRAGGLING_SECONDS = 3 * 3600


def rules(site: Site) -> Iterator[Rule]:
    yield _affected(site)
    yield _shared(site)
    yield _pages(site)


def _affected(site: Site) -> Rule:
    """The busiest service shows a shared fault first. To wait for the others would page it apart."""
    workload = service(site, MODEL, WORKLOAD)
    faults = f'whystop:generations:1m{{whystop_outcome=~"failed|cancelled", {SERVER}!~"|other"}}'
    nearly = f'0 * (whystop:bad:count{{window="8m"}} >= {TWO_FULL_MINUTES})'
    kinds, shifts = (f'whystop:incident:since{{per{matches}"feature"}}' for matches in ("!=", "="))
    affected = f"max without (per, window, {ORIGIN}, {VERSION}) ({kinds} or {nearly})"
    # A shift has no model of its own. It takes the one that its route called most as it began, and keeps it.
    any_kind = f"last_over_time({kinds}[{GRACE}])"
    busiest = f'topk without ({MODEL}) (1, sum_over_time(whystop:calls:1m{{per="origin"}}[8m]))'
    return record(
        "whystop:affected",
        f"""
        topk without ({SERVER}) (1, sum by ({workload}, {SERVER}) (sum_over_time({faults}[30m]))) ^ 0
          * ignoring ({SERVER}, signal) group_right ({SERVER}) {affected}
          and on (signal) whystop:watched{{{one_of("signal", UNANSWERED)}}}
        or ignoring ({SERVER}) {affected}
        or last_over_time(whystop:affected{{{_SHIFTS}}}[{GRACE}]) and ignoring (per, {MODEL}) {shifts}
        or ignoring ({MODEL}) {busiest} ^ 0
          * ignoring (per, {MODEL}, signal) group_right ({MODEL}) (
            max without (per) ({shifts}) unless on ({service(site, WORKLOAD)}) {any_kind})
        """,
        "Workloads with an incident, or at 0, two full minutes toward one. Unanswered calls have a server.",
    )


def _shared(site: Site) -> Rule:
    def several(rows: str, *labels: str) -> str:
        same = ", ".join((*site.fleet_labels, *labels))
        services = f"count without (job) (group by ({same}, job) ({rows}))"
        enough = f"{services} >= scalar({default('fleet_services')})"
        return f"{rows} and on ({same}) {enough} and on ({same}) {rows} > 0"

    at_server = f'whystop:affected{{{SERVER}!=""}}'
    in_domain = f'label_replace({at_server}, "{SERVER}", "*$1", "{SERVER}", "[^.]+([.].+[.][a-z]+)")'
    on_model = f'whystop:affected{{{MODEL}!~"|other|unknown"}}'
    return record(
        "whystop:shared",
        f"""
        time() + 0 * (
          {several(at_server, SERVER)}
          or ignoring ({SERVER}) {several(in_domain, SERVER)}
          or ignoring ({SERVER}) max without ({SERVER}) ({several(on_model, MODEL, "signal")})
        )
        or ignoring ({SERVER}) last_over_time(whystop:shared[{GRACE}]) > time() - {_STRAGGLING_SECONDS}
          and ignoring ({SERVER}) whystop:affected
        """,
        "Who shares a fault at a server, else in a domain, else on a model. Each stays until it recovers.",
    )


def _pages(site: Site) -> Rule:
    def now(matcher: str = "") -> str:
        return f"min without (per, {VERSION}) (whystop:incident:since{matcher})"

    def lately(matcher: str = "") -> str:
        return f"last_over_time(whystop:incident:since{matcher}[{GRACE}])"

    def later(its: str = "", first: str = "", *others: str) -> str:
        """The seconds by which each incident came after the first that has the same labels but `others`."""
        apart = ", ".join((MODEL, "signal", *others))
        earliest = f"min without ({apart}, per, {VERSION}) ({lately(first)})"
        return f"{now(its)} - ignoring ({apart}) group_left () {earliest}"

    routes, whole = f'{{{ORIGIN}!=""}}', '{per="version"}'
    # A shift says less than any kind, and a kind is part of the sum of harm, however late either begins.
    any_time = later('{per="feature"}'), later("", '{signal="harmed"}')
    after = either((f"{one} > 0" for one in (f"{later()} < {_SAME_ONSET_SECONDS}", *any_time)), 2)
    shared_shifts = f"whystop:shared{{{_SHIFTS}}}"
    followers = {
        "shared": f"ignoring ({ORIGIN}, {SERVER}) whystop:shared\n"
        f"  or {now()} and ignoring ({MODEL}) {shared_shifts}",
        "workload": f"abs({later(routes, whole, ORIGIN)}) < {_SAME_ONSET_SECONDS}",
        "route": f"(\n  {after}\n)",
    }
    ending = f'last_over_time(whystop:page:since{{{FOLLOWS}=~"|shared"}}[2m])'
    ways = [labelled(f"{now()} and {expr}", FOLLOWS, name) for name, expr in followers.items()]
    ways += [now(), f"{ending} and ignoring (per, {VERSION}, {FOLLOWS}) {lately()}"]
    return record(
        "whystop:page:since",
        f"\nor ignoring ({FOLLOWS}) ".join(ways),
        f"Each incident, and what it follows. One that others may follow stays for {GRACE} after its end.",
    )
