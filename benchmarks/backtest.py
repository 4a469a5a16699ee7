"""The pages on two real weeks of many clients, in Prometheus's engine. docs/figures.md has the method."""

import argparse
import statistics
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

from tests.stack.real.clients import DAY, HOUR, MINUTES, clients
from tests.stack.real.incidents import KINDS
from tests.stack.real.pager import notices
from tests.stack.real.service import Service, during, of_client

USUALLY_CUT = (0.01, 0.05)
SPACING, LEAST_CALLS = 20 * HOUR, 1000


class Result(NamedTuple):
    pages: list
    """Of calm services: the page, whether it was needless, and whether it came soon after another."""
    incidents: list
    """The client, the kind, its start, and the minutes until its page or None."""


def needless(page, feature, usually_cut):
    """Under 10% were cut, or under twice the usual, in the half-hour before it and in that minute too."""
    recent = slice(max(int(page.start) - 30, 0), int(page.start))
    shares = feature.shares["max_tokens"][recent][feature.calls[recent] > 0]
    return page.alert != "WhystopTruncationSpike" or shares.max(initial=0) < max(0.1, 2 * usually_cut)


def with_incidents(usual, random):
    """One in each stretch of the two weeks after the first day, at a time when the client makes calls."""
    service, staged, calm = Service("staged"), [], np.ones(MINUTES, bool)
    stretches = range(DAY, MINUTES - SPACING + 1, SPACING)
    for first, name in zip(stretches, random.permutation(list(KINDS)), strict=True):
        kind = KINDS[name]
        starts = (first + int(offset) for offset in random.permutation(SPACING - 12 * HOUR))
        start = next(
            (one for one in starts if usual.calls[one : one + kind.minutes].sum() >= LEAST_CALLS), None
        )
        if start is not None:
            calm &= ~during(start, kind.minutes)
            service.features += kind.stage(usual.but(calls=usual.calls * during(start, kind.minutes)), random)
            staged.append((name, start + int(np.flatnonzero(usual.calls[start:])[0]), start + kind.minutes))
    service.features.append(usual.but(calls=usual.calls * calm))
    return service, staged


def run(client):
    random = np.random.default_rng(list(client.name.encode()))
    features = {f"calm-{cut}": (of_client(client, cut, random), cut) for cut in USUALLY_CUT}
    staged_service, staged = with_incidents(of_client(client, USUALLY_CUT[0], random), random)
    services = [staged_service, *(Service(job, [feature]) for job, (feature, _) in features.items())]
    pages = defaultdict(list)
    for notice in notices(services, random):
        pages[notice.about].append(notice)

    def delay(name, start, end):
        own = (page for page in pages["staged"] if page.alert == f"Whystop{KINDS[name].alert}")
        return next((max(p.start - start, 0) for p in own if p.end > start and p.start < end + 5), None)

    return Result(
        [
            (
                client.name,
                page,
                needless(page, *features[job]),
                n > 0 and page.start - pages[job][n - 1].start < 6 * HOUR,
            )
            for job in features
            for n, page in enumerate(pages[job])
        ],
        [(client.name, name, start, delay(name, start, end)) for name, start, end in staged],
    )


def report(results):
    """Prints the figures, and returns the targets that they miss."""
    pages = [page for result in results for page in result.pages]
    incidents = [incident for result in results for incident in result.incidents]
    months = len(results) * len(USUALLY_CUT) * 14 / 30
    wrong, repeated = sum(page[2] for page in pages), sum(page[3] for page in pages)
    print(
        f"{len(results)} clients, {months:.1f} service-months: {len(pages)} pages, {wrong} of them needless,"
    )
    print(f"and {repeated} within six hours of the last.\n")
    print("| Incident | Caught | Median minutes to the page |\n|---|---|---|")
    for name in KINDS:
        own = [delay for _, kind, _, delay in incidents if kind == name]
        caught = [delay for delay in own if delay is not None]
        print(f"| {name} | {len(caught)} of {len(own)} | {statistics.median(caught or [np.nan]):.0f} |")
    missed = [incident for incident in incidents if incident[3] is None]
    print(f"| All | {len(incidents) - len(missed)} of {len(incidents)} | |")
    for line in (*(page for page in pages if page[2] or page[3]), *missed):
        print(line, file=sys.stderr)
    targets = {
        "at most 1 needless page in 6 service-months": wrong <= months / 6,
        "under a quarter of pages within six hours of the last": repeated < len(pages) / 4,
        "95% of incidents": len(missed) <= 0.05 * len(incidents),
        "every total failure": not any(KINDS[kind].total for _, kind, *_ in missed),
    }
    return [target for target, met in targets.items() if not met]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", choices=["tuning", "held-out"], default="held-out")
    with ProcessPoolExecutor() as pool:
        short_of = report(list(pool.map(run, clients(parser.parse_args().clients))))
    sys.exit("Missed: " + "; ".join(short_of) if short_of else 0)
