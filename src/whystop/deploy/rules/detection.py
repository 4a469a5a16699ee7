"""From events over the line to incidents.

A rise opens an incident, which then stands by itself until the share is back near its usual value. So one
fault is one page, however the evidence wavers while it lasts.
"""

from collections.abc import Iterator

from whystop.deploy.rules.catalogue import SHARES
from whystop.deploy.rules.changes import workload_labels
from whystop.deploy.rules.promql import (
    MODEL,
    ORIGIN,
    Group,
    Rule,
    group,
    latest,
    listed,
    one_of,
    record,
    threshold,
)
from whystop.deploy.rules.signals import inherited
from whystop.deploy.site import Site

WINDOWS = {"5m": 5, "20m": 20, "40m": 40, "2h": 120}
"""Busy subjects show a rise in the short ones, and quiet ones in the long."""
_LEFT_OUT = {"20m": "5m", "40m": "20m", "2h": "20m"}
"""The worst stretch of each window that a rise must do without. For the shortest, that is one minute."""
_PER_TRIAL = "ignoring (signal, kind) group_left ()"
_ANY_WINDOW = "ignoring (window) group_left ()"


def groups(site: Site) -> list[Group]:
    rules = [*_windows(), *_evidence(), _rising(site), *_incidents()]
    why = "From events over the line to incidents. docs/alerts.md explains the method."
    return [group("detection", "1m", why, rules), group("levels", "1m", "What changes slowly.", _levels())]


def _levels() -> Iterator[Rule]:
    for window, minutes in WINDOWS.items():
        yield record("whystop:window:minutes", str(minutes), window=window)
    yield record(
        "whystop:line:firing",
        """
        last_over_time(whystop:recurring:line{signal="truncated"}[20m]) or whystop:line{signal="truncated"}
        """,
        "For dashboards: the truncated share above which a page can come.",
    )
    for signal in SHARES:
        if signal.lasting:
            share, level = f'whystop:share{{signal="{signal.name}", window="%s"}}', threshold(signal.lasting)
            yield record(
                "whystop:share:lasting",
                f"""
                {share % "2h"} >= {level}
                and {share % "2h"} * {_PER_TRIAL} whystop:trials{{of="{signal.among.name}", window="2h"}}
                  > {threshold("rise_events")} - 0.5
                unless ignoring (window) {share % "40m"} < {level} / 2
                """,
                "Too high, whatever is usual.",
                signal=signal.name,
            )


def _windows() -> Iterator[Rule]:
    events = "last_over_time(whystop:events:1m[30m])"
    yield record("whystop:usual:share", inherited("whystop:past:share", events, ""))
    yield record(
        "whystop:trials",
        "\nor ".join(
            f'label_replace(sum_over_time(whystop:trials:1m[{window}]) > 0, "window", "{window}", "", "")'
            for window in WINDOWS
        ),
    )
    for window in WINDOWS:
        trials = f'ignoring (signal, kind, window) group_left () whystop:trials{{window="{window}"}}'
        yield record("whystop:share", f"sum_over_time(whystop:events:1m[{window}]) / {trials}", window=window)
    for window in WINDOWS:
        yield record("whystop:excess", f"sum_over_time(whystop:excess:1m[{window}]) > 0", window=window)


