"""Every paging alert on traffic, in Prometheus's engine, over months of services made of real minutes.

Calm services have only ordinary events, and each page of theirs is false. Others have the same events and
incidents too. docs/alerts.md describes them. Seeds under 200 were used to tune the rules.
"""

import argparse
import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from tests.stack.real import events
from tests.stack.real.pager import notices
from tests.stack.real.service import DAY, HOUR, Service, real_calls

RATES = (1, 3, 10, 30, 100, 300, 1000)
WARM_UP = 28 * HOUR
CALM_DAYS, INCIDENTS_EACH, SPACING = 15, 3, 40 * HOUR
CUT_IN_AN_INCIDENT = {0.01: 0.2, 0.05: 0.3, 0.3: 0.75}
# Each kind's fault, its share, and the settings that may change with it.
KINDS = {
    "truncation": [("cut", None, (None, None, "limit", "model", "version"))],
    "stops": [
        ("stop_premature", 0.2, (None, "stops", "model")),
        ("stops collapse", 1, (None, "stops", "model")),
        ("stopped", 0.85, (None, "stops")),
    ],
    "others": [
        ("repetition_loop", 0.2, (None, "model")),
        ("stream_cut", 0.3, (None,)),
        ("client_timeout", 0.3, (None,)),
        ("short", 0.9, (None, "version")),
        ("rpcs", 0.3, (None,)),
    ],
}


@dataclass(frozen=True)
class Incident:
    kind: str
    what: str
    about: frozenset
    rate: int
    start: int
    end: int
    timed: str = ""
    """The row of the table of delays, if it is in that table."""
    at_a_weekend: bool = False


def ordinary_service(random, job, minutes, rate, cut, stopped=0.3, batches=True):
    name = random.choice(["conv", "code"])
    service = Service(job, minutes, [real_calls(random, minutes, name, rate, cut, stopped)])
    service.people.origin = "POST /chat" if random.random() < 0.15 else ""
    service.retried = random.choice([0, 0.2]) if cut < 0.3 else 0
    service.rpcs_cancelled = np.full(minutes, 0.02)

    def now_and_then(days):
        return sorted(map(int, random.integers(0, minutes, random.poisson(minutes / DAY / days))))

    if batches and random.random() < 0.3:
        kind, times, hours = random.choice(list(events.BATCHES)), random.choice([1, 4]), random.integers(1, 4)
        events.nightly_batch(service, random, kind, times, hours, hour=random.integers(1, 3))
    elif batches and random.random() < 0.3:
        events.weekends(service, friday=random.integers(1, 7), part=random.choice([0.05, 0.1, 0.2]))
    for start in now_and_then(days=3):
        events.user_retries(service, start, random.integers(15, 41), random.integers(3, 16))
    for start in now_and_then(days=2):
        events.deploy(service, start)
    for start in now_and_then(days=7):
        events.network_blip(service, start)
    service.gaps = [(start, random.integers(2, 12)) for start in now_and_then(days=7)]
    return service, now_and_then


def calm_services(random):
    for number, rate in enumerate(2 * RATES):
        cut, stopped = random.choice([0.01, 0.05, 0.3]), random.choice([0, 0.05, 0.3, 0.3])
        minutes = WARM_UP + CALM_DAYS * DAY
        service, now_and_then = ordinary_service(random, f"calm-{number}", minutes, rate, cut, stopped)
        for setting in ("model", "limit"):
            service.changes += [(start, setting, f"{number}-{start}") for start in now_and_then(days=15)]
        yield service


def new_services(random):
    """Watched from their first call, for a day."""
    for number, rate in enumerate(RATES):
        cut = random.choice([0.01, 0.05, 0.3])
        service = Service(f"new-{number}", DAY, [real_calls(random, DAY, "conv", rate, cut, 0.3)])
        events.launch(service, 0, (None, {"tokens": 200}, {"tokens": 1, "cut": 1})[random.integers(3)])
        yield service


def staged_services(random, incidents):
    minutes = WARM_UP + INCIDENTS_EACH * SPACING
    for kind, faults in KINDS.items():
        for rate in RATES:
            cut = random.choice(list(CUT_IN_AN_INCIDENT)) if kind == "truncation" else 0.01
            service, _ = ordinary_service(random, f"{kind}-{rate}", minutes, rate, cut)
            for number in range(INCIDENTS_EACH):
                fault, share, changes = faults[random.integers(len(faults))]
                change = changes[random.integers(len(changes))]
                # The last may take 30 hours. The quietest services need hours to show anything.
                shape = random.choice(["step", "long", "drift"]) if number == INCIDENTS_EACH - 1 else "step"
                length = 30 * HOUR if shape != "step" else 2 * HOUR if rate >= 10 else 6 * HOUR
                start = (
                    WARM_UP + number * SPACING + int(random.integers(7 * HOUR if shape != "step" else DAY))
                )
                drift, change = (DAY, None) if shape == "drift" else (0, change)
                events.fault(service, fault, start, length, share or CUT_IN_AN_INCIDENT[cut], change, drift)
                timed = (
                    "" if drift or kind == "others" else "new" if change not in (None, "version") else "same"
                )
                what = f"{fault}, {shape}, {change or 'nothing'} changed, usually {cut:.0%} cut"
                away = service.away is not None and service.away[start : start + length].mean() > 0.5
                about = frozenset([service.job])
                incidents.append(Incident(kind, what, about, rate, start, start + length, timed, bool(away)))
            yield service


