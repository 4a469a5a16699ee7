"""The advice and the comparisons, against exact values and seeded simulations."""

import random
from collections import Counter, defaultdict

import pytest

from whystop.model.features import FeatureId
from whystop.report import compare, inference
from whystop.report.counts import Counts

WHOLE, CUT = ("complete", "end_of_turn"), ("truncated", "max_tokens")


def tally_of(calls):
    """Each call is (workload, ending, tokens, finding)."""
    tally = defaultdict(Counts)
    for (workload, ending, tokens, finding), count in Counter(calls).items():
        counts = tally[FeatureId("shop", workload, None)]
        counts.endings[ending] += count
        counts.whole[tokens] += count
        counts.suspect_endings[ending] += count * (ending != WHOLE)
        if finding:
            counts.findings[finding] += count
    return dict(tally)


def changes(before, after):
    comparisons = compare.with_baseline(tally_of(before), tally_of(after))
    measures = [(each["workload"], measure) for each in comparisons for measure in each["measures"]]
    return {(workload, m["name"]): m["regression"] for workload, m in measures if m["changed"]}


def population(chance, size, cut=0.1):
    """Three workloads, common and rare causes and findings, and lengths with a very long tail."""
    endings = [WHOLE, CUT, ("cancelled", "cancelled"), ("failed", "error"), ("filtered", "refusal")]
    return [
        (
            chance.choice("aabc"),
            chance.choices(endings, (0.948 - cut, cut, 0.04, 0.01, 0.002))[0],
            4096 if chance.random() < 0.01 else round(50 * chance.lognormvariate(0, 1)),
            chance.choices((None, "broken_json", "stop_missed"), (0.9, 0.09, 0.01))[0],
        )
        for _ in range(size)
    ]


def false_alarm_rate(size, resampled, independent, trials):
    chance, alarms = random.Random(size), 0
    calls = population(chance, size)
    for _ in range(trials):
        before = chance.choices(calls, k=size) if independent else calls
        alarms += bool(changes(before, chance.choices(calls, k=resampled)))
    return alarms / trials


SIZES = [(10, 10), (100, 100), (500, 500), (1000, 30)]


@pytest.mark.parametrize(("size", "resampled"), SIZES)
@pytest.mark.parametrize("independent", [False, True], ids=["against its resample", "two resamples"])
def test_false_alarms_stay_under_five_percent(size, resampled, independent):
    assert false_alarm_rate(size, resampled, independent, trials=300) < 0.05


def test_a_real_rise_is_caught():
    chance = random.Random(4)
    found = [changes(population(chance, 500, 0.05), population(chance, 500, 0.16)) for _ in range(30)]
    assert sum(each.get((None, "max_tokens"), False) for each in found) >= 27


def calls(whole, cut, tokens=100, workload="a"):
    return [(workload, WHOLE, tokens, None)] * whole + [(workload, CUT, tokens, None)] * cut


def test_significant_but_small_is_no_change():
    assert inference.fisher(30_000, 100_000, 32_000, 100_000) < 1e-9
    assert changes(calls(70_000, 30_000), calls(68_000, 32_000, tokens=105)) == {}
    assert changes(calls(99_900, 100), calls(99_500, 500)) == {}


def test_large_but_not_significant_is_no_change():
    assert changes(calls(4, 0), calls(1, 3, tokens=900)) == {}


def test_only_more_of_something_bad_is_a_regression():
    assert changes(calls(100, 0), calls(100, 0, tokens=150)) == {(None, "mean"): False}
    assert not any(changes(calls(50, 50), calls(100, 0)).values())
    assert changes(calls(100, 0), calls(50, 50))[None, "max_tokens"]


def test_a_small_workload_is_not_drowned_by_a_large_one():
    large = calls(18_000, 2000, workload="large")
    found = changes(large + calls(100, 0), large + calls(50, 50))
    assert {key for key, worse in found.items() if worse} == {("a", "suspect"), ("a", "max_tokens")}


@pytest.mark.parametrize("others", [0, 5, 30])
def test_none_of_thirty_against_ten_is_a_regression_among_any_other_workloads(others):
    beside = [call for index in range(others) for call in calls(27, 3, workload=f"w{index}")]
    comparisons = compare.with_baseline(tally_of(calls(30, 0) + beside), tally_of(calls(20, 10) + beside))
    ((comparison, measure),) = compare.distinct(comparisons, "regression")
    assert (comparison["workload"], measure["name"]) == ("a" if others else None, "max_tokens")


def whole_comparison(before, after):
    return compare.with_baseline(tally_of(before), tally_of(after))[0]


def found_rate(size, share, rise, trials):
    chance, found = random.Random(size), 0
    for _ in range(trials):
        cuts = [sum(chance.random() < each for _ in range(size)) for each in (share, share + rise)]
        found += whole_comparison(*(calls(size - cut, cut) for cut in cuts))["measures"][0]["regression"]
    return found / trials


@pytest.mark.parametrize("cut", [0, 3])
def test_as_many_as_are_said_to_do_find_the_rise(cut):
    needed = whole_comparison(calls(30 - cut, cut), calls(30 - cut, cut))["generations_needed"]
    assert 0.75 < found_rate(needed, cut / 30, compare.RISE_TO_RULE_OUT, trials=400) < 0.95


def test_the_stated_power_is_real():
    comparison = whole_comparison(calls(380, 20), calls(380, 20))
    assert comparison["generations_needed"] is None
    assert 0.75 < found_rate(400, 0.05, comparison["visible_rise"], trials=400) < 0.95
