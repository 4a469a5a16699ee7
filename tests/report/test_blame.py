"""Which line and which settings a rise is blamed on, and when."""

import random

import pytest

from tests.report.spans import START_NS, ending, line, report_of, span
from whystop.cli.views import page


def call(is_cut, limit=600, at=10):
    site = {"code__file__path": "app.py", "code__line__number": at} if is_cut else {}
    return ending("max_tokens" if is_cut else "end_of_turn", 50, limit, workload="w", **site)


def report(folder, make, count=2400, seconds=7200):
    chance = random.Random(1)
    return report_of(
        folder, line(*(span(make(n / count, chance), n / count * seconds) for n in range(count)))
    )


def rises(folder, make, **options):
    return report(folder, make, **options)["timeline"]["series"][0]["rises"]


@pytest.mark.parametrize(
    ("limit_at", "blamed"),
    [
        (lambda time, chance: 100 if time > 0.5 or (time > 0.25 and chance.random() < 0.05) else 600, "100"),
        (
            lambda time, chance: chance.randint(60, 120) if time > 0.5 else chance.randint(400, 900),
            "120 or less",
        ),
        (lambda time, chance: 100 if time > 0.5 or chance.random() < 0.6 else 600, None),
    ],
    ids=["a canary first", "worked out for each call", "it had run cleanly"],
)
def test_the_limit_that_the_bad_endings_had(tmp_path, limit_at, blamed):
    def make(time, chance):
        limit = limit_at(time, chance)
        return call(time > 0.25 and limit < 200 and chance.random() < (0.6 if time > 0.5 else 0.02), limit)

    (rise,) = rises(tmp_path, make)
    assert [(each["setting"], each["value"]) for each in rise["settings"]] == [("limit", blamed)] * bool(
        blamed
    )


def test_the_rise_is_on_the_card_of_the_line_that_rose(tmp_path):
    def make(time, chance):
        luck = chance.random()
        return call(True) if luck < 0.15 else call(time > 0.8 and luck > 0.7, at=20)

    made = report(tmp_path, make)
    steady, risen = page.render(made).split("</article>")[:2]
    assert ("app.py:10" in steady, " since " in steady.rpartition("<article")[2]) == (True, False)
    assert ("app.py:20" in risen, " since " in risen) == (True, True)


@pytest.mark.parametrize(("back", "again"), [(0.4, 0.8), (0.55, 0.6)], ids=["a long calm", "a short calm"])
def test_every_bout_and_which_still_runs(tmp_path, back, again):
    def make(time, chance):
        return call(chance.random() < (0.5 if 0.3 < time < back or time > again else 0.02))

    running, over = rises(tmp_path, make)
    assert (running["end"], over["end"] < running["start"]) == (None, True)
    assert running["usual_share"] < 0.04


def test_a_workload_that_is_bad_from_its_start(tmp_path):
    (rise,) = rises(tmp_path, lambda time, chance: call(chance.random() < 0.6), count=200)
    assert (rise["end"], rise["usual_share"]) == (None, None)


def test_a_deploy_in_a_week_has_its_real_time(tmp_path):
    week = 7 * 86_400
    deploy = 3 * 86_400 + (14 * 3600 + 47 * 60 - START_NS // 10**9) % 86_400

    def make(time, chance):
        deployed = time * week >= deploy
        return call(chance.random() < (0.5 if deployed else 0.03), 100 if deployed else 600)

    (rise,) = rises(tmp_path, make, count=week // 60, seconds=week)
    assert "14:47" == rise["changes"][0]["time"][11:16] <= rise["start"][11:16] < "14:55"


def release(folder, make, count=6000, hours=10):
    """`make` gives a call's version and its error, if it has one."""
    chance, lines = random.Random(2), []
    for number in range(count):
        version, error = make(hour := number / count * hours, chance)
        attributes = ending("error", None, error__type=error) if error else ending()
        lines.append(line(span(attributes, hour * 3600), service__version=version))
    made = report_of(folder, *lines)
    return made, made["timeline"]["series"][0]["rises"], " ".join(page.render(made).split())


@pytest.mark.parametrize("fails_at", [7, 2.1], ids=["hours later", "minutes later"])
def test_a_release_that_ran_cleanly_is_not_blamed_for_the_provider(tmp_path, fails_at):
    _, (rise,), said = release(
        tmp_path, lambda hour, _: ("2" if hour > 2 else "1", "500" * (hour > fails_at))
    )
    assert (rise["changes"], rise["settings"]) == ([], [])
    assert "the same limit, stops, model and version as the good calls around them" in said


def test_a_release_during_an_outage_is_not_blamed_for_it(tmp_path):
    _, (rise,), _ = release(tmp_path, lambda hour, _: ("2" if hour > 5.1 else "1", "500" * (hour > 5)))
    assert (rise["changes"], rise["settings"]) == ([], [])


def test_a_bad_release_is_blamed_and_its_rise_starts_no_earlier(tmp_path):
    def make(hour, chance):
        return "2" if hour > 5.03 else "1", "500" * (chance.random() < (0.7 if hour > 5.03 else 0.05))

    _, (rise,), _ = release(tmp_path, make)
    (change,) = rise["changes"]
    assert (change["to"], change["time"] <= rise["start"]) == ("2", True)


def test_a_canary_is_told_as_one_with_its_rollback(tmp_path):
    def make(hour, chance):
        is_canary = 3 < hour < 6 and chance.random() < 0.05
        return "2" if is_canary else "1", "500" * is_canary

    _, (rise,), said = release(tmp_path, make, count=12_000)
    (blamed,) = rise["settings"]
    assert (blamed["value"], blamed["canary"]["end"], blamed["canary"]["start"]) == (
        "2",
        rise["end"],
        rise["start"],
    )
    assert "100.0% of them had version 2, a canary on " in said
    assert ("It was rolled back at" in said, "the same limit" in said, "changed from" in said) == (
        True,
        False,
        False,
    )


def test_the_same_is_said_only_of_what_the_spans_tell(tmp_path):
    assert rises(tmp_path, lambda time, _: call(time > 0.5))[0]["same"] == ["limit", "stops", "model"]


def test_each_bout_is_on_its_own_problem(tmp_path):
    made, bouts, _ = release(
        tmp_path, lambda hour, _: ("1", "429" if 1 < hour < 3 else "500" * (6 < hour < 8))
    )
    assert {made["problems"][rise["problem"]]["error_type"]: rise["start"][11:13] for rise in bouts} == {
        "429": "15",
        "500": "20",
    }
