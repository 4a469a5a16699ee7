"""One call as a report needs it, and how whystop's own spans give it."""

from functools import lru_cache
from typing import Any, NamedTuple

from whystop.model import names
from whystop.model.vocabulary import OUTCOME_OF, Cause, Outcome
from whystop.report.otlp import Attributes, Span, items

UNKNOWN = "unknown"
DEFAULT_WORKLOAD = "default"
ORDINARY = frozenset({Outcome.COMPLETE.value, Outcome.PENDING.value})

_OUTCOMES = {cause.value: outcome.value for cause, outcome in OUTCOME_OF.items()}
_MOST_TOKENS = 2**31
_LAST_NANOSECOND = 2**63


class Call(NamedTuple):
    """Words are plain strings, since a file may come from a whystop that knows more of them."""

    group: tuple[str, str, str]
    """Service, model and workload."""
    end_ns: int
    trace_id: str
    endings: tuple[tuple[str, str], ...]
    """Each choice's outcome and cause. The fields below describe the first."""
    suspect: bool
    findings: tuple[str, ...]
    source: str | None
    stops: tuple[str, ...]
    stop: str | None
    limit: int | None
    tokens: int | None
    estimated: bool
    summary: str | None
    site: tuple[str, int | None, str | None] | None
    """Path, line and function."""


def own_call(span: Span) -> Call:
    values = span.attributes
    get = values.get
    cause = str(values[names.CAUSE])
    outcome = str(get(names.OUTCOME) or _OUTCOMES.get(cause, UNKNOWN))
    path, stops = get(names.CODE_PATH), get(names.REQUEST_STOPS)
    return Call(
        group_of(span, get(names.REQUEST_MODEL)),
        end_of(span),
        str(span.fields.get("traceId", "")),
        _endings(outcome, cause, get(names.CAUSES)),
        get(names.SUSPECT, outcome not in ORDINARY) is True,
        _findings(tuple(values)),
        text(get(names.CANCELLATION_SOURCE)),
        tuple(map(str, items(stops))) if stops else (),
        text(get(names.STOP_SEQUENCE)),
        count(get(names.TOKEN_LIMIT)),
        count(get(names.TOKEN_GENERATED)),
        get(names.TOKEN_ESTIMATED) is True,
        text(get(names.SUMMARY)),
        (str(path), count(get(names.CODE_LINE)), text(get(names.CODE_FUNCTION))) if path else None,
    )


def group_of(span: Span, model: Any) -> tuple[str, str, str]:
    workload = span.attributes.get(names.WORKLOAD, DEFAULT_WORKLOAD)
    return _service(span.resource), str(model or UNKNOWN), str(workload)


def end_of(span: Span) -> int:
    """Zero where the span gives no possible time."""
    end_ns = int(span.fields.get("endTimeUnixNano") or 0)
    return end_ns if 0 < end_ns < _LAST_NANOSECOND else 0


def text(value: Any) -> str | None:
    return None if value is None else str(value)


def count(value: Any) -> int | None:
    if value is None:
        return None
    try:
        number = int(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 0 <= number < _MOST_TOKENS else None


def _service(resource: Attributes) -> str:
    """Spelled as Prometheus's `job`, so that a report and a dashboard name it alike."""
    name, namespace = resource.get("service.name", UNKNOWN), resource.get("service.namespace")
    return f"{namespace}/{name}" if namespace else str(name)


@lru_cache(maxsize=1024)
def _endings(outcome: str, cause: str, causes: str | None) -> tuple[tuple[str, str], ...]:
    others = causes.split(",") if causes else []
    if cause in others:
        others.remove(cause)
    outcomes = {**_OUTCOMES, cause: outcome}
    if outcome in ORDINARY:
        # The worst choice leads, so any that was cut behind this one was expected to be.
        outcomes[Cause.MAX_TOKENS.value] = Outcome.COMPLETE.value
    return ((outcome, cause), *((outcomes.get(other, UNKNOWN), other) for other in others))


@lru_cache(maxsize=1024)
def _findings(keys: tuple[str, ...]) -> tuple[str, ...]:
    prefix = names.FINDING_PREFIX
    return tuple(sorted(key.removeprefix(prefix) for key in keys if key.startswith(prefix)))
