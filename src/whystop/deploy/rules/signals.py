"""The kinds of bad ending, and each minute's count of them and of all calls.

Each is counted twice within a service, model and workload: for each origin, which finds one small feature,
and for each version, which finds a canary and a fault that is spread over many origins. An ending that the
application expects has the outcome `complete`, so no kind goes by its cause alone.
"""

from collections.abc import Iterator

from whystop.deploy.rules import tunables
from whystop.deploy.rules.labels import CAUSE, EDGE, FINDING, MODEL, ORIGIN, SOURCE, VERSION, WORKLOAD
from whystop.deploy.rules.promql import Rule, either, labelled, one_of, record, service, tunable
from whystop.deploy.site import Site

_TIMEOUTS = "client_timeout|deadline|server"
_NOT_CHOSEN = "caller_disconnect|consumer_error|sibling_failed"
ENDED_BADLY = (
    f'whystop_outcome=~"truncated|filtered|failed|cancelled", {SOURCE}=~"|{_TIMEOUTS}|{_NOT_CHOSEN}"'
)
"""Matches the generations that are of some kind that pages, whatever their findings."""
WAITS = {
    "failed": 0,
    "rejected": 0,
    "truncated": 0,
    "stream_cut": 0,
    "timed_out": 0,
    "cancelled": 0,
    "stop_anomaly": 1,
    "repetition": 2,
    "unusable": 2,
    "harmed": 2,
}
"""The signals that page, with their minutes of waiting. One that can be another's symptom comes after it."""
KINDS = tuple(name for name in WAITS if name != "harmed")
"""The signal `harmed` is all of these together."""
ANY_KIND = 'signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"'
UNANSWERED = ("failed", "stream_cut", "timed_out", "cancelled", "harmed")
"""The signals that a server in trouble causes in all of its clients at once."""


def _ended(matcher: str) -> str:
    return f'whystop:generations:1m{{whystop_outcome!="complete", {matcher}}}'


def _found(names: str, more: str = "") -> str:
    return f"whystop:findings:1m{{{one_of(FINDING, names.split('|'))}{more}}}"


_SOURCES = (
    ("truncated", 'whystop:generations:1m{whystop_outcome="truncated"}'),
    ("stop_anomaly", _found("stop_premature|stop_missed|stop_near_miss|control_token_leak")),
    # A reply that breaks off counts as a stop's doing where one may have fired, and else as truncated.
    ("stop_anomaly", _found("unfinished", f', {CAUSE}=~".*stop.*"')),
    ("truncated", _found("unfinished", f', {CAUSE}!~".*stop.*"')),
    ("repetition", _found("repetition_loop|repeated_tool_call")),
    ("unusable", _found("broken_json|tool_call_missing|empty_output")),
    ("rejected", _ended(f'{CAUSE}=~"content_filter|refusal|prompt_too_long"')),
    ("failed", _ended(f'{CAUSE}="error"')),
    ("stream_cut", _ended(f'{CAUSE}="stream_cut"')),
    ("timed_out", _ended(f'{SOURCE}=~"{_TIMEOUTS}"')),
    ("cancelled", _ended(f'{SOURCE}=~"{_NOT_CHOSEN}"')),
    # The rest, which the application chose: `consumer_closed`, `abandoned`, a guard, a name of its own.
    ("closed", _ended(f'{SOURCE}!~"|shutdown|{_TIMEOUTS}|{_NOT_CHOSEN}"')),
    ("unknown", _ended(f'{CAUSE}="unknown"')),
    ("low_headroom", _found("low_headroom")),
    ("rpc_cancelled", "whystop:rpc_cancellations:1m"),
)


def rules(site: Site) -> Iterator[Rule]:
    by = {"origin": (MODEL, WORKLOAD, ORIGIN), "version": (MODEL, WORKLOAD, VERSION), "edge": EDGE}

    def totals(*more: str, **series: str) -> str:
        sums = {per: f"sum by ({service(site, *by[per], *more)}) ({its}) > 0" for per, its in series.items()}
        return either(labelled(one, "per", per) for per, one in sums.items())

    every = "whystop:generations:1m"
    yield record("whystop:calls:1m", totals(origin=every, version=every, edge="whystop:rpcs:1m"))
    yield from tunables.by_service()
    marked = either((labelled(series, "signal", name) for name, series in _SOURCES))
    # Zeros stay. After a restart nothing marks a series as ended, so its last count would be read again.
    yield record("whystop:endings:1m", marked, "Each bad ending, marked with its kind.")
    calls, rpcs = (f'whystop:endings:1m{{signal{matches}"rpc_cancelled"}}' for matches in ("!=", "="))
    yield record("whystop:bad:1m", totals("signal", origin=calls, version=calls, edge=rpcs))

    # A reply can have several findings, and a bad ending too. It must count as harmed only once.
    on_complete = f'whystop:endings:1m{{{FINDING}!~"|low_headroom", {CAUSE}=~"|end_.*|stop_sequence"}}'
    harm = f"{every}{{{ENDED_BADLY}}} or topk without (signal, {FINDING}, {CAUSE}) (1, {on_complete})"
    yield record(
        "whystop:bad:1m",
        f"({totals(origin=harm, version=harm)})\n>= whystop:calls:1m * {tunable('page_share')}",
        "All kinds together, in bad minutes alone, which saves most of the series.",
        signal="harmed",
    )
