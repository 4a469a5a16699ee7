"""Reads whystop's own spans, each of which is the stored form of a verdict."""

from collections.abc import Iterator

from whystop.diagnosis.judging import is_thrown_away
from whystop.model import names
from whystop.model.features import DEFAULT_WORKLOAD, PROXIED_PREFIX
from whystop.model.vocabulary import OUTCOME_OF, Cause, Outcome
from whystop.report.inputs.spans import Attributes, Plain, count
from whystop.report.rows import (
    ORDINARY,
    UNKNOWN,
    Group,
    Profile,
    Row,
    Service,
    StoredEnding,
    decoded,
    flag,
    text,
    texts,
)

_OF_A_CHOICE = frozenset(
    {
        names.OUTCOME,
        names.CAUSE,
        names.SUSPECT,
        names.CANCELLATION_SOURCE,
        names.STOP_SEQUENCE,
        names.TOKEN_ESTIMATED,
        names.SUMMARY,
        names.SAMPLE,
    }
)
_OF_A_FAILURE = frozenset({names.ERROR_TYPE, names.HTTP_STATUS, names.STREAM_SILENT, names.STREAM_AGE})
KEYS = frozenset(
    {
        *_OF_A_CHOICE,
        *_OF_A_FAILURE,
        names.REQUEST_MODEL,
        names.WORKLOAD,
        names.ORIGIN,
        names.RELAYED_FOR,
        names.PROVIDER,
        names.SERVER_ADDRESS,
        names.RESPONSE_MODEL,
        names.TOKEN_LIMIT,
        names.REQUEST_STOPS,
        names.CAUSES,
        names.CHOICES,
        names.CODE_PATH,
        names.CODE_LINE,
        names.CODE_FUNCTION,
        names.CALLERS,
        names.LINES,
        names.LINES_CHECKSUM,
        names.ATTEMPT,
        names.TOKEN_OVERRUN,
        names.UNTRACED,
    }
)
"""With the findings, these are all that this module is given."""

_OUTCOMES = {cause.value: outcome.value for cause, outcome in OUTCOME_OF.items()}
_MOST_CHOICES = 10**6


def is_finding(key: str) -> bool:
    return key.startswith(names.FINDING_PREFIX)


def rows_of(values: Attributes, service: Service, wastes_input: bool | None) -> tuple[Profile | Row, ...]:
    """Give a span's rows. A bare profile stands for the choice whose counts are its own attributes.

    `wastes_input` is None for a span that does not state its waste, as none did before version 0.4.
    """
    entries = decoded(values.get(names.CHOICES))
    if isinstance(entries, list) and entries and all(isinstance(entry, dict) for entry in entries):
        return tuple(_listed(values, entries, service, bool(wastes_input)))
    others = str(values.get(names.CAUSES) or "").split(",")
    return (_profile(values, service, True, wastes_input), *_by_cause_alone(values, others, service))


def unstated_waste(profile: Profile, tokens: int | None) -> int:
    ending = profile.ending
    if not (ending.suspect and is_thrown_away(ending.outcome, ending.findings)):
        return 0
    return (profile.limit if ending.cause == Cause.MAX_TOKENS else None) or tokens or 0


def _listed(
    values: Attributes, entries: list[dict[str, Plain]], service: Service, wastes_input: bool
) -> Iterator[Row]:
    is_first = True
    for entry in entries:
        of_call = _of_call(values, entry.get(names.CAUSE))
        columns = (entry.get(name) for name in (names.TOKEN_GENERATED, names.TOKEN_WASTED, names.SAMPLE))
        lists = [column if isinstance(column, list) else [] for column in columns]
        for at in range(min(count(entry.get("count")) or 1, _MOST_CHOICES)):
            tokens, wasted, sample = (column[at] if at < len(column) else None for column in lists)
            choice = {**of_call, **entry, names.SAMPLE: sample}
            profile = _profile(choice, service, is_first, wastes_input and is_first)
            yield Row(profile, count(tokens), count(wasted) or 0)
            is_first = False


