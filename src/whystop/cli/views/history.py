"""When a feature went wrong and what changed then, in words."""

from datetime import datetime, timedelta

from whystop.cli.views.problems import place
from whystop.cli.views.wording import Cell, Table, cause_phrase, feature, is_named, percent, shown
from whystop.report.entries import Json
from whystop.report.rows import ORDINARY

_MOST_RISES = 10
_MOST_CHANGES = 4


def name_of(series: Json) -> str:
    return (
        f"{shown(series['service'])} · {feature(series)}" if is_named(series["service"]) else feature(series)
    )


def table(report: Json) -> Table:
    rows = [
        [Cell(name_of(series)), rise_cell(rise, report)]
        for series in report["timeline"]["series"]
        for rise in series["rises"]
        # That a feature was bad throughout, for no reason that shows, its problem has already said.
        if rise["usual_share"] is not None or rise["settings"]
    ]
    caption = f"{len(rows) - _MOST_RISES:,} more are in whystop report --json. " * (len(rows) > _MOST_RISES)
    return Table("When it went wrong", ("Where", "What"), rows[:_MOST_RISES], f"{caption}Times are UTC.")


def rise_cell(rise: Json, report: Json) -> Cell:
    name, tone = cause_phrase(rise["outcome"], rise["cause"]), shown(rise["outcome"])
    if rise["outcome"] in ORDINARY:
        name, tone = f"{name} with a finding", "suspect"
    elif rise["error_type"] not in (None, rise["cause"]):
        name = f"{shown(rise['outcome'])} ({shown(rise['error_type'])})"
    start = clock(rise["start"], report)
    when = f"from {start} to {clock(rise['end'], report)}" if rise["end"] else f"since {start}"
    usual = (
        "from its first call"
        if rise["usual_share"] is None
        else f"against {percent(rise['usual_share'])} at other times"
    )
    canaries = {each["setting"] for each in rise["settings"] if each["canary"]}
    changes = [change for change in rise["changes"] if change["setting"] not in canaries]
    reasons = [change_cell(change, report) for change in changes[:_MOST_CHANGES]]
    changed = {change["setting"] for change in changes}
    reasons += [_setting_cell(each, report) for each in rise["settings"] if each["setting"] not in changed]
    if not reasons and (same := [name for name in rise["same"] if name != "served_model"]):
        listed = " and ".join(filter(None, (", ".join(same[:-1]), same[-1])))
        reasons = [Cell(f"They had the same {listed} as the good calls around them.", "quiet")]
    if site := rise["call_site"]:
        reasons.append(Cell(f"at {place(site)}", "quiet"))
    verb = "" if rise["outcome"] == "failed" else "were "
    return Cell(f"{percent(rise['share'])} {verb}{name} {when}, {usual}.", tone, tuple(reasons))


def _setting_cell(blamed: Json, report: Json) -> Cell:
    setting = blamed["setting"].replace("_", " ")
    had = f"{percent(blamed['share'])} of them had {setting} {shown(blamed['value'])}"
    if canary := blamed["canary"]:
        end = f"It was rolled back at {clock(canary['end'], report)}" if canary["end"] else "It still runs"
        since = f"on {percent(canary['share'])} of the calls from {clock(canary['start'], report)}"
        return Cell(f"{had}, a canary {since}. {end}.")
    when = "of the same minutes" if blamed["against"] == "same_minutes" else "just before"
    return Cell(f"{had}, against {percent(blamed['good_share'])} of the good calls {when}.")


def other_changes(series: Json, report: Json) -> list[Cell]:
    """The changes of settings that are not already listed under a rise."""
    told = {
        (each["setting"], each["value"])
        for rise in series["rises"]
        for each in rise["settings"]
        if each["canary"]
    }
    others = [
        each
        for each in series["changes"]
        if (each["setting"], each["to"]) not in told
        and not any(each in r["changes"] for r in series["rises"])
    ]
    lines = [change_cell(change, report)._replace(tone="quiet") for change in others[:_MOST_CHANGES]]
    more = Cell(f"{len(others) - _MOST_CHANGES:,} more changes are in whystop report --json.", "quiet")
    return lines + [more] * (len(others) > _MOST_CHANGES)


def change_cell(change: Json, report: Json) -> Cell:
    setting = change["setting"].replace("_", " ")
    values = f"from {shown(change['from'])} to {shown(change['to'])}"
    return Cell(f"At {clock(change['time'], report)} the {setting} changed {values}.")


def clock(time: str, report: Json) -> str:
    width = timedelta(seconds=min(report["timeline"]["bucket_seconds"], 60))
    return spell(datetime.fromisoformat(time), width, with_day=report["start"][:10] != report["end"][:10])


def spell(moment: datetime, width: timedelta, with_day: bool) -> str:
    """Write a time as exactly as buckets of this width allow."""
    if width >= timedelta(days=1):
        return f"{moment:%Y-%m-%d}"
    if width >= timedelta(minutes=1):
        return f"{moment:%b %d, %H:%M}" if with_day else f"{moment:%H:%M}"
    return moment.time().isoformat("seconds" if width >= timedelta(seconds=1) else "milliseconds")
