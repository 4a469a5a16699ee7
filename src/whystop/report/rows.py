"""A generation as a report needs it, in two parts: what many have in common, and a few numbers of its own.

Generations of one profile are counted together, which is what makes a report fast.
"""

import json
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

from msgspec import Struct

from whystop.model.vocabulary import Cause, Finding, Outcome
from whystop.report.inputs.spans import Attributes, Plain

UNKNOWN = "unknown"
OTHER = "(other)"
"""Stands for the values past a cap."""
UNCOUNTED = -1
ORDINARY = frozenset({Outcome.COMPLETE.value, Outcome.PENDING.value})

OutcomeAndCause = tuple[str, str]
Place = tuple[str, int | None, str | None]
"""A call site: path, line and function."""
Seller = tuple[str | None, str | None]
"""A provider and a server, which decide a model's price."""


class Group(NamedTuple):
    service: str
    model: str
    workload: str
    origin: str | None = None
    """None where a workload is named."""


class Service(NamedTuple):
    name: str
    version: str | None = None
    part: str | None = None
    """The value of the attribute that the run is split by."""


class StoredEnding(Struct, frozen=True, kw_only=True, cache_hash=True):
    """An ending from a file. Its words are plain strings, since a later whystop may know more of them."""

    outcome: str = UNKNOWN
    cause: str = UNKNOWN
    suspect: bool = True
    findings: tuple[str, ...] = ()
    source: str | None = None
    error_type: str | None = None
    status: int | None = None
    stop: str | None = None
    estimated: bool = False
    summary: str | None = None
    timing: tuple[int, int] | None = None
    """The silence before a cut, and the call's age, in seconds."""
    wastes_input: bool = False
    """True on the first generation of a call whose prompt was paid for in vain."""

    @property
    def kind(self) -> OutcomeAndCause:
        return self.outcome, self.cause

    @property
    def looped(self) -> bool:
        return self.cause == Cause.REPETITION or Finding.REPETITION_LOOP in self.findings


class Profile(Struct, frozen=True, kw_only=True, cache_hash=True):
    group: Group
    ending: StoredEnding = StoredEnding()
    instrumentation: str | None = None
    """The scope of another instrumentation's span. None for what whystop saw itself."""
    is_relayed: bool = False
    """True for a gateway's view of a call, which its client may have observed too."""
    gateway: str | None = None
    """The service that relayed the call for the one under which it counts."""
    is_first: bool = True
    """One generation of each call has this, and with it what belongs to the call as a whole."""
    version: str | None = None
    part: str | None = None
    provider: str | None = None
    address: str | None = None
    served_model: str | None = None
    limit: int | None = None
    stops: tuple[str, ...] = ()
    site: Place | None = None
    callers: tuple[str, ...] = ()
    lines: tuple[str, ...] = ()
    checksum: str = ""
    """The callers, their lines and the checksum are as in a `FeatureId`."""
    sample: str | None = None
    """The id that an evaluation harness, or a batch, has for a suspect generation."""
    attempt: int = 1
    overrun: int = 0
    """The tokens that were generated after the stop."""
    untraced: bool = False
    """True if it has no trace, or one whose id was made up for the run file."""

    @property
    def settings(self) -> dict[str, str]:
        """What a user may have changed, as it is shown. A setting that the span does not tell is left out."""
        is_own = self.instrumentation is None
        settings = {
            "limit": str(self.limit) if self.limit is not None else "none" * is_own,
            "stops": json.dumps(self.stops, ensure_ascii=False) if self.stops else "none" * is_own,
            "model": self.group.model,
            "served_model": self.served_model,
            "version": self.version,
        }
        return {name: value for name, value in settings.items() if value}


class Row(NamedTuple):
    profile: Profile
    tokens: int | None
    wasted: int


class Occurrences(NamedTuple):
    """Generations of one profile, as columns. Ids are hashed. A time or an id that is not known is 0."""

    tokens: Sequence[int]
    """`UNCOUNTED` where not known."""
    wasted: Sequence[int]
    ends_ns: Sequence[int]
    spans: Sequence[int]
    parents: Sequence[int]
    responses: Sequence[int]
    """With the second of the call's end added, since caches and some servers repeat response ids."""
    input_tokens: Sequence[int]
    """Read only for suspect calls and retries."""
    trace_ids: Sequence[str]
    """Empty unless the profile is suspect."""

    @property
    def size(self) -> int:
        return len(self.tokens)

    @property
    def output_tokens(self) -> int:
        return sum(tokens for tokens in self.tokens if tokens != UNCOUNTED)

    def where(self, kept: list[bool]) -> "Occurrences":
        return self if all(kept) else Occurrences._make(list(compress(column, kept)) for column in self)


def first(values: Attributes, keys: tuple[str, ...]) -> Plain:
    return next((values[key] for key in keys if key in values), None)


def text(value: Plain) -> str | None:
    return None if value is None else str(value)


def texts(value: Plain) -> tuple[str, ...]:
    """Read an array, a lone value, or an array written as JSON text, as Jaeger stores it."""
    if isinstance(value, str) and isinstance(members := decoded(value), list):
        return tuple(map(str, members))
    return tuple(map(str, value if isinstance(value, list) else [value])) if value else ()


def flag(value: Plain) -> bool:
    """Read a boolean, which Zipkin's protocol turns into text."""
    return value is True or value == "true"


def decoded(value: Plain) -> object:
    """Decode a JSON array or object that is written as text, unless a length limit has cut it."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return None
