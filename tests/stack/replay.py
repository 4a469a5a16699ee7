"""Feeds stack/replay, which evaluates rules over a made-up past in Prometheus's engine."""

import json
import subprocess

import yaml

from stack.paths import tool
from whystop.deploy import rules
from whystop.deploy.site import Site


def groups_of(site=None, without=()):
    return [
        group
        for name, groups in rules.files(site or Site()).items()
        if name not in without
        for group in groups
    ]


def groups_in(folder):
    return [
        group
        for path in sorted(folder.glob("*.yaml"))
        for group in yaml.safe_load(path.read_bytes())["groups"]
    ]


def rule_steps(groups, start, phases=None):
    """`phases` gives the second of each minute at which a group is evaluated, where that is not the first.

    A group that looks more often than once a minute sees nothing new in between, so that is left out.
    """
    for group in groups:
        interval = "1m" if group["interval"].endswith("s") else group["interval"]
        phase = (phases or {}).get(group["name"], 0)
        for rule in group["rules"]:
            yield {**rule, "interval": interval, "start": start + phase}


def series_steps(series, start):
    for labels, values in series.items():
        yield {"labels": dict(labels), "start": start, "interval": "1m", "values": values}


def replay(steps, end, block=None, copies=0):
    """Returns the firings of the alerting rules among `steps`, and the answers to its queries."""
    command = [tool("replay"), f"-end={end}", f"-copies={copies}", *([f"-block={block}"] if block else [])]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for step in steps:
            process.stdin.write(json.dumps(step))
        output, _ = process.communicate()
    assert process.returncode == 0
    return [json.loads(line) for line in output.splitlines()]


def backfill(backends, series, end, groups=None, copies=0):
    """Give this past, and what the rules would have recorded from it, to a Prometheus yet to start."""
    start = end - 60 * (max(map(len, series.values())) - 1)
    recording = (step for step in rule_steps(groups or groups_of(), start) if "record" in step)
    replay([*series_steps(series, start), *recording], end, backends.directory / "prometheus", copies)


def use_rules(backends, groups):
    """Have a Prometheus that is yet to start evaluate these, in place of the shipped files."""
    plain = [
        {
            "name": group["name"],
            "interval": group["interval"],
            "rules": list(map(_uncommented, group["rules"])),
        }
        for group in groups
    ]
    folder = backends.directory / "rules"
    folder.unlink()
    folder.mkdir()
    (folder / "rules.yaml").write_text(yaml.safe_dump({"groups": plain}))


def _uncommented(rule):
    return {key: value for key, value in rule.items() if key != "#"}
