"""The shipped truncation alert and two naive rules, in Prometheus's engine, over simulated months of traffic.

Twelve services (four rates, times three usual shares) run for 30 days with no incident, to count false
pages. Twelve more run with 20 incidents each, of two hours. docs/alerts.md describes the traffic.
"""

import argparse
import statistics
import sys
from itertools import product

import numpy as np

from tests.stack.replay import replay, series_steps, shipped_rules, with_inputs
from tests.stack.traffic import key

RATES = (2, 10, 100, 1000)
SHARES = {0.002: 0.15, 0.02: 0.25, 0.3: 0.75}  # usually, and in an incident
TICK = 15  # seconds between scrapes
HOUR = 3600 // TICK
DAYS, WARM_UP, INCIDENTS, INCIDENT = 30, 28 * HOUR, 20, 2 * HOUR
TICKS = WARM_UP + DAYS * 24 * HOUR
START = 1_700_000_040

SHIPPED = "WhystopTruncationSpike"
_CUT = 'whystop_generations_total{whystop_outcome="truncated"}'
_CUT_NOW = f"sum by (job) (rate({_CUT}[5m]))"
NAIVE = {
    "Share over 5% for 5 minutes": {
        "expr": f"{_CUT_NOW} / sum by (job) (rate(whystop_generations_total[5m])) > 0.05",
        "for": "5m",
    },
    "Count up 300% on the past hour": {
        "expr": f"{_CUT_NOW} > 4 * sum by (job) (rate({_CUT}[1h] offset 5m))",
    },
}


def simulate(random, rate, usual, incidents):
    """The generations that were whole, and those that were cut, in each tick."""
    day = 2 * np.pi * (np.arange(TICKS) / (24 * HOUR) + random.random())
    calls = random.poisson(rate * TICK / 60 * (1 + 0.7 * np.sin(day)))
    # The share drifts by 0.25 in logit, with a memory of one hour.
    memory = np.exp(-1 / HOUR)
    shocks = random.normal(0, 0.25 * np.sqrt(1 - memory**2), TICKS)
    drift = np.convolve(shocks, memory ** np.arange(10 * HOUR))[:TICKS]
    share = np.full(TICKS, usual)
    for start in incidents:
        share[start : start + INCIDENT] = SHARES[usual]
    cut = random.binomial(calls, 1 / (1 + (1 / share - 1) * np.exp(-drift)))
    # One cut call in five is retried three times, and cut again.
    return calls - cut, cut + 3 * random.binomial(cut, 0.2)


def counters(job, whole, cut):
    who = {"job": job, "instance": "a", "gen_ai_request_model": job, "whystop_workload": "default"}
    # A count is a whole export interval old when it is scraped, which is the worst case.
    return {
        key("whystop_generations_total", **who, whystop_outcome=outcome): [None, None]
        + [total or None for total in np.cumsum(counts)[:-2].tolist()]
        for outcome, counts in (("complete", whole), ("truncated", cut))
    }


def rule_steps():
    """The shipped alert with all that it reads, less the other alerts' signals; then the naive rules."""
    rules = [rule for rule in shipped_rules() if rule.get("labels", {}).get("signal") in (None, "truncated")]
    rules = [rule for rule in rules if rule.get("labels", {}).get("of") in (None, "generations")]
    [alert] = [rule for rule in rules if rule.get("alert") == SHIPPED]
    for rule in with_inputs([alert], rules):
        # Again the worst case: the alert looks a whole interval after the verdict was recorded.
        yield {**rule, "start": START + (TICK - 1) * (rule is alert)}
    for name, rule in NAIVE.items():
        yield {
            "alert": name,
            "start": START,
            "interval": "1m",
            "keep_firing_for": alert["keep_firing_for"],
            **rule,
        }


def run(seed):
    """Returns each rule's false pages, and its delay in minutes (None for a miss) by rate and incident."""
    random = np.random.default_rng(seed)
    spacing = (TICKS - WARM_UP) // INCIDENTS
    series, staged = {}, {}
    for rate, usual in product(RATES, SHARES):
        starts = WARM_UP + spacing * np.arange(INCIDENTS) + random.integers(0, 6 * HOUR, INCIDENTS)
        staged[f"staged-{rate}-{usual}"] = rate, (START + TICK * starts).tolist()
        for kind, incidents in (("calm", ()), ("staged", starts)):
            series |= counters(f"{kind}-{rate}-{usual}", *simulate(random, rate, usual, incidents))
    firings = replay([*series_steps(series, START, f"{TICK}s"), *rule_steps()], START + TICK * (TICKS - 1))

    results = {}
    for name in (*NAIVE, SHIPPED):
        pages = [
            (one["labels"]["job"], one["start"]) for one in firings if one["labels"]["alertname"] == name
        ]
        false = sum(job.startswith("calm") and at >= START + TICK * WARM_UP for job, at in pages)
        delays = {rate: [] for rate in RATES}
        for job, (rate, starts) in staged.items():
            for start in starts:
                # An alert that was already firing brings no page, so it has not caught the incident.
                during = [
                    at - start for paged, at in pages if paged == job and 0 < at - start <= TICK * INCIDENT
                ]
                delays[rate].append(min(during) / 60 if during else None)
        results[name] = false, delays
    return results


def median_delay(delays):
    return statistics.median(float("inf") if delay is None else delay for delay in delays)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    results = run(parser.parse_args().seed)
    months = len(RATES) * len(SHARES)
    rates = " | ".join(f"Median delay at {rate}/min" for rate in RATES)
    print(f"| Rule | False pages in {months} service-months | Caught, of {months * INCIDENTS} | {rates} |")
    print("|---" * (3 + len(RATES)) + "|")
    caught = {}
    for name, (false, delays) in results.items():
        caught[name] = sum(delay is not None for at_rate in delays.values() for delay in at_rate)
        medians = " | ".join(f"{median_delay(delays[rate]):.1f} min" for rate in RATES).replace(
            "inf min", "missed"
        )
        print(f"| {name} | {false} | {caught[name]} | {medians} |")

    false, delays = results[SHIPPED]
    targets = {
        "at most 1 false page a service-month": false <= months,
        "at least 95% of incidents": caught[SHIPPED] >= 0.95 * months * INCIDENTS,
        "10 minutes at 10 a minute": median_delay(delays[10]) <= 10,
        "3 minutes from 100 a minute": max(median_delay(delays[rate]) for rate in (100, 1000)) <= 3,
    }
    if missed := [target for target, met in targets.items() if not met]:
        sys.exit("Missed: " + "; ".join(missed))


if __name__ == "__main__":
    main()
