"""A process that relays calls for others counts each one under the service that called, and in its trace.

Callers choose these names, and each becomes a label on every metric. So a name passes only if it has the
shape of a service's, and a process admits a limited number of them.
"""

from opentelemetry import trace

from whystop.context import inbound
from whystop.model.features import OVERFLOW
from whystop.process import settings
from whystop.scan.patterns import Lazy

# It has no room for the `@` of an address or the space in a person's name, and no number or id starts so.
_SERVICE = Lazy(r"[A-Za-z][A-Za-z0-9._:/-]{0,127}")

_admitted: set[str] = set()


def note(*aliases: str | None) -> None:
    """The request that is being answered is relayed. `aliases` stand in where its headers name no caller."""
    request = inbound.current.get()
    if request is None or request.has_ended():
        return
    name = next((name for name in (request.caller(), *aliases) if name and _is_a_service(name)), None)
    request.relayed_for = name and _capped(name)
    request.callers_span = _callers_span(dict(request.headers()))


def _is_a_service(name: str) -> bool:
    return name in _admitted or bool(_SERVICE.re.fullmatch(name) and not inbound.looks_private(name))


def _capped(name: str) -> str:
    if name not in _admitted and len(_admitted) < settings.read().max_label_values:
        _admitted.add(name)
    return name if name in _admitted else OVERFLOW


def _callers_span(headers: dict[str, str]) -> trace.Span | None:
    # Importing it loads the propagators that `OTEL_PROPAGATORS` names, which most processes never need.
    from opentelemetry import propagate

    span = trace.get_current_span(propagate.extract(headers))
    return span if span.get_span_context().is_valid else None
