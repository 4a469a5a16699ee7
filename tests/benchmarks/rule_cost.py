"""Series and rule evaluation time in a real Prometheus server, at 20 and at 200 services with a day of past.

Each service has two workloads in two processes. The past is backfilled; then a scrape target serves the
counters onward, and the server evaluates the shipped rules by its own clock.
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from stack.backends import Backends, free_ports
from tests.stack.queries import prometheus, until, values
from tests.stack.replay import backfill
from tests.stack.traffic import Phase, story
from tests.support.scripted import Script, ScriptedServer

DAY = 24 * 60
EVALUATIONS = 2
USUAL = Phase(
    causes={"max_tokens": 0.02, "stop_sequence": 0.3, "tool_call": 0.1, "stream_cut": 0.01},
    cancelled={"deadline": 0.01, "caller_disconnect": 0.02},
    findings={"low_headroom": 0.02, "stop_missed": 0.01},
    lengths={40: 0.5, 200: 0.5},
)
# Of all that is recorded, the rules look further back than a few minutes at these alone.
REMEMBERED = {"whystop:share:1d", "whystop:settings:seen", "whystop:processes"}


def one_service(minutes):
    return {
        labels: counts
        for workload in ("chat", "summaries")
        for instance in "ab"
        for labels, counts in story("@", USUAL(minutes, instance=instance), workload=workload).items()
    }


def copies(series, services):
    return {
        tuple((name, value.replace("@", f"service-{number}")) for name, value in labels): counts
        for number in range(services)
        for labels, counts in series.items()
    }


def exposition(series, minute):
    lines = []
    for labels, counts in series.items():
        (_, name), *rest = labels
        lines.append(
            f"{name}{{{','.join(f'{key}={json.dumps(value)}' for key, value in rest)}}} {counts[minute]}\n"
        )
    return "".join(lines).encode()


def measure(services, directory):
    series = one_service(DAY + 60)
    # Only what the rules read is backfilled. The scrapes carry the rest.
    past = {labels: counts[:DAY] for labels, counts in series.items() if _is_read(dict(labels))}
    live, began = copies(series, services), time.time()

    def scrape(request):
        return Script([exposition(live, DAY + int(time.time() - began) // 60)], content_type="text/plain")

    with ScriptedServer(scrape) as target:
        ports = {**free_ports(), "COLLECTOR_METRICS_PORT": target.server_port}
        with Backends(directory, ports) as backends:
            backfill(backends, copies(past, services), int(began))
            backends.start("prometheus")
            until(lambda: values(backends, 'up{job="whystop"} == 1'))
            seconds = _evaluation_seconds(backends)
            recorded = values(backends, 'count({__name__=~"whystop:.*"})')[()]
            compared = values(backends, 'count(whystop:line{signal="truncated"})')[()]
            assert compared == 2 * services, "some workloads had no baseline"
    return len(live), int(recorded), seconds


def _is_read(labels):
    kept_bound = labels.get("le", "+Inf") in ("4.0", "16.0", "64.0", "256.0", "1024.0", "+Inf")
    return kept_bound and "remaining" not in labels["__name__"]


def _evaluation_seconds(backends):
    """By group: the median of its evaluations, and its interval."""
    seen, intervals = {}, {}

    def enough():
        for group in prometheus(backends, "rules")["groups"]:
            assert all(rule["health"] != "err" for rule in group["rules"])
            intervals[group["name"]] = group["interval"]
            times = seen.setdefault(group["name"], {})
            if group["evaluationTime"]:
                times[group["lastEvaluation"]] = group["evaluationTime"]
        time.sleep(5)
        return min(map(len, seen.values())) >= EVALUATIONS

    until(enough, 600)
    return {name: (statistics.median(times.values()), intervals[name]) for name, times in seen.items()}


def main():
    groups = ["whystop.detection", "whystop.baseline", "whystop.alerts"]
    print(f"| Services | Series scraped | Series recorded | {' | '.join(groups)} |\n" + "|---" * 6 + "|")
    for services in (20, 200):
        with tempfile.TemporaryDirectory() as directory:
            scraped, recorded, seconds = measure(services, Path(directory))
        cells = " | ".join("{:.3f} s every {} s".format(*seconds[name]) for name in groups)
        print(f"| {services} | {scraped} | {recorded} | {cells} |", flush=True)
        if any(took > interval / 4 for took, interval in seconds.values()):
            sys.exit("Missed: every group in a quarter of its interval")


if __name__ == "__main__":
    main()
