"""All that is known of one call. It is the only input of a verdict, whichever path the call came by."""

from typing import NamedTuple

from whystop.model.generation import Interruption, Reply, Timing
from whystop.model.request import Request
from whystop.model.vocabulary import Finding


class Problem(NamedTuple):
    """One case of a finding in a request. Its template may name `{stop}` and `{other}`."""

    finding: Finding
    template: str
    stop: str | None = None
    other: str | None = None


class Exchange(NamedTuple):
    request: Request
    reply: Reply
    interruption: Interruption | None = None
    steps: tuple[str, ...] = ()
    """The model's latest steps in the conversation, where they repeat."""
    timing: Timing | None = None
    expected: frozenset[str] = frozenset()
    """The outcomes, causes, cancellation sources and findings that the application says are meant."""
    problems: tuple[Problem, ...] = ()
    """The problems that only the request's whole body shows, which a live call never reads."""