def _evidence() -> Iterator[Rule]:
    yield record(
        "whystop:share:high",
        f"""
        whystop:share >= {_ANY_WINDOW} ((2 * whystop:usual:share + whystop:line) / 3 or 0.75 * whystop:line)
        """,
        "A third of the way from the usual share to the line. An incident stands while any window is here.",
    )
    yield record(
        "whystop:share:z",
        f"""
        2 * (
          asin(sqrt(clamp_max(whystop:share:high and whystop:excess, 1)))
          - {_ANY_WINDOW} asin(sqrt(whystop:usual:share))
        ) * {_PER_TRIAL} sqrt(whystop:trials)
        """,
        "Standard errors above the usual share, on the arcsine scale, which holds at zero.",
    )
    events = f"whystop:share:high * {_PER_TRIAL} whystop:trials"
    vetoes = [
        f"{events} < {threshold('rise_events')} - 0.5",
        f"{events} / on (window) group_left () whystop:window:minutes\n"
        f"  < {_ANY_WINDOW} last_over_time(whystop:floor[20m])",
        _only_the_mix_changed(),
    ]
    for signal in SHARES:
        own = f'whystop:share:high{{signal="{signal.name}"}}'
        if signal.events:
            trials = f'whystop:trials{{of="{signal.among.name}"}}'
            vetoes.append(f"{own} * {_PER_TRIAL} {trials} < {threshold(signal.events)} - 0.5")
        if signal.with_mean:
            mean = f'signal="{signal.with_mean.name}"'
            vetoes.append(
                f"({own} and ignoring (signal, kind) whystop:share{{{mean}}}\n"
                f"  >= {_ANY_WINDOW} whystop:usual:share{{{mean}}} * {threshold('collapse_ratio')})"
            )
    yield record(
        "whystop:share:significant",
        f"""\
whystop:share:high and (
  whystop:share:z > {threshold("rise_z")}
  or (
    whystop:excess{{window="2h"}} and ignoring (signal, kind) (
      whystop:trials{{window="2h"}} > {_ANY_WINDOW} 1.25 * whystop:trials{{window="40m"}}
    )
    or whystop:excess{{window="5m"}} >= {threshold("burst_events")} * 10
      and whystop:share:high > {_ANY_WINDOW} (1 + whystop:line) / 2
  ) unless ignoring (window) whystop:usual:share
)
"""
        + "".join(f"unless {veto}\n" for veto in vetoes),
        "Over the line by more than chance, with enough events, and more of them than before,\n"
        "and not only because the mix of origins changed.\n"
        "A workload with no past is judged on all its traffic, once that is 50 minutes old,\n"
        "unless the fault is far larger than a smoke test.",
    )


def _only_the_mix_changed() -> str:
    """The whole of a workload is judged until its origins have a past, and for a fault spread thinly."""
    origins = f'{{{ORIGIN}!=""}}'
    return f"""(
  whystop:share:high{{{ORIGIN}=""}} and ignoring (signal, kind, {ORIGIN}) (
    whystop:trials{origins} and ignoring (window, {MODEL}) {latest(f"whystop:past:ready{origins}")}
  )
  unless sum without ({ORIGIN}) (whystop:excess{origins}) >= {threshold("rise_events")} / 2
)"""


def _rising(site: Site) -> Rule:
    def without_its_worst(window: str) -> str:
        excess = f'whystop:excess{{window="{window}"}}'
        if part := _LEFT_OUT.get(window):
            span = WINDOWS[window] - WINDOWS[part] + 1
            worst = f'max_over_time(whystop:excess{{window="{part}"}}[{span}m])'
        else:
            worst = f"max_over_time(whystop:excess:1m[{window}])"
        return f"{excess} - {_ANY_WINDOW} {worst}"

    def after_a_change(setting: str) -> str:
        new = f"whystop:setting:new{{{setting}}} > time() - 30 * 60"
        return f"and on ({listed(*workload_labels(site))}) {new}"

    sudden = one_of("signal", (signal.name for signal in SHARES if not signal.comes_in_bursts))
    leaps = " or ".join(
        f'whystop:share{{signal="{signal.name}", window="5m"}} - {_ANY_WINDOW} whystop:usual:share'
        f" > {signal.largest_burst}"
        for signal in SHARES
        if signal.largest_burst
    )
    changed = one_of("signal", (signal.name for signal in SHARES if signal.follows_changes))
    recent = f'whystop:excess{{{changed}, window!="2h"}}'
    return record(
        "whystop:share:rising",
        f"""
        whystop:share:significant and (
          (
            {without_its_worst("5m")}
              and (whystop:excess{{{sudden}}} or {leaps})
            or {without_its_worst("20m")}
          ) >= {threshold("burst_events")}
          or (
            {without_its_worst("40m")}
            or {without_its_worst("2h")}
              unless ignoring (window) (
                count_over_time(whystop:excess{{window="20m"}}[2h]) < 75
                and ignoring (window) whystop:usual:share
              )
          ) >= {threshold("rise_events")} / 2
            and ignoring (window) whystop:excess{{window="20m"}}
          or (
            {recent} >= {threshold("rise_events")} / 2
              {after_a_change('setting!="version"')}
            or {recent} >= {threshold("burst_events")} * 2 / 3
              {after_a_change('setting="version"')}
          ) and ignoring (window) whystop:excess{{window="5m"}}
        )
        """,
        "A rise is large, or it lasts, or it follows a change.\n"
        "The first two must hold without their window's worst stretch, which leaves out one user's retries.\n"
        "Two hours could hold two users' retries, so most of that window must be over the line.",
    )


