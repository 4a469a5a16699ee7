"""What happens to a service: ordinary events, which must not page, and incidents, which must page once."""

import numpy as np

from tests.stack.real.service import DAY, HOUR, made_calls

BATCHES = {
    "cuts": {"cut": 0.4},
    "stops": {"stopped": 0.95},
    "no stops": {"stopped": 0.0},
    "short": {"tokens": 3},
}


def user_retries(service, start, calls=30, minutes=10):
    """One user sends the same long prompt again and again."""
    rate = np.bincount(start + np.arange(calls) * minutes // calls, minlength=service.minutes)
    origin = service.people.origin
    service.traffic.append(made_calls(rate[: service.minutes], 1000, origin, exact=True, cut=1))


def nightly_batch(service, random, kind, times=4, hours=2, hour=2):
    """Up to 20 minutes early or late, and up to 30% larger or smaller."""
    rate = np.zeros(service.minutes)
    for midnight in range(0, service.minutes, DAY):
        start = midnight + hour * HOUR + random.integers(-20, 21)
        rate[service.during(start, hours * HOUR)] = (
            times * service.people.rate.mean() * random.uniform(0.7, 1.3)
        )
    service.traffic.append(made_calls(rate, origin=service.people.origin and "task nightly", **BATCHES[kind]))


def weekends(service, friday, part=0.1, staying=0.02):
    """A job that is always cut one time in five goes on, while people go home over four hours."""
    job = np.full(service.minutes, part * service.people.rate.mean())
    service.traffic.append(made_calls(job, origin=service.people.origin and "task digest", cut=0.2))
    since_evening = (np.arange(service.minutes) - friday * DAY - 17 * HOUR) % (7 * DAY)
    present = np.interp(since_evening, [0, 4 * HOUR, 62 * HOUR, 65 * HOUR], [1, staying, staying, 1])
    present[: friday * DAY] = 1
    service.people.rate, service.away = service.people.rate * present, present < 0.5


def deploy(service, start):
    """A new version. For two minutes, a fifth of the callers are cut off."""
    service.changes.append((start, "version", f"v{start}"))
    rolling = service.during(start, 2)
    service.people.shares["caller_disconnect"] = np.where(
        rolling, 0.2, service.people.shares["caller_disconnect"]
    )
    if service.rpcs_cancelled is not None:
        service.rpcs_cancelled = np.where(rolling, 0.2, service.rpcs_cancelled)


def network_blip(service, start):
    service.people.shares["stream_cut"] = np.where(
        service.during(start, 1), 0.5, service.people.shares["stream_cut"]
    )


def launch(service, start, smoke_test=None):
    """No traffic before `start`. A smoke test's 300 calls come first, and take ten minutes."""
    service.born = start
    service.people.rate = service.people.rate * (np.arange(service.minutes) >= start + 15 * bool(smoke_test))
    if smoke_test:
        service.traffic.append(made_calls(30.0 * service.during(start, 10), **smoke_test))


def fault(service, kind, start, minutes, share, change=None, drift=0):
    """A share steps up for some minutes, or climbs for the first `drift` of them.

    `change` is a setting that takes a new value with it, and its old one again afterwards.
    A step affects the service's jobs too. A drift comes of what people ask, and does not.
    """
    strength = service.during(start, minutes) * np.clip(
        (np.arange(service.minutes) - start + 1) / (drift or 1), 0, 1
    )
    if change:
        mended = {
            "limit": "512",
            "stops": '["END"]',
            "model": f"{service.job}-model",
            "version": f"fix{start}",
        }
        service.changes += [(start, change, f"{start}"), (start + minutes, change, mended[change])]
    if kind == "rpcs":
        service.rpcs_cancelled = service.rpcs_cancelled + strength * share
        return
    usual = np.median(service.people.shares.get(kind, 0))
    for calls in service.traffic[:1] if drift else service.traffic:
        _affect(calls, kind, strength * (share - usual) / (1 - usual), change)


def _affect(calls, kind, part, change):
    """This part of the calls, in each minute, get the fault and the symptoms that must not page as well."""
    if kind == "stops collapse":
        calls.shares["stopped"] = calls.shares["stopped"] * (1 - part)
    elif kind != "short":
        for ending in (kind, "stopped") if kind == "stop_premature" else (kind,):
            calls.shares[ending] = 1 - (1 - calls.shares[ending]) * (1 - part)
    if kind in ("short", "stop_premature"):
        calls.shorten(part, 4)
    elif kind == "cut" and change == "limit":
        calls.shorten(part, 16)
