"""What is usual, learned from the last week's quarter-hours.

Incidents are kept out of it, so that a fault does not become its own baseline. That makes a loop, from the
baseline through the verdict and back. The baseline reads nothing of the last hour, so that an incident that
is slow to be found does not get in first.

No rule here adds up its own group's samples, except as a ratio: `promtool` evaluates groups more often than
their interval says.
"""

from collections.abc import Iterator

from whystop.deploy.rules.catalogue import MEANS, SHARES
from whystop.deploy.rules.promql import MODEL, Group, Rule, group, one_of, record, threshold, times_the_odds

_WEEK = "[7d] offset 1h"
_BLOCKS_FOR_A_PAST, _BLOCKS_IN_A_DAY = 6, 96
_BLOCKS_TO_STAND_ALONE = 4 * _BLOCKS_IN_A_DAY
_OFTEN = 0.8
_HELD_OUT_HOURS = 48
"""A change that outlasts this starts to become usual."""
_LONG_HOURS = 6
"""An incident that outlasts this is no batch job, and does not excuse another at the same time of day."""
_FALL = 0.4
"""The part of its usual low that a share must fall to."""
_SHARE_SIGNALS = f'signal!~"{"|".join(mean.name for mean in MEANS)}"'
_PER_TRIAL = "ignoring (signal, kind) group_left ()"
# Against a level that the workload has reached before, the margin is smaller than against its mean.
_SMALLER_ODDS = 'on (job) group_left () ((1 + whystop:threshold{name="rise_odds"}) / 2)'


def groups() -> list[Group]:
    return [
        group("blocks", "15m", "The last quarter of an hour, kept for the baseline.", _blocks()),
        group("baseline", "15m", "Each subject's own past. docs/alerts.md explains the method.", _past()),
        group("recurrence", "15m", "What happened at this time yesterday and last week.", _recurrence()),
    ]


def _blocks() -> Iterator[Rule]:
    since = "last_over_time(whystop:incident:since[15m])"
    yield record(
        "whystop:incident:held_out",
        f"""
        {since} > time() - {_HELD_OUT_HOURS} * 3600
        unless (
          time() - {since} > ignoring (signal, kind, {MODEL}) group_left ()
            2 * 900 * max without ({MODEL}) (last_over_time(whystop:past:blocks[20m]))
          and whystop:usual:share
        )
        """,
        "A short past may be what is wrong, so it keeps an incident out for only twice its own length.",
    )
    yield record("whystop:trials:15m", "sum_over_time(whystop:trials:1m[15m]) > 0")
    yield record(
        "whystop:events:15m",
        """
        (sum_over_time(whystop:events:1m[15m]) or 0 * whystop:usual:share)
        and ignoring (signal, kind) whystop:trials:15m
        """,
    )
    events = f"whystop:events:15m{{{_SHARE_SIGNALS}}}"
    yield record(
        "whystop:share:15m",
        f"""
        ({events} - sqrt({events} * clamp_min(1 - {events} / {_PER_TRIAL} whystop:trials:15m, 0)))
        / {_PER_TRIAL} (whystop:trials:15m + 1)
        """,
        "Less one standard error, so that chance among few calls is not learned as the workload's habit.",
    )
    yield record(
        "whystop:calm:trials",
        """
        whystop:trials:15m and last_over_time(whystop:trials:15m[8d] offset 30m)
        unless ignoring (of, signal, kind) whystop:incident:held_out
        """,
        "A subject's first half hour is often a smoke test, and is not learned.\n"
        "An incident has symptoms in other signals too, so nothing of its subject is learned meanwhile.",
    )
    yield record("whystop:calm:events", "whystop:events:15m and ignoring (signal, kind) whystop:calm:trials")
    yield record(
        "whystop:calm:share",
        f"""
        whystop:share:15m and ignoring (signal, kind) whystop:calm:trials
        unless (
          whystop:share:15m > whystop:line unless {since}
          and ignoring (signal, kind) last_over_time(whystop:past:blocks[20m]) >= {_BLOCKS_IN_A_DAY}
        )
        """,
        "A batch's share is not the workload's own variation. It takes a day of past to tell them apart.",
    )
    yield record("whystop:incident:long", f"{since} < time() - {_LONG_HOURS} * 3600")


def _past() -> Iterator[Rule]:
    yield record("whystop:past:services", "group by (job) (last_over_time(whystop:trials:15m[7d]))")
    yield record(
        "whystop:past:blocks",
        "count_over_time(last_over_time(whystop:calm:trials[15m])[7d:15m] offset 1h)",
    )
    yield record(
        "whystop:past:trials",
        f"""
        avg_over_time(whystop:calm:trials{_WEEK}) * (whystop:past:blocks >= {_BLOCKS_FOR_A_PAST})
        >= {threshold("past_trials")}
        """,
        "A past is an hour and a half of traffic.",
    )
    yield record(
        "whystop:week:often",
        f"quantile_over_time({_OFTEN}, whystop:calm:share{_WEEK})",
        "The share of the worst ordinary quarter-hours: how far this subject varies by itself.",
    )
    yield record(
        "whystop:week:mean",
        f"""
        sum_over_time(whystop:calm:events{_WEEK})
        / {_PER_TRIAL} sum_over_time(whystop:calm:trials{_WEEK})
        """,
    )
    why = "At their lowest of the last 12 hours, so that a slow drift cannot pull the line along."
    yield record("whystop:past:often", _before_any_drift("whystop:week:often"), why)
    yield record("whystop:past:mean", _before_any_drift("whystop:week:mean"))
    yield record(
        "whystop:past:share",
        f"""
        1.25 * whystop:past:often + {_PER_TRIAL} 3 * whystop:past:blocks / whystop:past:trials
          < whystop:past:mean
        or whystop:past:mean
        """,
        "The mean, unless a large batch has pulled it above what most of the week looks like.",
    )
    yield from _lines()
    own = "max without (reason) (whystop:past:lines)"
    yield record(
        "whystop:past:line",
        f"""
        (0 * {own} and ignoring (signal, kind) whystop:past:blocks < {_BLOCKS_TO_STAND_ALONE})
          + ignoring ({MODEL}) group_left () max without (reason, {MODEL}) (
            whystop:past:lines unless ignoring (signal, kind, reason) last_over_time(whystop:trials:15m[1h])
          ) > {own}
        or {own}
        """,
        "A new model's first days may be a weekend, so meanwhile the line of the one it replaced holds too.",
    )
    yield record(
        "whystop:past:ready",
        "whystop:past:trials > bool 0",
        "Last, because a signal that is missing from a ready past is taken to have been zero.",
    )


