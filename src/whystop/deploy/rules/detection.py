"""From bad endings to incidents.

An incident opens when, in some window, the share of bad endings reaches the threshold and their count
reaches the least count. It stands while the current share is above halfway from usual to the threshold.
"""

from collections.abc import Iterator
from itertools import pairwise

from whystop.deploy.rules.labels import MODEL, ORIGIN, VERSION, WORKLOAD
from whystop.deploy.rules.promql import Rule, either, labelled, latest, record, service, tunable
from whystop.deploy.rules.signals import ANY_KIND, UNANSWERED, WAITS
from whystop.deploy.site import Site

WINDOWS = ("8m", "30m", "90m", "6h")
"""Busy features show a fault in the short ones, and quiet ones in the long."""
GRACE = "15m"
"""An incident that comes back within this time is the same one."""
# With a least count of 60, a page takes 5 bad minutes of a busy feature or 20 of a quiet one. That leaves out
# a provider's blip, which is too short, and one user's retries, which are too few.
_LEAST_IN_A_MINUTE, _MOST_IN_A_MINUTE = 3, 12
TWO_FULL_MINUTES = 2 * _MOST_IN_A_MINUTE
_CALLS_TO_SHOW_RECOVERY = 50
# A fault is one route's, or of one kind, if that has this part of the bad endings.
_MOST_OF_THEM = 0.75
# A feature that is idle was switched off if its calls had been steady, or it is new. Else they may return.
_BEFORE_IDLE = "count_over_time(whystop:calls:1m[3h] offset 10m)"
_SWITCHED_OFF = f"""({_BEFORE_IDLE} >= 150
          or {_BEFORE_IDLE} >= 15 unless last_over_time(whystop:calls:1m[1d] offset 3h)
        ) unless last_over_time(whystop:calls:1m[10m])"""
_PER_SIGNAL = "ignoring (signal) group_left ()"
_ANY_WINDOW = "ignoring (window) group_left ()"


def rules(site: Site) -> Iterator[Rule]:
    yield from _shares()
    yield from _thresholds(site)
    yield from _counts(site)
    yield _incidents(site)


def _shares() -> Iterator[Rule]:
    def share(window: str) -> str:
        bad, calls = (f"sum_over_time(whystop:{name}:1m[{window}])" for name in ("bad", "calls"))
        return labelled(f"{bad} / {_PER_SIGNAL} {calls}", "window", window)

    lowest = 'min by (job) (whystop:tuned{name=~"(page|chronic|headroom|new_workload)_share"})'
    yield record(
        "whystop:bad:share",
        f"""
        clamp_max(
          {either(map(share, WINDOWS), 10)},
        1) >= on (job) group_left () {lowest} / 2
        """,
        "The share of bad endings in each window, unless it is too low to matter.",
    )


def _thresholds(site: Site) -> Iterator[Rule]:
    always = labelled('last_over_time(whystop:calls:1m{per="origin"}[8m])', "signal", "truncated")
    watched = f"0 * group without (window) (whystop:bad:share or {always})"
    own, calls = latest("whystop:past:share"), latest("whystop:past:calls")
    apart, of_service = f"(per, {ORIGIN}, {VERSION})", latest("whystop:past:service_share")
    yield record(
        "whystop:watched", watched, "Whatever has a share, and truncation always, for the dashboard."
    )
    yield record(
        "whystop:usual:share",
        f"""
        {own} + whystop:watched
        or whystop:watched and ignoring (signal) {calls}
        or whystop:watched{{per="version"}} + ignoring {apart} group_left () max without {apart} ({own})
        or whystop:watched + on ({service(site, "signal")}) group_left () {of_service}
        or whystop:watched and on ({service(site)}) {calls}
        """,
        # So a change in the mix of origins alone cannot page.
        "A feature's own baseline, else its service's. A version has the highest of its origins'.",
    )
    halfway = "(1 + whystop:usual:share) / 2"
    # All kinds together are never as low as each alone, so their lowest threshold is twice as high.
    lowest = f'(whystop:watched{{signal="harmed"}} + 2 or whystop:watched + 1) * {tunable("page_share")}'
    yield record(
        "whystop:threshold",
        f"""
        (whystop:usual:share * {tunable("page_ratio")} < {halfway} or {halfway})
          > {lowest}
        or 0 * whystop:usual:share + {lowest}
        or whystop:watched + {tunable("new_workload_share")}
        """,
        "It is never over halfway from the usual share to 100%, so that a total failure always reaches it.",
    )


