"""Series and rule evaluation time in a real Prometheus server, for 200 services with eight days of past.

Each service has two workloads in two processes. The past is backfilled; then a scrape target serves the
counters onward, and the server evaluates the rules. Every group runs twice a minute here, and each rule's
quickest evaluation counts, so that other work on the machine does not.
"""

import argparse
import json
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from stack.backends import Backends, free_ports
from tests.stack.queries import prometheus, until, values
from tests.stack.replay import backfill, groups_in, groups_of, use_rules
from tests.stack.traffic import Phase, story
from tests.support.scripted import Script, ScriptedServer

PAST = 8 * 24 * 60
EVALUATIONS = 4
USUAL = Phase(
    causes={"max_tokens": 0.02, "stop_sequence": 0.3, "tool_call": 0.1, "stream_cut": 0.01},
    cancelled={"deadline": 0.01, "caller_disconnect": 0.02},
    findings={"low_headroom": 0.02, "stop_missed": 0.01},
    lengths={40: 0.5, 200: 0.5},
)


def one_service():
    return {
        labels: counts
        for workload in ("chat", "summaries")
        for instance in "ab"
        for labels, counts in story(
            "service-@", USUAL(PAST + 60, instance=instance), workload=workload
        ).items()
    }


def exposition(series, minute, services):
    lines = []
    for labels, counts in series.items():
        (_, name), *rest = labels
        lines.append(
            f"{name}{{{','.join(f'{key}={json.dumps(value)}' for key, value in rest)}}} {counts[minute]}\n"
        )
    one = "".join(lines)
    return "".join(one.replace("@", str(number)) for number in range(services)).encode()


def measure(groups, series, services):
    """The series that the rules record, and the seconds that each group takes for each minute."""
    began = time.time()

    def scrape(request):
        minute = PAST + int(time.time() - began) // 60
        return Script([exposition(series, minute, services)], content_type="text/plain")

    with tempfile.TemporaryDirectory() as directory, ScriptedServer(scrape) as target:
        ports = {**free_ports(), "COLLECTOR_METRICS_PORT": target.server_port}
        with Backends(Path(directory), ports) as backends:
            past = {labels: counts[:PAST] for labels, counts in series.items()}
            backfill(backends, past, int(began), groups, copies=services)
            use_rules(backends, [{**group, "interval": "30s"} for group in groups])
            backends.start("prometheus")
            until(lambda: values(backends, 'up{job="whystop"} == 1'))
            seconds = _evaluation_seconds(backends)
            recorded = values(backends, 'count({__name__=~"whystop:.*"})')[()]
            compared = values(backends, 'count(whystop:usual:share{signal="truncated", per="origin"} > 0)')[
                ()
            ]
            assert compared == 2 * services, "some workloads had no baseline"
    interval = {group["name"]: int(group["interval"][:-1]) for group in groups}
    a_minute = {group["name"]: 60 if group["interval"].endswith("s") else 1 for group in groups}
    return int(recorded), {name: took * a_minute[name] / interval[name] for name, took in seconds.items()}


def _evaluation_seconds(backends):
    seen = defaultdict(dict)

    def enough():
        time.sleep(10)
        for group in prometheus(backends, "rules")["groups"]:
            for number, rule in enumerate(group["rules"]):
                assert rule["health"] != "err", rule["lastError"]
                times = seen[group["name"], number]
                if rule["health"] == "ok":
                    times[rule["lastEvaluation"]] = rule["evaluationTime"]
        return min(map(len, seen.values())) > EVALUATIONS

    until(enough, 600)
    seconds = defaultdict(float)
    for (group, _), times in seen.items():
        # In the first, a rule may have had nothing to read yet.
        seconds[group] += min(list(times.values())[1:])
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--services", type=int, default=200)
    parser.add_argument("--against", type=Path, help="a folder of other rule files, such as a release's")
    options = parser.parse_args()
    series, totals = one_service(), []
    for groups in (groups_of(), *([groups_in(options.against)] if options.against else [])):
        recorded, seconds = measure(groups, series, options.services)
        totals.append(sum(seconds.values()))
        print(f"{options.services * len(series)} series scraped, {recorded} recorded. Seconds a minute:")
        for name, took in (*seconds.items(), ("in all", totals[-1])):
            print(f"  {took:.3f} {name}", flush=True)
    if options.against and totals[0] > 1.5 * totals[1]:
        sys.exit("Missed: at most 1.5 times the other rules' time")


if __name__ == "__main__":
    main()
