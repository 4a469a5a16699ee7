"""How often `whystop report --baseline` calls a change where there is none. The target is under 2%."""

import sys

from tests.report.test_statistics import SIZES, false_alarm_rate

TRIALS = 2000

if __name__ == "__main__":
    worst = 0.0
    for size, resampled in [*SIZES, (2000, 2000)]:
        own, two = (false_alarm_rate(size, resampled, independent, TRIALS) for independent in (False, True))
        print(f"{size:>5} against {resampled:<5} its own resample {own:.2%}, two resamples {two:.2%}")
        worst = max(worst, own, two)
    sys.exit(worst >= 0.02)