def _incidents() -> Iterator[Rule]:
    peak = 'max_over_time(whystop:share:high{window="20m"}[2h])'
    per_trial = "ignoring (signal, kind, window) group_left ()"
    trials = 'whystop:trials{window="%s"}'
    earlier = '{window="2h"} offset 3h'
    yield record(
        "whystop:share:diluted",
        f"""
        whystop:share:high{earlier} * {_PER_TRIAL} whystop:trials{earlier} / 6 / 4
          < ignoring (window) sum_over_time(whystop:events:1m[20m])
        and ignoring (signal, kind, window)
          {trials % "20m"} > ignoring (window) 2 * whystop:trials{earlier} / 6
        """,
        "Twice the traffic of some hours ago, with a quarter or more of its events: a batch hides the fault.",
    )
    yield record(
        "whystop:share:recovered",
        f"""
        (
          {peak} * {per_trial} {trials % "20m"} >= 30
          or (
            {peak} * {per_trial} {trials % "40m"}
            or {peak} * ignoring (signal, kind, window, {MODEL}) group_left ()
              sum without ({MODEL}) ({trials % "40m"})
          ) >= 30 unless ignoring (window) whystop:share:high{{window="40m"}}
        )
        and ignoring (window) {peak} > ignoring (window) 2 * whystop:line / (1 + whystop:line)
        unless ignoring (window) (whystop:share:high{{window=~"5m|20m"}} or whystop:share:diluted)
        """,
        "An incident that was far over the line need not wait for the longest window to forget it,\n"
        "if there are enough calls since, on its model or in its place, to have shown it.",
    )
    began = "\n".join(
        f'          or min_over_time(timestamp(whystop:excess{{window="5m"}})[{minutes + 5}m:1m]) - 60\n'
        f'            and ignoring (window) whystop:share:rising{{window="{window}"}}'
        for window, minutes in WINDOWS.items()
    )
    yield record(
        "whystop:rise:since",
        f"""
        min without (window) (
          {began.removeprefix("          or ")}
        )
        or time() * group without (window) (whystop:share:rising)
        """,
    )
    yield record(
        "whystop:incident:since",
        """
        (
          whystop:incident:since and ignoring (window) (whystop:share:high or whystop:share:diluted)
          or whystop:rise:since unless (
            last_over_time(whystop:incident:since[2h])
            unless ignoring (window) whystop:share:rising{window!="2h"}
          )
        )
        unless ignoring (window) whystop:share:recovered
        """,
        "This reads its own last value. The longest window cannot reopen the incident that it still holds.",
    )
    shortest = "\n          or ignoring (window) ".join(
        f'whystop:share:{state}{{window="{window}"}}'
        for state, windows in (("significant", WINDOWS), ("high", reversed(WINDOWS)))
        for window in windows
    )
    yield record(
        "whystop:share:risen",
        f"""
        (
          {shortest}
          or ignoring (window) whystop:share{{window="20m"}} and ignoring (window) whystop:share:diluted
        ) and ignoring (window) whystop:incident:since
        """,
        "The verdict. Its value is the share in the shortest window that shows the rise.",
    )
