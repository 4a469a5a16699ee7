"""A service's calls in each minute, and the per-minute counts that the counting rules would make of them."""

import csv
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from tests.stack.traffic import key

FOLDER = Path(__file__).parents[3].parent / "shared" / "traffic"
START = 1_700_006_400  # a midnight
HOUR, DAY = 60, 24 * 60
BOUNDS = (4, 16, 64, 256, 1024)
# The traces record no endings. A limit stands for the share that it cuts, and so do the longest replies
# for those that end at a stop.
LIMITS = {
    "conv": {0.01: 601, 0.05: 451, 0.2: 400, 0.3: 384},
    "code": {0.01: 251, 0.05: 90, 0.2: 29, 0.3: 17},
}
ENDINGS = {
    "cut": {"whystop_outcome": "truncated", "whystop_cause": "max_tokens"},
    "stopped": {"whystop_outcome": "complete", "whystop_cause": "stop_sequence"},
    "whole": {"whystop_outcome": "complete", "whystop_cause": "end_of_turn"},
    "stream_cut": {"whystop_outcome": "failed", "whystop_cause": "stream_cut"},
    **{
        source: {
            "whystop_outcome": "cancelled",
            "whystop_cause": "cancelled",
            "whystop_cancellation_source": source,
        }
        for source in ("client_timeout", "caller_disconnect")
    },
}
FINDINGS = ("stop_premature", "repetition_loop")


