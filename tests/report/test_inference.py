import itertools
import math

import pytest

from whystop.report import inference


@pytest.mark.parametrize(
    "table", [(1, 10, 11, 14), (0, 5, 3, 900), (40, 300, 12, 250), (7, 7, 0, 3), (0, 4, 0, 9)]
)
def test_fisher_against_whole_number_arithmetic(table):
    hits, size, other_hits, other_size = table
    both = hits + other_hits
    ways = [math.comb(size, k) * math.comb(other_size, both - k) for k in range(both + 1)]
    exact = min(2 * min(sum(ways[: hits + 1]), sum(ways[hits:])) / sum(ways), 1)
    assert inference.fisher(*table) == pytest.approx(exact)


@pytest.mark.parametrize(("before", "after", "size"), [(0.02, 0.05, 200), (0.3, 0.3, 40)])
def test_intervals_of_a_change_in_share_cover_the_truth(before, after, size):
    def possible(share):
        for hits in range(size + 1):
            chance = math.comb(size, hits) * share**hits * (1 - share) ** (size - hits)
            yield chance, inference.wilson(hits / size, size)

    coverage = 0
    for (chance, old), (other_chance, new) in itertools.product(possible(before), possible(after)):
        _, low, high = inference.share_difference(old, new)
        coverage += chance * other_chance * (low <= after - before <= high)
    assert 0.94 < coverage < 0.97


def test_holm():
    assert inference.holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])
