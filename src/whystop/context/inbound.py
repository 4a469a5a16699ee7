"""The request that this service is answering: who sent it, and whether they are still there."""

from collections.abc import Iterable
from contextvars import ContextVar
from functools import cached_property
from time import time_ns
from typing import Protocol
from urllib.parse import unquote

from opentelemetry.trace import Span

from whystop.model.vocabulary import Source
from whystop.scan.patterns import Lazy

LOST = "the source `caller_disconnect`, the calling service, and the route as origin"
"""The warning's text, for a framework whose request hooks could not be installed."""

GRACE_NS = 1_000_000_000
"""A stream that ends this soon after a disconnected request is still blamed on the disconnect."""

# In order of preference. The last two headers are set by Envoy and Linkerd.
_CALLER_HEADERS = ("x-calling-service", "x-envoy-downstream-service-cluster", "l5d-client-id")
_CALLER_BAGGAGE = ("peer.service", "service.name")
_LONGEST_NAME = 128

_KEY = r"^sk-|^AIza|(?=[a-z0-9]*[0-9][a-z])[a-z0-9]{20}|[a-z0-9]{32}"
_PERSON_OR_ID = r"@|://|[0-9a-f]{8}-[0-9a-f]{4}-|[0-9]{7}"
_PRIVATE = Lazy(f"(?i){_KEY}|{_PERSON_OR_ID}")


def looks_private(name: str) -> bool:
    """Whether a caller's name has the shape of a key, an e-mail address or an id."""
    return _PRIVATE.re.search(name) is not None


class Stream(Protocol):
    def request_ended(self, source: str | None) -> None: ...


class Inbound:
    """A request that is being answered. Most make no generation, so all work waits until it is needed.

    A task or a timer that a request starts keeps this object. So `end` must drop all that the request holds.
    """

    left: str | None = None
    """The cancellation source to report. It is set when the caller disconnects."""
    ended_ns: int | None = None
    streams: set[Stream] | None = None
    route: str | None = None
    """The method and the route's template, once the router has chosen one."""
    relayed_for: str | None = None
    callers_span: Span | None = None
    """These two are set by `relay.note`, in a process that relays calls for others."""

    def headers(self) -> Iterable[tuple[str, str]]:
        """The request's headers, with names in lower case."""
        raise NotImplementedError

    def has_ended(self) -> bool:
        return self.ended_ns is not None

    def origin(self) -> str | None:
        return self.route

    def handler(self) -> object:
        """The application's function for this request, where the framework tells."""
        return None

    def caller(self) -> str | None:
        return self._caller if self.ended_ns is None else None

    @cached_property
    def _caller(self) -> str | None:
        named: dict[str, str] = {}
        baggage: dict[str, str] = {}
        for name, value in self.headers():
            if name == "baggage":
                for member in value.split(","):
                    key, _, item = member.partition(";")[0].partition("=")
                    baggage[key.strip()] = item
            else:
                named[name] = value
        candidates = [named.get(name, "") for name in _CALLER_HEADERS]
        candidates += [unquote(baggage.get(key, "")) for key in _CALLER_BAGGAGE]
        # Anyone can send a header, and this goes into spans and logs.
        names = (name.strip() for name in candidates)
        plain = (name for name in names if 0 < len(name) <= _LONGEST_NAME and name.isprintable())
        return next((name for name in plain if not looks_private(name)), None)

    def disconnected(self) -> None:
        self.left = Source.CALLER_DISCONNECT.value

    def source(self) -> str | None:
        """Why the caller left, if that can explain something that is cancelled or closed now."""
        return self.left if self.ended_ns is None or time_ns() - self.ended_ns < GRACE_NS else None

    def note_cancellation(self) -> None:
        """Record that the running task was cancelled by an unknown source."""

    def join(self, stream: Stream) -> None:
        # Atomic, because a handler may open streams on several threads.
        vars(self).setdefault("streams", set()).add(stream)

    def end(self) -> None:
        self.ended_ns, self.route = time_ns(), None
        if self.streams:
            for stream in tuple(self.streams):
                stream.request_ended(self.left)


current: ContextVar[Inbound | None] = ContextVar("whystop.inbound", default=None)
