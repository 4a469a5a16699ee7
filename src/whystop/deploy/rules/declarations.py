"""What an alert is declared with. `catalogue` holds the declarations, and the other modules read them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Count:
    """Some of the series of one of `counting`'s per-minute counts."""

    name: str
    matchers: str = ""

    def selector(self, *more: str) -> str:
        matchers = ", ".join(one for one in (self.matchers, *more) if one)
        return f"whystop:{self.name}:1m" + (f"{{{matchers}}}" if matchers else "")


@dataclass(frozen=True)
class Subject:
    """What has a baseline and a page of its own, within a service."""

    name: str
    labels: tuple[str, ...]
    words: str
    """How a page names one, as a template."""
    by_origin: bool = False
    """Where no workload is named, each origin is judged apart, beside the whole."""


@dataclass(frozen=True)
class Population:
    """The trials among which events are counted."""

    name: str
    counted: Count
    subject: Subject
    words: str


@dataclass(frozen=True)
class Signal:
    """A share that is watched: the events `counted`, `among` some trials."""

    name: str
    counted: tuple[Count, ...]
    among: Population
    words: str = ""
    """Ends the sentence "3 of 10 replies ..."."""
    bad: Literal["rise", "fall"] = "rise"
    """A fall is watched as a rise of the other trials, and `words` are about those."""
    kind: str = ""
    """A label whose values are judged apart."""
    overlapping: bool = False
    """One event may be in several of the counts, so the largest is taken and not their sum."""
    traces: Mapping[str, str | bool] = field(default_factory=dict)
    """The span attributes that find its events. `{kind}` stands for the kind."""
    mostly: tuple[str, ...] = ()
    """The labels whose commonest value a page gives. The first that is set wins."""
    follows_changes: bool = False
    """A limit, stop, model or version can cause it, so after a new one less evidence is needed."""
    always_a_fault: bool = False
    """It is judged in a workload that has no past too, against `new_workload_share`."""
    comes_in_bursts: bool = False
    """As from a deploy. Unless a setting has changed, one of up to five minutes is left out."""
    largest_burst: float | None = None
    """A share that is further than this above the usual one is not taken for such a burst."""
    lasting: str = ""
    """The tunable with the share that is too high, whatever is usual."""
    points: str = ""
    """A tunable, for more points above the usual share than `rise_points`."""
    ratio: str = ""
    """A tunable, for a multiple of the usual share that the line must reach."""
    events: str = ""
    """A tunable, for more events than `rise_events`."""
    with_mean: "Signal | None" = None
    """It counts only while this mean is under `collapse_ratio` of its usual value."""


@dataclass(frozen=True)
class Alert:
    """Fires while one of its signals has an incident, for each subject."""

    name: str
    sends: Literal["page", "ticket"]
    summary: str
    signals: tuple[Signal, ...]
    after: str = ""
    """Of several alerts that one fault raises, the one that says most waits least, and inhibits the rest."""
    keep: str = ""
    lasting: bool = False
    """It also fires while the share is over the signal's `lasting` tunable."""
    reach: Literal["any", "generating", "other"] = "any"
    """For RPCs: whether the edge leads to a service that generates."""
    yields_to: "tuple[SharedAlert, str] | None" = None
    """An alert that speaks for this one in the services that it names, and for which series."""


@dataclass(frozen=True)
class SharedAlert:
    """Pages once for a fault that several services have, through a model or a server that they share."""

    name: str
    summary: str
    signal: Signal
    shared: str
    """The label that they share."""
    words: str
    verdict: str
    """The name of the recorded series that lists them."""
    keep: str
    """Outlasts the alerts that it inhibits."""
