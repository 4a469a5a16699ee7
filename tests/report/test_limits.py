import random
from collections import Counter

import pytest

from whystop.report.limits import advise

NONE = Counter()


def observe(chance, size, limits):
    """Replies whose true 99th percentile is 320 tokens."""
    whole, cut = Counter(), Counter()
    for _ in range(size):
        length, limit = round(100 * chance.lognormvariate(0, 0.5)), chance.choice(limits)
        (whole if length <= limit else cut)[min(length, limit)] += 1
    return whole, cut, NONE


@pytest.mark.parametrize("limits", [[4096], [64, 128, 4096]], ids=["none cut", "half cut"])
def test_the_advised_limit_keeps_truncation_under_one_percent(limits):
    chance = random.Random(2)
    advice = [advise(*observe(chance, 3000, limits)) for _ in range(60)]
    assert not any(each.at_least for each in advice)
    assert sum(each.limit >= 320 for each in advice) >= 54
    assert sorted(each.limit for each in advice)[30] < 380


def test_only_the_suggested_limit_extrapolates():
    chance = random.Random(3)
    *floor, suggested, _ = advise(*observe(chance, 5000, [200]))
    assert floor == [201, True, "cut_replies"]
    assert 320 <= suggested <= 3 * 320
    assert advise(Counter(), Counter({64: 9}), NONE)[:3] == (65, True, "cut_replies")
    assert advise(Counter({10: 267}), NONE, NONE) is None
    assert advise(Counter({10: 268}), NONE, NONE) == (11, False, None, 17, False)
    assert advise(NONE, NONE, NONE) is None
    # Two long replies under another limit say little about the many that were cut.
    assert advise(Counter({10: 500, 900: 2}), Counter({64: 500}), NONE)[:3] == (65, True, "few_replies")


def test_a_floor_lies_above_every_cut_or_is_not_given():
    chance = random.Random(5)
    for _ in range(300):
        whole, cut, _ = observe(chance, chance.choice((1, 20, 200)), chance.sample((50, 100, 200, 400), 2))
        advice = advise(whole, cut, NONE)
        assert advice is None or advice.limit > max(cut, default=0)
