"""How often `whystop report --baseline` calls a change where there is none, and finds a rise that is there.

The target for false alarms is under 5% of reports.
"""

import sys

from tests.report.test_compare import SIZES, false_alarm_rate, found_rate

TRIALS = 2000
RISES = [(30, 0.0, 0.33), (100, 0.0, 0.1), (200, 0.05, 0.1), (1000, 0.05, 0.04)]
"""Generations a side, the baseline's share of truncation, and its rise."""

if __name__ == "__main__":
    worst = 0.0
    for size, resampled in [*SIZES, (2000, 2000)]:
        own, two = (false_alarm_rate(size, resampled, independent, TRIALS) for independent in (False, True))
        print(f"{size:>5} against {resampled:<5} its own resample {own:.2%}, two resamples {two:.2%}")
        worst = max(worst, own, two)
    for size, share, rise in RISES:
        found = found_rate(size, share, rise, TRIALS)
        print(f"{size:>5} a side, {share:.0%} to {share + rise:.0%}: found in {found:.0%}")
    sys.exit(worst >= 0.05)
