"""The counting rules in promtool, on pasts that are too long to play. paths.py plays the rest."""

import json

import pytest

from stack.paths import RULES, tool
from tests.support.programs import run
from whystop.deploy.rules import counting

WEEK = 7 * 24 * 60 * 60  # calls, at 60 a minute
ACTIVE = {'whystop_active{job="a", instance="1"}': "1x70"}


def calls(**labels):
    named = ", ".join(f'{name}="{value}"' for name, value in ({"job": "a", "instance": "1"} | labels).items())
    return f"whystop_generations_total{{{named}}}"


def check(tmp_path, series, *expected, promtool="promtool"):
    """Each expectation is a time, a query, and its one value or None. Samples are a minute apart."""
    test = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [
            {
                "eval_time": time,
                "expr": f"sum({query})",
                "exp_samples": [{"value": value}] * (value is not None),
            }
            for time, query, value in expected
        ],
    }
    (tmp_path / "test.json").write_text(
        json.dumps({"rule_files": [str(RULES / "counting.yaml")], "tests": [test]})
    )
    run(tool(promtool), "test", "rules", tmp_path / "test.json")


# Each runs for 40 minutes. The count leaves out the first, when Prometheus first sees the process.
PASTS = {
    "the Collector's pod is replaced": (
        {calls(pod="x"): f"{WEEK}+60x19 stale", calls(pod="y"): f"_x21 {WEEK + 21 * 60}+60x19"},
        2400,
    ),
    "two Collectors take turns": (
        {
            calls(pod="x"): " ".join(str(WEEK + 120 * (minute // 2)) for minute in range(41)),
            calls(pod="y"): "_ " + " ".join(str(WEEK + 60 + 120 * (minute // 2)) for minute in range(40)),
        },
        2400,
    ),
    "the Collector with the last count of an ended process dies first": (
        {calls(pod="x"): f"{WEEK}+60x10 stale", calls(pod="y"): f"{WEEK}+60x9 {WEEK + 540}x5 stale"},
        600,
    ),
    "a process starts again under its old id": ({calls(): f"{WEEK}+60x20 60+60x19"}, 2400),
    "it does so while another Collector still shows its old count": (
        {calls(pod="x"): f"{WEEK}+60x20 60+60x19", calls(pod="y"): f"{WEEK}+60x20 {WEEK + 1200}x4 stale"},
        2400,
    ),
    "a rare sum is away for half an hour": (
        {calls(instance="c", whystop_stream="1"): "5x5 stale _x30 6x3"},
        1,
    ),
    "a restart begins a sum again at the same value": (
        {
            calls(instance="c", whystop_stream="1"): "1x10 stale",
            calls(instance="c", whystop_stream="2"): "_x11 1x5 stale",
        },
        1,
    ),
}


@pytest.mark.parametrize("promtool", ["promtool", "promtool-2.42"])
@pytest.mark.parametrize("past", PASTS)
def test_counts_are_neither_lost_nor_invented(tmp_path, past, promtool):
    series, made = PASTS[past]
    counted = "sum_over_time(whystop:generations:1m[39m30s])"
    check(tmp_path, series | ACTIVE, ("40m", counted, made), promtool=promtool)


def test_an_old_process_that_comes_back_into_sight_is_not_new(tmp_path):
    series = {calls(): f"{WEEK}+60x10 _x30 {WEEK + 41 * 60}+60x10", next(iter(ACTIVE)): "1x10 _x30 1x10"}
    check(tmp_path, series, ("51m", "sum_over_time(whystop:generations:1m[20m])", 600))


def test_an_old_process_that_gains_a_kept_label_is_not_new(tmp_path):
    series = {
        calls(): f"{WEEK}+60x10 stale",
        calls(environment="staging"): f"_x11 {WEEK + 660}+60x10",
        'whystop_active{job="a", instance="1"}': "1x10 stale",
        'whystop_active{job="a", instance="1", environment="staging"}': "_x11 1x10",
    }
    check(tmp_path, series, ("21m", 'sum_over_time(whystop:generations:1m{environment="staging"}[20m])', 600))


def services(values, count=2):
    return {f'whystop_active{{job="{number}", instance="1"}}': values for number in range(count)}


UP, GONE, STAYS = 'up{job="whystop", instance="%s"}', "1x130 stale", "1x160"
COLLECTORS = {
    "a scrape fails": ({UP % "x": "1x130 0x30"}, True),
    "it leaves service discovery": ({UP % "x": GONE}, True),
    "its pod is replaced": ({UP % "x": GONE, UP % "y": "_x131 1x30"}, False),
    "it stops pushing": ({counting.COLLECTOR_UPTIME: "1x130"}, True),
    "it goes on pushing": ({counting.COLLECTOR_UPTIME: STAYS} | services(GONE), False),
    "it does not report on itself, and all services fall silent": (services(GONE), True),
    "it does not report on itself, and one service goes on": (services(GONE, 3) | services(STAYS, 1), False),
}


@pytest.mark.parametrize("event", COLLECTORS)
def test_a_collector_is_down_when(tmp_path, event):
    series, down = COLLECTORS[event]
    alerts = f"count({counting.collector_down()})"
    check(tmp_path, series, ("125m", alerts, None), ("150m", alerts, 1 if down else None))
