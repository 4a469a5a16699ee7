"""Ordinary days must not page, and an incident must page once, on real minutes of traffic.

`make backtest` asks the same of many more services, drawn at random.
"""

import os
from collections import defaultdict

import numpy as np
import pytest

from tests.stack.real import events
from tests.stack.real.pager import notices
from tests.stack.real.service import DAY, FOLDER, HOUR, Service, real_calls

if not FOLDER.is_dir():
    pytest.skip("the traces of real traffic are not part of the project", allow_module_level=True)

SEED = int(os.environ.get("BACKTEST_SEED", "1"))
PAST, MINUTES = 28 * HOUR, 64 * HOUR
TRUNCATION, ANOMALY, SHIFT = (
    "WhystopTruncationSpike",
    "WhystopStopSequenceAnomaly",
    "WhystopStopSequenceShift",
)

random = np.random.default_rng(SEED)
SERVICES, ORDINARY, INCIDENTS = [], [], {}


def service(job, **traffic):
    SERVICES.append(Service(job, MINUTES, [real_calls(random, MINUTES, **traffic)]))
    return SERVICES[-1]


def ordinary(job, **traffic):
    ORDINARY.append(job)
    return service(job, **traffic)


def incident(job, alert, within, kind, share, minutes, start=PAST + HOUR, change=None, drift=0, **traffic):
    INCIDENTS[job] = alert, start, within, start + minutes
    events.fault(service(job, **traffic), kind, start, minutes, share, change, drift)
    return SERVICES[-1]


ordinary("a third end at a stop", stopped=0.3, rate=1000)
for rate in (1, 10):
    events.user_retries(ordinary(f"retries at {rate} a minute", rate=rate), PAST + 7 * HOUR)
twice = ordinary("two users' retries", rate=3)
for start in (PAST + 7 * HOUR, PAST + 8 * HOUR + 20):
    events.user_retries(twice, start)
events.nightly_batch(ordinary("born in a batch", cut=0.3, stopped=0.3), random, "stops", hours=3, hour=1)
for kind in ("cuts", "stops", "short"):
    events.nightly_batch(ordinary(f"nightly batch: {kind}", stopped=0.3), random, kind, hour=5)
events.nightly_batch(renamed := ordinary("renamed in a batch", stopped=0.3), random, "cuts", hour=5)
renamed.changes.append((2 * DAY + 6 * HOUR + 1, "model", "next"))
events.weekends(ordinary("weekend"), friday=1)
events.weekends(weekend := ordinary("weekend, and retries", rate=10), friday=1, part=0.2)
events.user_retries(weekend, 2 * DAY + 10 * HOUR)
events.launch(ordinary("new, and a third are cut", cut=0.3), PAST + 26 * HOUR)
events.launch(ordinary("smoke test, all whole", cut=0.3, stopped=0.3), PAST + 26 * HOUR, {"tokens": 200})
events.launch(ordinary("smoke test, all cut"), PAST + 26 * HOUR, {"tokens": 1, "cut": 1})

incident("step", TRUNCATION, 10, "cut", 0.2, 2 * HOUR, PAST + 5 * HOUR, name="code")
incident("step with a new model", TRUNCATION, 10, "cut", 0.2, 2 * HOUR, change="model")
incident("step with a new limit", TRUNCATION, 10, "cut", 0.5, 2 * HOUR, change="limit", rate=10)
incident("step at one a minute", TRUNCATION, 3 * HOUR, "cut", 0.25, 8 * HOUR, PAST + 6 * HOUR, rate=1)
incident("step for 30 hours", TRUNCATION, 10, "cut", 0.2, 30 * HOUR)
for usual in (0.01, 0.05):
    incident(f"drift from {usual}", TRUNCATION, 14 * HOUR, "cut", 0.3, 30 * HOUR, drift=DAY, cut=usual)
incident("stops collapse for 30 hours", SHIFT, 30, "stops collapse", 1, 30 * HOUR, stopped=0.3)
incident("premature for 30 hours", ANOMALY, 10, "stop_premature", 0.2, 30 * HOUR)
diluted = incident("through a batch of good calls", TRUNCATION, 10, "cut", 0.2, 30 * HOUR, PAST + 4 * HOUR)
events.nightly_batch(diluted, random, "no stops", hour=4)
born = incident("new, half premature", ANOMALY, HOUR, "stop_premature", 0.5, 8 * HOUR, PAST + DAY)
events.launch(born, PAST + DAY)
again = incident("yesterday's again", TRUNCATION, 10, "cut", 0.2, 8 * HOUR, PAST + 5 * HOUR)
events.fault(again, "cut", PAST + 5 * HOUR - DAY, 8 * HOUR, 0.2)


@pytest.fixture(scope="module")
def pages():
    by_service = defaultdict(list)
    for notice in notices(SERVICES, random):
        if notice.severity == "page" and notice.start >= PAST:
            by_service[notice.about].append(notice)
    return by_service


@pytest.mark.parametrize("job", ORDINARY)
def test_an_ordinary_day_does_not_page(pages, job):
    assert pages[job] == []


@pytest.mark.parametrize("job", INCIDENTS)
def test_an_incident_pages_once_and_stands_while_it_lasts(pages, job):
    alert, start, within, end = INCIDENTS[job]
    [page] = pages[job]
    assert page.alert == alert
    assert start < page.start <= start + within
    assert end <= page.end <= end + 150