def _counts(site: Site) -> Iterator[Rule]:
    yield record(
        "whystop:bad:counted:1m",
        f"""
        clamp(whystop:bad:1m, {_LEAST_IN_A_MINUTE}, {_MOST_IN_A_MINUTE})
        and whystop:bad:1m / {_PER_SIGNAL} whystop:calls:1m >= {tunable("page_share")}
        """,
        "What each bad minute adds to the count.",
    )
    harm, kind = 'whystop:bad:share{signal="harmed"}', f"whystop:bad:share{{{ANY_KIND}}}"
    counts = (labelled(f"sum_over_time(whystop:bad:counted:1m[{one}])", "window", one) for one in WINDOWS)
    yield record(
        "whystop:bad:count",
        f"""
        (
          {either(counts, 10)}
        ) and whystop:bad:share >= {_ANY_WINDOW} whystop:threshold
        unless ({harm} and ignoring (signal) (
          {kind} >= {_ANY_WINDOW} whystop:threshold
          or {kind} > {_PER_SIGNAL} {_MOST_OF_THEM} * {harm}))
        """,
        "The count, in each window whose share is at the threshold. The sum of harm yields to any one kind.",
    )
    workload, on_model = service(site, WORKLOAD), service(site, MODEL, WORKLOAD)

    def new(settings: str) -> str:
        return f'last_over_time(whystop:setting:new{{setting=~"{settings}"}}[1h])'

    new_model = f'label_replace({new("model")}, "{MODEL}", "$1", "value", "(.*)")'
    of_replies = f'{{signal!~"{"|".join(UNANSWERED)}"}}'
    yield record(
        "whystop:least_count",
        f"""
        min without (per, {ORIGIN}, {VERSION}) (
          whystop:watched{of_replies} + 0.5 and on ({workload}) {new("limit|stops")}
          or whystop:watched + 0.5 and on ({on_model}) {new_model}
          or whystop:watched + 1
        ) * {tunable("least_count")}
        """,
        # Not after a new version, since every deploy has a blip.
        "Halved for an hour on a new model, and for what a workload's new limit or stop can do to replies.",
    )


def _incidents(site: Site) -> Rule:
    def has_enough_calls(window: str) -> str:
        # Whatever the model and version, since a rollback sends the calls to another.
        calls = f"sum without ({MODEL}, {VERSION}) (sum_over_time(whystop:calls:1m[{window}]))"
        return f"ignoring (signal, window, {MODEL}, {VERSION}) {calls} >= {_CALLS_TO_SHOW_RECOVERY}"

    def share(window: str) -> str:
        return f'whystop:bad:share{{window="{window}"}}'

    shares = (f"{share(longer)} unless {has_enough_calls(shorter)}" for shorter, longer in pairwise(WINDOWS))
    apart = f"per, window, {ORIGIN}, {VERSION}"
    # A long window still holds an incident that is over, and must not open it again, nor one for each route.
    counts = (
        f'whystop:bad:count{{window="{one}"}} unless ignoring (window) {_stood(one)}\n                unless '
        f'(whystop:bad:count{{per="origin"}} and ignoring ({apart}) {_stood(one, "version")})'
        for one in WINDOWS
    )
    bad = 'sum_over_time(whystop:bad:1m{per="origin"}[30m])'
    worst = f'topk without ({apart}) (1, whystop:bad:count{{per="origin"}} >= {TWO_FULL_MINUTES})'
    # The seconds settle which of several kinds that open together comes first.
    waits = (
        f'whystop:watched{{signal="{signal}"}} + {60 * wait + place}'
        for place, (signal, wait) in enumerate(WAITS.items())
    )
    return record(
        "whystop:incident:since",
        f"""
        (
          {_stood(GRACE)}
          or time() * group without (window) (
            (
              {either(counts, 14)}
            ) >= ignoring ({apart}) group_left () whystop:least_count
          ) + (
            {either(waits, 12)}
          ) and whystop:bad:counted:1m
          unless (whystop:watched{{signal="harmed"}} and ignoring (signal) {_stood("90m")})
          unless (whystop:watched{{per="version"}} and ignoring ({apart})
            sum without ({apart}) ({bad} and ignoring (window) ({_stood(GRACE, "origin")} or {worst}))
            > {_MOST_OF_THEM} * sum without ({apart}) ({bad}))
        )
        and ignoring (window) (
          {either((share(WINDOWS[0]), *shares), 10)}
        ) >= {_ANY_WINDOW} ((whystop:threshold + whystop:usual:share) / 2 or whystop:threshold / 2)
        and last_over_time(whystop:bad:counted:1m[2h])
        unless ignoring (signal) ({_SWITCHED_OFF})
        """,
        "When each incident is due to page. It opens in a bad minute, unless one kind or one route explains "
        "it. The shortest window with enough calls holds it open.",
    )


def _stood(window: str, per: str = "") -> str:
    matches = f'="{per}"' if per else '!="feature"'
    return f"last_over_time(whystop:incident:since{{per{matches}}}[{window}])"


def rises() -> Rule:
    return record(
        "whystop:rising",
        f"""
        whystop:bad:share{{window="90m", per!="version"}} >= {tunable("chronic_share")}
          >= {_ANY_WINDOW} (whystop:usual:share * {tunable("page_ratio")})
        and ignoring (window) sum_over_time(whystop:bad:1m[90m]) >= {tunable("least_count")}
        unless ignoring (window, signal) {_stood("90m", "origin")}
        unless ignoring (per, window, signal, {ORIGIN}, {VERSION}) {_stood("90m", "version")}
        """,
        "Rises that are too small for a page, or of a signal that never pages.",
    )