def _by_cause_alone(values: Attributes, causes: list[str], service: Service) -> Iterator[Row]:
    """Rebuild the other choices of a span from before version 0.4, or of one whose list was cut short."""
    lead, outcome = str(values.get(names.CAUSE)), values.get(names.OUTCOME)
    if lead in causes:
        causes.remove(lead)
    for cause in filter(None, causes):
        choice = {**_of_call(values, cause), names.CAUSE: cause}
        if cause == lead and outcome not in ORDINARY:
            choice = {**values, names.SAMPLE: None}
        elif cause == lead or (cause == Cause.MAX_TOKENS and outcome in ORDINARY):
            # The span describes its worst choice, so if that is complete, any cut was an expected one.
            choice[names.OUTCOME] = Outcome.COMPLETE.value
        profile = _profile(choice, service, False, False)
        yield Row(profile, None, unstated_waste(profile, None))


def _of_call(values: Attributes, cause: Plain) -> dict[str, Plain]:
    """What a span says of the call as a whole. Its error is of the choices with the lead's cause."""
    left_out = _OF_A_CHOICE if cause == values.get(names.CAUSE) else _OF_A_CHOICE | _OF_A_FAILURE
    return {key: value for key, value in values.items() if key not in left_out and not is_finding(key)}


def _profile(values: Attributes, service: Service, is_first: bool, wastes_input: bool | None) -> Profile:
    get, ending = values.get, _ending(values, wastes_input)
    path, relayed_for = get(names.CODE_PATH), text(get(names.RELAYED_FOR))
    # A gateway's calls count for the service that made them.
    whose = Service(relayed_for, None, service.part) if relayed_for else service
    return Profile(
        group=group_of(values, whose, str(get(names.REQUEST_MODEL) or UNKNOWN)),
        ending=ending,
        is_relayed=bool(relayed_for) or str(get(names.ORIGIN)).startswith(PROXIED_PREFIX),
        gateway=service.name if relayed_for else None,
        is_first=is_first,
        version=whose.version,
        part=service.part,
        provider=text(get(names.PROVIDER)),
        address=text(get(names.SERVER_ADDRESS)),
        served_model=text(get(names.RESPONSE_MODEL)),
        limit=count(get(names.TOKEN_LIMIT)),
        stops=texts(get(names.REQUEST_STOPS)),
        site=(str(path), count(get(names.CODE_LINE)), text(get(names.CODE_FUNCTION))) if path else None,
        callers=tuple(str(get(names.CALLERS, "")).split()),
        lines=texts(get(names.LINES)),
        checksum=text(get(names.LINES_CHECKSUM)) or "",
        sample=text(get(names.SAMPLE)) if ending.suspect else None,
        attempt=count(get(names.ATTEMPT)) or 1,
        overrun=(count(get(names.TOKEN_OVERRUN)) or 0) * is_first,
        untraced=flag(get(names.UNTRACED)),
    )


def _ending(values: Attributes, wastes_input: bool | None) -> StoredEnding:
    get = values.get
    cause = str(get(names.CAUSE, UNKNOWN))
    outcome = str(get(names.OUTCOME) or _OUTCOMES.get(cause, UNKNOWN))
    findings = tuple(sorted(key.removeprefix(names.FINDING_PREFIX) for key in values if is_finding(key)))
    if wastes_input is None:
        causes = str(get(names.CAUSES) or cause).split(",")
        wastes_input = is_thrown_away(outcome, findings) and set(causes) == {cause}
    return StoredEnding(
        outcome=outcome,
        cause=cause,
        suspect=flag(get(names.SUSPECT)) or outcome not in ORDINARY,
        findings=findings,
        source=text(get(names.CANCELLATION_SOURCE)),
        error_type=text(get(names.ERROR_TYPE)),
        status=count(get(names.HTTP_STATUS)),
        stop=text(get(names.STOP_SEQUENCE)),
        estimated=flag(get(names.TOKEN_ESTIMATED)),
        summary=text(get(names.SUMMARY)),
        timing=_timing(values),
        wastes_input=wastes_input,
    )


def _timing(values: Attributes) -> tuple[int, int] | None:
    try:
        return round(float(str(values[names.STREAM_SILENT]))), round(float(str(values[names.STREAM_AGE])))
    except (KeyError, ValueError, OverflowError):
        return None


def group_of(values: Attributes, service: Service, model: str) -> Group:
    workload = str(values.get(names.WORKLOAD, DEFAULT_WORKLOAD))
    origin = text(values.get(names.ORIGIN) or None) if workload == DEFAULT_WORKLOAD else None
    return Group(service.name, model, workload, origin)
