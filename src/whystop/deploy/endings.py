"""The Collector's statements that give another instrumentation's span a cause, from Python's own tables."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping

from whystop.formats.dialects import CLAIMS, ERROR_CODES, ERROR_PHRASES, NATURAL_ENDS, OTHER_LIMITS
from whystop.formats.errors import CANCELLING_ERRORS
from whystop.model import names
from whystop.model.vocabulary import OUTCOME_OF, SUSPECT_FINDINGS, Cause, Finding


def finish_reasons() -> Iterator[str]:
    for cause, words in _weakest_first(CLAIMS):
        yield _ending(cause, _matches('span.cache["reasons"]', rf"\b({_any_of(words)})\b"))
        if cause is Cause.END_OF_TURN:
            unclear = _any_of(word for word in words if word not in NATURAL_ENDS)
            said = _matches('span.cache["reasons"]', rf"\b({unclear})\b")
            yield _ending(Cause.END_OR_STOP, f'{said} and span.attributes["{names.REQUEST_STOPS}"] != nil')


def cancelling_errors() -> Iterator[str]:
    for pattern, source in reversed(CANCELLING_ERRORS.items()):
        raised = _matches('span.cache["error"]', pattern)
        yield f'set(span.cache["cancelled by"], "{source or ""}") where {raised}'


def failing_errors() -> Iterator[str]:
    failed = 'span.cache["failed"] == true'
    said = 'Concat([span.cache["error"], span.status.message], " ")'
    unlimited = f"{failed} and not {_matches(said, f'(?i){OTHER_LIMITS}')}"
    for cause, phrases in _weakest_first(ERROR_PHRASES):
        yield _ending(
            cause, f"{unlimited} and " + _matches("span.status.message", f"(?i){'|'.join(phrases)}")
        )
    for cause, codes in _weakest_first(ERROR_CODES):
        named = _matches('span.cache["error"]', rf"(?i)(^|\.)({_any_of(codes)})$")
        yield _ending(cause, f"{failed} and {named}")


def suspect_findings() -> Iterator[str]:
    """Give the statements that title a complete but suspect call by its first finding."""
    for finding in reversed(Finding):
        if finding in SUSPECT_FINDINGS:
            yield (
                f'set(span.cache["title"], "suspect:{finding}") '
                f'where span.attributes["{names.FINDING_PREFIX}{finding}"] == true '
                f'and span.attributes["{names.OUTCOME}"] == "complete"'
            )


def _weakest_first(table: Mapping[str, Cause]) -> Iterator[tuple[Cause, list[str]]]:
    """Group the words by cause, weakest first, since a later statement overrules an earlier one."""
    for cause in reversed(Cause):
        if words := [word for word, its in table.items() if its is cause]:
            yield cause, words


def _ending(cause: Cause, condition: str) -> str:
    return f'set(span.cache["ending"], ["{OUTCOME_OF[cause]}", "{cause}"]) where {condition}'


def _matches(path: str, pattern: str) -> str:
    return f"IsMatch({path}, {json.dumps(pattern)})"


def _any_of(words: Iterable[str]) -> str:
    return "|".join(map(re.escape, words))