@cache
def trace(name):
    with (FOLDER / f"azure-{name}.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    return {column: np.array([int(row[column]) for row in rows]) for column in rows[0]}


@dataclass
class Calls:
    """One kind of traffic. Every field has a value for each minute, or one for all.

    `shares` are those of each ending, among the calls that the endings before it have left.
    """

    rate: np.ndarray
    shares: dict
    up_to: np.ndarray
    """For each bound, the share of replies that are no longer."""
    length: np.ndarray
    origin: str = ""
    exact: bool = False
    """`rate` is the number of calls, and not their mean."""

    def shorten(self, share, tokens):
        """This share of the replies, in each minute, is this long at most."""
        fits = np.array([tokens <= bound for bound in BOUNDS])[:, None]
        self.up_to = self.up_to + (1 - self.up_to) * share * fits
        self.length = self.length + (np.minimum(self.length, tokens) - self.length) * share


def real_calls(random, minutes, name="conv", rate=300, cut=0.01, stopped=0.0, swing=0.6, **options):
    """Runs of 10 to 60 real minutes in a row, scaled to this mean rate, swinging over the day."""
    columns = trace(name)
    runs = [
        random.integers(len(columns["calls"])) + np.arange(random.integers(10, 61))
        for _ in range(minutes // 10 + 1)
    ]
    minute = np.concatenate(runs)[:minutes] % len(columns["calls"])
    calls = np.maximum(columns["calls"], 1)

    def reaching(tokens):
        return (columns[f"reach_{tokens}"] / calls)[minute]

    daily = 1 - swing * np.cos(2 * np.pi * (np.arange(minutes) - 3 * HOUR) / DAY)
    shares = {
        "stream_cut": 0.003,
        "client_timeout": reaching(LIMITS[name][0.01]),
        "caller_disconnect": 0.03,
        "cut": reaching(LIMITS[name][cut]),
        "stopped": reaching(LIMITS[name][stopped]) if stopped else 0,
        "stop_premature": 0.005,
        "repetition_loop": 0.002,
    }
    return Calls(
        columns["calls"][minute] * rate / columns["calls"].mean() * daily,
        shares,
        np.array([1 - reaching(bound + 1) for bound in BOUNDS]),
        (columns["tokens"] / calls)[minute],
        **options,
    )


def made_calls(rate, tokens=200, origin="", exact=False, **shares):
    """Calls that are all alike, such as a job's."""
    up_to = np.array([[float(tokens <= bound)] for bound in BOUNDS])
    return Calls(rate, defaultdict(float, shares), up_to, np.array(tokens), origin, exact)


@dataclass
class Service:
    job: str
    minutes: int
    traffic: list
    """Its first is the people's."""
    retried: float = 0
    """The share of cut calls that are sent three more times, and cut again."""
    rpcs_cancelled: np.ndarray | None = None
    changes: list = field(default_factory=list)
    """Of (minute, setting, value)."""
    gaps: list = field(default_factory=list)
    """Of (first minute, length): the counts arrive at its end."""
    model: str = ""
    server: str = ""
    born: int = 0
    away: np.ndarray | None = None
    """For each minute, whether most of the people have gone home."""

    @property
    def people(self):
        return self.traffic[0]

    def during(self, start, length):
        minute = np.arange(self.minutes)
        return (minute >= start) & (minute < start + length)

    def series(self, random):
        """Maps each series' labels to its values, with None where it is absent."""
        counts = defaultdict(int)
        for calls in self.traffic:
            for name, labels, count in self._counts(calls, random):
                counts[name, tuple(labels.items())] += count
        for count in counts.values():
            for start, length in self.gaps:
                late = count[start : start + length].sum()
                count[start : start + length] = 0
                count[min(start + length, self.minutes - 1)] += late

        series = {}
        for start, end, now in self._periods():
            who = {"job": self.job, "gen_ai_request_model": now["model"], "whystop_workload": "default"}
            process = {"service_version": now["version"], "server_address": self.server or self.job}
            sent = {"whystop_token_limit": now["limit"], "whystop_request_stops": now["stops"]}
            seconds = START + 60 * np.arange(start, end)
            self._fill(series, key("whystop:settings:seen", **who, **sent), start, seconds)
            for (name, labels), count in counts.items():
                own = (
                    {"job": self.job}
                    if "rpc" in name
                    else {**who, **(process if name == "generations" else {})}
                )
                # As with the SDK, a counter is absent from a restart until it first counts.
                counted = np.flatnonzero(count[start:end] + (name == "replies_up_to"))
                if len(counted):
                    first = start + counted[0]
                    self._fill(
                        series, key(f"whystop:{name}:1m", **own, **dict(labels)), first, count[first:end]
                    )
        return series

    def _fill(self, series, labels, start, values):
        series.setdefault(labels, [None] * self.minutes)[start : start + len(values)] = values.tolist()

    def _periods(self):
        now = {"model": self.model or f"{self.job}-model", "version": "0", "limit": "512", "stops": '["END"]'}
        start = self.born
        for minute, setting, value in [*sorted(self.changes), (self.minutes, "", "")]:
            if minute > start:
                yield start, min(minute, self.minutes), dict(now)
                start = minute
            now[setting] = value

    def _counts(self, calls, random):
        origin = {"whystop_origin": calls.origin} if calls.origin else {}
        made = left = calls.rate.astype(int) if calls.exact else random.poisson(calls.rate)
        for ending in ("stream_cut", "client_timeout", "caller_disconnect", "cut", "stopped"):
            count = random.binomial(left, calls.shares[ending])
            left = left - count
            if ending == "cut" and calls is self.people:
                count = count + 3 * random.binomial(count, self.retried)
            yield "generations", {**origin, **ENDINGS[ending]}, count
        yield "generations", {**origin, **ENDINGS["whole"]}, left
        for name in FINDINGS:
            yield (
                "findings",
                {**origin, "whystop_finding_name": name},
                random.binomial(made, calls.shares[name]),
            )

        bins = np.diff(
            np.maximum.accumulate(calls.up_to + np.zeros(self.minutes)), axis=0, prepend=0, append=1
        )
        lengths = np.cumsum(random.multinomial(made, bins.T), axis=1).T
        for bound, count in zip((*map(str, BOUNDS), "+Inf"), lengths, strict=True):
            yield "replies_up_to", {**origin, "le": bound}, count
        yield "tokens", origin, (made * calls.length).astype(int)
        if self.rpcs_cancelled is not None and calls is self.people:
            edge = {"span_kind": "SPAN_KIND_SERVER", "whystop_rpc_peer": "gateway"}
            yield "rpcs", edge, made.copy()
            cancelled = {**edge, "whystop_cancellation_source": "deadline"}
            yield "rpc_cancellations", cancelled, random.binomial(made, self.rpcs_cancelled)
