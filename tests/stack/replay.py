"""Feeds stack/replay, which evaluates the shipped rules over a made-up past in Prometheus's engine."""

import json
import re
import subprocess

from stack.paths import tool
from stack.rules import rule_groups


def shipped_rules():
    return [{**rule, "interval": group["interval"]} for group in rule_groups() for rule in group["rules"]]


def with_inputs(wanted, among):
    """The wanted rules, each after the recording rules that it reads."""
    ordered = []

    def visit(rule):
        if rule not in ordered:
            for name in re.findall(r"whystop:[\w:]+", rule["expr"]):
                for source in among:
                    # A rule that reads its own name reads what the rules above it recorded.
                    if source is rule and name == rule.get("record"):
                        break
                    if source.get("record") == name:
                        visit(source)
            ordered.append(rule)

    for rule in wanted:
        visit(rule)
    return ordered


def series_steps(series, start, interval="1m"):
    for labels, values in series.items():
        yield {"labels": dict(labels), "start": start, "interval": interval, "values": values}


def replay(steps, end, block=None):
    """Returns the firings of the alerting rules among `steps`."""
    command = [tool("replay"), f"-end={end}", *([f"-block={block}"] if block else [])]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for step in steps:
            process.stdin.write(json.dumps(step))
        output, _ = process.communicate()
    assert process.returncode == 0
    return [json.loads(line) for line in output.splitlines()]


def backfill(backends, series, end, records=None):
    """Give this past, and what the rules would have recorded from it, to a Prometheus yet to start."""
    start = end - 60 * (max(map(len, series.values())) - 1)
    rules = [rule for rule in shipped_rules() if "record" in rule]
    wanted = [rule for rule in rules if records is None or rule["record"] in records]
    steps = [*series_steps(series, start), *({**rule, "start": start} for rule in with_inputs(wanted, rules))]
    replay(steps, end, backends.directory / "prometheus")
