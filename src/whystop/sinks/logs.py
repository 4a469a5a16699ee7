"""One rate-limited log record for each suspect ending."""

import json
import math
import time

from whystop.export import log_api
from whystop.export.routes import Routes
from whystop.model import features, names
from whystop.model.verdict import ChoiceVerdict
from whystop.model.vocabulary import name_ending
from whystop.process import faults
from whystop.sinks.settled import SettledCall
from whystop.sinks.spans import Attributes, site_attributes

_WINDOW_SECONDS = 60
_RECORDS_PER_WINDOW = 10
_WARNINGS_PER_WINDOW = 1
_PROBLEMS_PER_WINDOW = 100
"""Past this many, those of one cause share an allowance."""
_MOST_SUPPRESSED = 1000


class SuspectLog:
    """Logs suspect endings, at a limited rate.

    Each problem has an allowance of its own, so that a flood of one cannot hide another.
    """

    def __init__(self, routes: Routes, warn_without_provider: bool) -> None:
        self._routes = routes
        self._warn_without_provider = warn_without_provider
        self._window_began = -math.inf
        self._written: dict[object, int] = {}
        self._suppressed: dict[object, int] = {}

    def write(self, call: SettledCall) -> None:
        for index, choice in enumerate(call.verdict.choices):
            if choice.suspect:
                self._write(call, choice, index)

    def _write(self, call: SettledCall, choice: ChoiceVerdict, index: int) -> None:
        shown = call.exported
        origin, summary = call.origin_of(index, shown.origin), shown.summaries[index] or ""
        logger = self._routes.logger
        if logger is None and not self._warn_without_provider:
            return
        problem = self._problem(call, choice, origin)
        written = self._written[problem] = self._written.get(problem, 0) + 1
        if written > (_WARNINGS_PER_WINDOW if logger is None else _RECORDS_PER_WINDOW):
            has_room = problem in self._suppressed or len(self._suppressed) < _MOST_SUPPRESSED
            counted_as = problem if has_room else choice.cause
            self._suppressed[counted_as] = self._suppressed.get(counted_as, 0) + 1
            return
        suppressed = self._suppressed.pop(problem, 0) + self._suppressed.pop(choice.cause, 0)
        attributes = {
            names.PROVIDER: call.exported.request.provider,
            names.REQUEST_MODEL: call.exported.request.model,
            names.WORKLOAD: call.workload,
            names.ORIGIN: origin,
            names.OUTCOME: choice.outcome.value,
            names.CAUSE: choice.cause.value,
            names.CANCELLATION_SOURCE: choice.decision.source,
            names.SUMMARY: summary,
            names.CALLER: call.caller,
            names.LOG_SUPPRESSED: suppressed or None,
            **site_attributes(call),
        }
        known = {name: value for name, value in attributes.items() if value is not None}
        if logger is None:
            _warn(call, choice, known)
        else:
            log_api.emit_warning(logger, summary, known, call.context, call.end_ns)

    def _problem(self, call: SettledCall, choice: ChoiceVerdict, origin: str | None) -> object:
        now = time.monotonic()
        if now - self._window_began >= _WINDOW_SECONDS:
            self._window_began, self._written = now, {}
        feature = features.feature(call.workload, origin)
        line = call.site and (call.site.path, call.site.line)
        problem = (line, feature, choice.cause, *choice.findings)
        has_room = problem in self._written or len(self._written) < _PROBLEMS_PER_WINDOW
        return problem if has_room else choice.cause


def _warn(call: SettledCall, choice: ChoiceVerdict, attributes: Attributes) -> None:
    span = call.span.get_span_context()
    details = {
        "model": call.exported.request.model,
        "workload": call.workload,
        "origin": attributes.get(names.ORIGIN),
        "source": choice.decision.source,
        "caller": call.caller,
        "at": call.site and call.site.place,
        "trace_id": span.is_valid and f"{span.trace_id:032x}",
        "span_id": span.is_valid and f"{span.span_id:016x}",
        "suppressed": attributes.get(names.LOG_SUPPRESSED),
    }
    # Quoted, so that a name cannot forge a log line or move the cursor.
    pairs = " ".join(f"{key}={json.dumps(value)}" for key, value in details.items() if value)
    faults.logger.warning(
        "whystop: %s: %s %s", name_ending(choice.outcome, choice.cause), attributes[names.SUMMARY], pairs
    )
