"""Each minute's trials and events, the line that their share must pass, and the events over that line."""

from collections.abc import Iterator, Sequence

from whystop.deploy.rules.catalogue import MEANS, SHARES
from whystop.deploy.rules.declarations import Count, Population, Signal, Subject
from whystop.deploy.rules.promql import (
    MODEL,
    ORIGIN,
    WORKLOAD,
    Group,
    Rule,
    group,
    latest,
    listed,
    one_of,
    record,
    threshold,
)
from whystop.deploy.site import Site

# Times its count of then: what recurs is allowed at any share up to the first, and never past the second.
_SURELY_RECURRING, _AT_MOST_RECURRING = 1.5, 5


def groups(site: Site) -> list[Group]:
    """A group for each kind of subject, so that a minute's events always meet that minute's trials."""
    subjects = dict.fromkeys(signal.among.subject for signal in SHARES)
    why = "Trials, events, and the events over the line. The interval must stay at one minute."
    return [group(f"signals.{one.name}", "1m", why, _rules(one, site)) for one in subjects]


def inherited(past: str, events: str, if_never_seen: str, matcher: str = "") -> str:
    """A figure of the model's own past, else of the workload's on its other models."""
    own, ready = (
        latest(f"{name}{{{matcher}}}" if matcher else name) for name in (past, "whystop:past:ready")
    )
    return f"""\
{own}
or (0 * {events} unless ignoring (signal, kind) {ready})
  + ignoring ({MODEL}) group_left () max without ({MODEL}) ({own})
or 0 * {events}{if_never_seen}
  and ignoring (signal, kind, {MODEL}) {ready}
"""


def _rules(subject: Subject, site: Site) -> Iterator[Rule]:
    signals = [signal for signal in (*SHARES, *MEANS) if signal.among.subject == subject]
    populations = list(dict.fromkeys(signal.among for signal in signals))
    for population in populations:
        yield record("whystop:trials:1m", _sum([population.counted], subject, site), of=population.name)
        for signal in signals:
            if signal.among == population:
                yield record(
                    "whystop:events:1m", _events(signal, site), of=population.name, signal=signal.name
                )
    yield from _over_the_line([signal for signal in signals if signal in SHARES], populations)


def _events(signal: Signal, site: Site) -> str:
    subject = signal.among.subject
    if signal.overlapping:
        first, second = (_sum([count], subject, site).strip() for count in signal.counted)
        return f"({first})\n> ({second})\nor {second}\nor {first}"
    counted = _sum(signal.counted, subject, site, signal.kind)
    if signal.bad == "fall":
        trials = f'whystop:trials:1m{{of="{signal.among.name}"}}'
        return f"{trials} - ignoring (of) ({counted})\nor ignoring (of) {trials}"
    return counted


def _sum(counts: Sequence[Count], subject: Subject, site: Site, kind: str = "") -> str:
    labels = ("job", *site.labels, *subject.labels, *(("kind",) if kind else ()))

    def total(matcher: str, *more: str) -> str:
        series = " or ".join(count.selector(matcher) for count in counts)
        if kind:
            series = f'label_replace({series}, "kind", "$1", "{kind}", "(.*)")'
        return f"sum by ({listed(*labels, *more)}) (\n  {series}\n)"

    if not subject.by_origin:
        return total("")
    return " or ".join((total(""), total(f'{WORKLOAD}="default", {ORIGIN}!=""', ORIGIN)))


def _over_the_line(signals: Sequence[Signal], populations: Sequence[Population]) -> Iterator[Rule]:
    of = one_of("of", (population.name for population in populations))
    # `promtool` takes rules of one name and the same labels for duplicates.
    own = {"of": populations[0].name} if len(populations) == 1 else {}
    trials, line = f"whystop:trials:1m{{{of}}}", f"whystop:line{{{of}}}"

    def seen(some: Sequence[Signal]) -> str:
        # A counter is absent from a restart until its next event.
        return f"last_over_time(whystop:events:1m{{{one_of('signal', (one.name for one in some))}}}[30m])"

    expr = inherited("whystop:past:line", seen(signals), f" + {threshold('rise_points')}", of)
    if faults := [signal for signal in signals if signal.always_a_fault]:
        expr += f"or 0 * {seen(faults)} + {threshold('new_workload_share')}\n"
    yield record("whystop:line", expr, "The share above which events count against a subject.", **own)

    count = f"last_over_time(whystop:recurring:events{{{of}}}[20m])"
    share = f"last_over_time(whystop:recurring:line{{{of}}}[20m])"
    known = f"last_over_time(whystop:trials:15m{{{of}}}[1h] offset 15m)"
    per_trial = f"* ignoring (signal, kind) group_left () {trials}"
    yield record(
        "whystop:allowed:1m",
        f"""
        (
          {_SURELY_RECURRING} * {count} > {share} {per_trial}
            and last_over_time(whystop:recurring:share{{{of}}}[20m]) > {line}
          or {share} {per_trial} < {_AT_MOST_RECURRING} * {count}
          or {_AT_MOST_RECURRING} * {count}
        ) > {line} {per_trial}
        """,
        "What happened at this time yesterday or last week may happen again, at about its size.",
        reason="recurring",
        **own,
    )
    yield record(
        "whystop:allowed:1m",
        f"""
        (
          (0 * {line} unless ignoring (signal, kind) {known})
          + ignoring ({MODEL}) group_left () max without ({MODEL}) ({share})
          > {line}
        ) {per_trial}
        """,
        "The same for a new model, until the quarter-hourly rules have seen it.",
        reason="renamed",
        **own,
    )
    yield record(
        "whystop:allowed:1m",
        f"""
        (
          last_over_time(whystop:floor{{{of}}}[20m]) / ignoring (signal, kind, window) group_left ()
            (whystop:trials{{{of}, window="20m"}} / 20)
          > {line}
        ) {per_trial}
        """,
        "While traffic is low, events count only beyond the floor, however high their share.",
        reason="floor",
        **own,
    )
    yield record(
        "whystop:excess:1m",
        f"""
        (whystop:events:1m{{{of}}} or 0 * {line})
        - (max without (reason) (whystop:allowed:1m{{{of}}}) or {line} {per_trial})
        """,
        "Events over the line. In an ordinary minute this is negative.",
        **own,
    )