def _before_any_drift(series: str) -> str:
    """Only once the past is a day long, as the first hours' figures rest on too little."""
    return f"""
        (
          min_over_time({series}[12h]) and ignoring (signal, kind) whystop:past:blocks >= {_BLOCKS_IN_A_DAY}
          or {series}
        )
        and ignoring (signal, kind) whystop:past:trials
        """


def _lines() -> Iterator[Rule]:
    name, usual = "whystop:past:lines", f"whystop:past:share{{{_SHARE_SIGNALS}}}"
    why = "The line is the highest of these."
    yield record(name, times_the_odds(usual, threshold("rise_odds")), why, reason="odds")
    yield record(name, f"{usual} + {threshold('rise_points')}", reason="points")
    yield record(name, times_the_odds("whystop:past:often", _SMALLER_ODDS), reason="variation")
    if falls := [signal.name for signal in SHARES if signal.bad == "fall"]:
        which = one_of("signal", falls)
        often = f"(whystop:past:often{{{which}}} > whystop:past:share or whystop:past:share{{{which}}})"
        yield record(name, f"1 - {_FALL} * (1 - {often})", reason="fall")
    for signal in SHARES:
        own = f'whystop:past:share{{signal="{signal.name}"}}'
        if signal.points:
            yield record(name, f"{own} + {threshold(signal.points)}", reason=signal.points)
        if signal.ratio:
            yield record(name, f"{own} * {threshold(signal.ratio)}", reason=signal.ratio)


def _around(series: str, days: int) -> str:
    """Jobs start late, and clocks change by an hour. A block is stamped with its end."""
    return f"{series}[150m] offset {days * 24 * 60 - 90}m"


def _borrowed(days: int) -> str:
    in_use = f"last_over_time(whystop:trials:15m[1d] offset {days}d)"
    others = f'max without ({MODEL}) (whystop:then:share{{ago="{days}d"}})'
    return f"""(0 * whystop:line unless ignoring (signal, kind) {in_use})
            + ignoring ({MODEL}, ago) group_left (ago) {others}"""


def _recurrence() -> Iterator[Rule]:
    for days in (1, 7):
        shares = _around("whystop:share:15m", days)
        why = "One user's retries are too brief to count. A long incident counts once it has recurred."
        yield record(
            "whystop:then:share",
            f"""
            (
              max_over_time({shares})
                and max_over_time({_around("whystop:events:15m", days)}) > {threshold("burst_events")} * 2 / 3
              or quantile_over_time(0.85, {shares})
            )
            unless (
              last_over_time(whystop:incident:long[{_LONG_HOURS + 4}h] offset {days * 24 - _LONG_HOURS - 2}h)
              unless max_over_time({_around("whystop:share:15m", 2 * days)}) > whystop:line
            )
            """,
            why if days == 1 else "",
            ago=f"{days}d",
        )
    yield record(
        "whystop:recurring:share",
        f"""
        max without (ago) (
          whystop:then:share
          or {_borrowed(1)}
          or {_borrowed(7)}
        )
        """,
        "A model that was not in use then takes the workload's other models' figure.",
    )
    yield record(
        "whystop:recurring:line",
        f"""
        {times_the_odds("clamp_max(whystop:recurring:share, 1)", _SMALLER_ODDS)}
          + {threshold("rise_points")} / 3
        > whystop:line
        """,
    )
    daily, weekly = (f"max_over_time({_around('whystop:events:15m', days)})" for days in (1, 7))
    yield record(
        "whystop:recurring:events",
        f"""
        0 * whystop:recurring:line + ignoring ({MODEL}) group_left () max without ({MODEL}) (
          {weekly} > {daily}
          or {daily}
          or {weekly}
        ) / 15
        """,
        "Its events a minute, at their peak.",
    )
    yield from _floor()


def _floor() -> Iterator[Rule]:
    def then(series: str) -> str:
        return f"(avg_over_time({_around(series, 1)}) or avg_over_time({series}[1d] offset 1h))"

    yield record("whystop:then:trials", f"{then('whystop:calm:trials')} / 15")
    share = f"({then(f'whystop:calm:events{{{_SHARE_SIGNALS}}}')} / 15 / {_PER_TRIAL} whystop:then:trials)"
    lately = f"3 * avg_over_time(whystop:calm:events{{{_SHARE_SIGNALS}}}[6h] offset 1h) / 15"
    yield record(
        "whystop:floors",
        f"""
        {times_the_odds(share, threshold("rise_odds"))}
        * {_PER_TRIAL} whystop:then:trials * 0.7
        """,
        "A share also rises when good calls go away. So the events a minute must pass the lower of these:\n"
        "what a rise would bring with most of yesterday's traffic, and three times the last hours' count.",
        reason="yesterday",
    )
    yield record("whystop:floors", lately, reason="lately")
    yield record("whystop:floor", "min without (reason) (whystop:floors)")
