"""Runs the rules over services, and works out which of their firings Alertmanager would have sent."""

from collections import defaultdict
from dataclasses import dataclass

from tests.stack.inhibition import heard_minutes, stretches
from tests.stack.real.clients import MINUTES
from tests.stack.real.service import START
from tests.stack.replay import groups_of, replay, rule_steps, series_steps

# Groups run at unrelated moments, so each step of the chain waits half a minute on average.
PHASES = {"whystop.detection": 30, "whystop.shifts": 30, "whystop.alerts": 38}
# A minute's counts are stamped with its start. They are exported and scraped within 30 s of its end.
LAG = 1.5


@dataclass(frozen=True)
class Notice:
    """One notification's life, in minutes."""

    alert: str
    severity: str
    about: str
    """A service, or the model or the server that several share."""
    start: float
    end: float


def notices(services, random):
    def steps():
        for service in services:
            yield from series_steps(service.series(random), START)
        rules = rule_steps(groups_of(without=["counting.yaml"]), START, PHASES)
        yield from (rule for rule in rules if rule.get("labels", {}).get("severity") != "ticket")

    return _sent(replay(steps(), START + 60 * (MINUTES - 1)))


def _sent(firings):
    minutes = defaultdict(set)
    for firing in firings:
        labels = firing["labels"]
        about = labels.get("job") or labels.get("gen_ai_request_model") or labels.get("server_address")
        minutes[labels["alertname"], labels["severity"], about] |= heard_minutes(firing, firings, START)
    return sorted(
        (
            Notice(*group, first + PHASES["whystop.alerts"] % 60 / 60 + LAG, last + LAG)
            for group, own in minutes.items()
            for first, last in stretches(own)
        ),
        key=lambda notice: notice.start,
    )
