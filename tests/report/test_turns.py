"""Which feature went wrong, when, and what changed then."""

import random

import pytest

from tests.report.spans import ending, fleet_lines, line, report_of, span
from whystop.report import turns
from whystop.report.timeline import History

CUT, WHOLE = ("truncated", "max_tokens"), ("complete", "end_of_turn")


def test_each_incident_of_a_fleet_is_found_and_nothing_else(tmp_path):
    summarise, triage, *calm = report_of(tmp_path, *fleet_lines(5000))["timeline"]["series"]
    ((cut,), (failing,)) = summarise["rises"], triage["rises"]
    assert (summarise["service"], summarise["workload"], triage["origin"]) == (
        "digest",
        "summarise",
        "agent Triage",
    )
    assert (cut["cause"], cut["start"][11:16], cut["end"]) == ("max_tokens", "17:00", None)
    changed = [(each["time"][11:16], each["setting"], each["from"], each["to"]) for each in cut["changes"]]
    assert changed == [("17:00", "limit", "600", "200"), ("17:00", "version", "2.3", "2.4")]
    assert (failing["start"][11:16], failing["end"][11:16], failing["changes"]) == ("15:00", "15:30", [])
    assert [series["rises"] for series in calm] == [[], []]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({}, {"gen_ai.request.stop_sequences": ["\n"]}, ("stops", "none", '["\\n"]')),
        ({"gen_ai.response.model": "m-1"}, {"gen_ai.response.model": "m-2"}, ("served_model", "m-1", "m-2")),
        (
            {"gen_ai.response.model": "m-1"},
            {"model": "n", "gen_ai.response.model": "n-1"},
            ("model", "m", "n"),
        ),
    ],
)
def test_a_setting_that_changes_and_changes_back(tmp_path, before, after, expected):
    spans = [span(ending(**(after if 200 <= second < 400 else before)), second) for second in range(600)]
    (series,) = report_of(tmp_path, line(*spans))["timeline"]["series"]
    setting, old, new = expected
    changed = [(each["setting"], each["from"], each["to"]) for each in series["changes"]]
    assert changed == [(setting, old, new), (setting, new, old)]


def steady(chance, calls_a_bucket):
    history = History(settings={"limit": History().endings})
    for bucket in range(100):
        for _ in range(chance.randint(0, 2 * calls_a_bucket)):
            cut = chance.random() < 0.08
            history.endings[CUT if cut else WHOLE][bucket] += 1
            history.suspect[CUT][bucket] += cut
            history.settings["limit"][chance.choices(("100", "200", "400"), (85, 10, 5))[0]][bucket] += 1
    return history


@pytest.mark.parametrize("calls_a_bucket", [1, 10])
def test_steady_traffic_seldom_seems_to_turn(calls_a_bucket):
    chance = random.Random(calls_a_bucket)
    histories = [steady(chance, calls_a_bucket) for _ in range(150)]
    assert sum(bool(turns.rises(history, searches=1)) for history in histories) <= 1
    assert sum(bool(turns.setting_changes(history)) for history in histories) <= 3
