"""Works out which of the replay's firings Alertmanager would let through, by the shipped inhibitions."""

import re

import yaml

from stack.paths import CONFIG

INHIBITIONS = yaml.safe_load((CONFIG / "alertmanager.yaml").read_text())["inhibit_rules"]


def heard_minutes(firing, firings, start=0):
    """Counted from `start`, in seconds."""
    labels, own = firing["labels"], _minutes(firing, start)
    for rule in INHIBITIONS:
        if _matches(labels, rule["target_matchers"]):
            for source in firings:
                alike = all(source["labels"].get(name) == labels.get(name) for name in rule["equal"])
                if alike and _inhibits(source["labels"], labels, rule):
                    own -= _minutes(source, start)
    return own


def stretches(minutes):
    """The first and last of each unbroken run."""
    firsts = sorted(minute for minute in minutes if minute - 1 not in minutes)
    return list(zip(firsts, sorted(minute for minute in minutes if minute + 1 not in minutes), strict=True))


def _inhibits(source, target, rule):
    """Two alerts that each fit both sides of a rule do not inhibit each other."""
    mutual = _matches(source, rule["target_matchers"]) and _matches(target, rule["source_matchers"])
    return _matches(source, rule["source_matchers"]) and not mutual


def _minutes(firing, start):
    return set(range((firing["start"] - start) // 60, (firing["end"] - start) // 60 + 1))


def _matches(labels, matchers):
    for matcher in matchers:
        name, operator, value = re.fullmatch(r'(\w+) *(=~|!=|=) *"?(.*?)"?', matcher).groups()
        pattern = value if operator == "=~" else re.escape(value)
        if bool(re.fullmatch(pattern, labels.get(name, ""))) == (operator == "!="):
            return False
    return True
