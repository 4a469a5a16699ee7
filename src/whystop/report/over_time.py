"""The `timeline` of the JSON report."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from whystop.report import blame, entries, turns
from whystop.report.entries import Json
from whystop.report.problems import ProblemKind
from whystop.report.rows import OutcomeAndCause
from whystop.report.timeline import History, Strand, Timeline

_MOST_SERIES = 50


def of(timeline: Timeline, problems: list[ProblemKind]) -> Json:
    """Give the report's timeline. A rise names its problem by its place in `problems`."""
    return {
        "bucket_seconds": timeline.width_ns / 1e9,
        "buckets": _buckets(timeline.strands.values(), timeline.width_ns),
        "series": _series(timeline, {kind: place for place, kind in enumerate(problems)}),
    }


def _buckets(histories: Iterable[History], width_ns: int) -> list[Json]:
    endings: defaultdict[int, Counter[OutcomeAndCause]] = defaultdict(Counter)
    suspect: defaultdict[int, Counter[OutcomeAndCause]] = defaultdict(Counter)
    for history in histories:
        for table, sums in ((history.endings, endings), (history.suspect, suspect)):
            for ending, buckets in table.items():
                for number, count in buckets.items():
                    sums[number][ending[0], ending[1]] += count
    return [
        {"start": entries.time(number * width_ns), "causes": entries.causes(endings[number], suspect[number])}
        for number in sorted(endings)
    ]


def _series(timeline: Timeline, places: dict[ProblemKind, int]) -> list[Json]:
    searches = sum(len(history.suspect) for history in timeline.strands.values())
    rises = {strand: turns.rises(history, searches or 1) for strand, history in timeline.strands.items()}

    def gravity(strand: Strand) -> tuple[int, int, int, str]:
        history, in_rises = timeline.strands[strand], sum(rise.generations for rise in rises[strand])
        return -in_rises, -history.suspect_count, -history.generations, repr(strand)

    return [
        {**strand._asdict(), **_history(timeline.strands[strand], rises[strand], timeline.width_ns, places)}
        for strand in sorted(rises, key=gravity)[:_MOST_SERIES]
    ]


def _history(
    history: History, rises: list[turns.Rise], width_ns: int, places: dict[ProblemKind, int]
) -> Json:
    changes = turns.setting_changes(history)
    return {
        "generations": history.generations,
        "suspect": history.suspect_count,
        "rises": [
            _rise(rise, turns.at_start(rise, changes, history), history, width_ns, places) for rise in rises
        ],
        "changes": [_change(change, history, width_ns) for change in changes],
        "buckets": _buckets([history], width_ns),
    }


def _rise(
    rise: turns.Rise,
    near: list[turns.SettingChange],
    history: History,
    width_ns: int,
    places: dict[ProblemKind, int],
) -> Json:
    problem, start_ns, settings, same = blame.of_rise(rise, history, width_ns)
    changes = [
        c for c in near if any(each.setting == c.setting and each.is_value(c.after) for each in settings)
    ]
    ends_ns = [each.canary.end_ns for each in settings if each.canary and each.canary.end_ns]
    ends_ns += [(rise.last + 1) * width_ns] * (not rise.lasts)
    told = [_change(change, history, width_ns) for change in changes]
    return {
        **entries.ending_of(rise.trouble[:2]),
        "error_type": rise.trouble[2],
        "problem": places[problem],
        "start": entries.time(start_ns),
        "end": entries.time(min(ends_ns)) if ends_ns else None,
        "count": rise.generations,
        "share": rise.share,
        "usual_share": rise.usual_share,
        "call_site": problem.site and entries.call_site(problem.site),
        "changes": [change for change in told if change["time"] <= entries.time(start_ns)],
        "settings": [each._asdict() | {"canary": each.canary and _canary(each.canary)} for each in settings],
        "same": same,
    }


def _canary(canary: blame.Canary) -> Json:
    end = canary.end_ns and entries.time(canary.end_ns)
    return {"share": canary.share, "start": entries.time(canary.start_ns), "end": end}


def _change(change: turns.SettingChange, history: History, width_ns: int) -> Json:
    bucket, setting, before, after = change
    start_ns = bucket * width_ns
    times = history.times_of(lambda setup: (setting, after) in setup.settings, start_ns, start_ns + width_ns)
    return {
        "time": entries.time(times[0] if times else start_ns),
        "setting": setting,
        "from": before,
        "to": after,
    }