def fleets(random, incidents):
    """Four services of unlike sizes share a model, and four a server."""
    minutes = WARM_UP + 12 * HOUR
    for shared, fault in (("model", "cut"), ("server", "stream_cut")):
        start = WARM_UP + int(random.integers(8 * HOUR))
        jobs = {f"{shared}-{rate}": rate for rate in (30, 100, 300, 1000)}
        incidents.append(
            Incident("others", f"a shared {shared}", frozenset([shared, *jobs]), 300, start, start + 120)
        )
        for job, rate in jobs.items():
            service, _ = ordinary_service(random, job, minutes, rate, 0.01, batches=False)
            setattr(service, shared, shared)
            events.fault(service, fault, start, 120, 0.3)
            yield service


@dataclass
class Result:
    calm_days: float
    false: list
    pages: dict
    """For each incident."""


def run(seed):
    random = np.random.default_rng(seed)
    incidents, pages, calm_days = [], [], 0

    def page(services, after):
        found = notices(services, random)
        return [notice for notice in found if notice.severity == "page" and notice.start >= after]

    false = []
    for services, after in ((list(calm_services(random)), WARM_UP), (list(new_services(random)), 0)):
        false += page(services, after)
        calm_days += sum(service.minutes - after for service in services) / DAY
    for services in (staged_services(random, incidents), fleets(random, incidents)):
        pages += page(list(services), WARM_UP)
    # A page for the mending counts against the incident too.
    caused = {
        incident: [
            p
            for p in pages
            if p.about in incident.about
            and p.start - incident.start > 0
            and p.start < incident.end + 4 * HOUR
        ]
        for incident in incidents
    }
    stray = [page for page in pages if not any(page in its for its in caused.values())]
    return Result(calm_days, false + stray, caused)


def caught(incident, pages):
    return bool(pages) and pages[0].start <= incident.end


def report(results):
    months = sum(result.calm_days for result in results) / 30
    false = sum(len(result.false) for result in results)
    incidents = [pair for result in results for pair in result.pages.items()]
    print(f"False pages: {false} in {months:.1f} calm service-months.\n")
    print("| Incidents | Caught | At weekends | Pages for each | Stood to the end |\n" + "|---" * 5 + "|")
    targets = {"at most 1 false page in 6 service-months": false <= months / 6}
    for kind in (*KINDS, "all"):
        own = [(incident, pages) for incident, pages in incidents if kind in ("all", incident.kind)]
        found = [(incident, pages) for incident, pages in own if caught(incident, pages)]
        each = statistics.mean(len(pages) for _, pages in found)
        stood = sum(max(page.end for page in pages) >= incident.end for incident, pages in found)
        away = " of ".join(str(sum(incident.at_a_weekend for incident, _ in some)) for some in (found, own))
        print(f"| {kind.capitalize()} | {len(found)} of {len(own)} | {away} | {each:.2f} | {stood} |")
        if kind in ("truncation", "stops"):
            targets[f"95% of the incidents of {kind}"] = len(found) >= 0.95 * len(own)
    targets["at most 1.1 pages for an incident"] = each <= 1.1

    delays = defaultdict(list)
    for incident, pages in incidents:
        delays[incident.timed, incident.rate].append(pages[0].start - incident.start if pages else np.inf)
    print(f"\n| Median delay in minutes, at calls a minute | {' | '.join(map(str, RATES))} |")
    print("|---" * (1 + len(RATES)) + "|")
    for timed, words in (("new", "With a new limit, stop or model"), ("same", "With none")):
        cells = (
            f"{statistics.median(delays[timed, rate]):.0f}" if delays[timed, rate] else "" for rate in RATES
        )
        print(f"| {words} | {' | '.join(cells)} |")
    return [target for target, met in targets.items() if not met]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[200, 201, 202, 203])
    results = []
    for seed in parser.parse_args().seeds:
        results.append(result := run(seed))
        for page in result.false:
            print(f"Seed {seed}, false: {page}", file=sys.stderr)
        for incident, pages in result.pages.items():
            if len(pages) != 1 or not caught(incident, pages):
                print(f"Seed {seed}, {len(pages)} pages: {incident} {pages}", file=sys.stderr)
    if missed := report(results):
        sys.exit("Missed: " + "; ".join(missed))


if __name__ == "__main__":
    main()
