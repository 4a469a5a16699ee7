"""How often the suggested limit is right, on real lengths. docs/figures.md has the method.

Run it with `tuning` for the clients that the constants were fitted on.
"""

import sys
from collections import Counter

import numpy as np

from tests.stack.real.clients import every_client
from whystop.report.limits import advise

TARGETS = {0.05: 0.93, 0.2: 0.82, 0.5: 0.68}
REPLIES, WINDOWS_OF_A_CLIENT = 500, 6


def length_at(points, shares):
    return np.interp(shares, *points.T[::-1])


def is_whole(points):
    """A jump at one length is a limit of the client's own. Labels have no tail to estimate."""
    if not len(points) or length_at(points, 0.5) < 10:
        return False
    tokens, shares = np.diff(points, axis=0).T
    return not ((tokens <= 1) & (shares > 0.03)).any()


def workloads(part):
    for client in every_client()[part != "tuning" :: 2]:
        usable = list(filter(is_whole, client.lengths))
        yield from usable[:: len(usable) // WINDOWS_OF_A_CLIENT + 1]


def is_right(points, limit):
    return length_at(points, 0.98) <= limit <= 3 * length_at(points, 0.99)


def main(part):
    random, missed, every = np.random.default_rng(0), False, list(workloads(part))
    print(f"{len(every)} workloads\n| Cut | Suggested | Doubling | Target |\n|---|---|---|---|")
    for cut, target in TARGETS.items():
        right = doubled = 0
        for points in every:
            limit = round(length_at(points, 1 - cut))
            lengths = np.rint(length_at(points, random.random(REPLIES))).astype(int)
            whole = Counter(lengths[lengths <= limit].tolist())
            advice = advise(whole, +Counter({limit: REPLIES - whole.total()}), Counter())
            right += is_right(points, advice.suggested)
            doubled += is_right(points, 2 * limit)
        print(f"| {cut:.0%} | {right / len(every):.1%} | {doubled / len(every):.1%} | {target:.0%} |")
        missed |= right / len(every) < target
    return missed


if __name__ == "__main__":
    sys.exit(int(main(sys.argv[-1])))
