"""One rate-limited log record for each suspect ending."""

import json
import math
import time

from whystop.model import Ending, names
from whystop.runtime import faults
from whystop.sinks import log_api
from whystop.sinks.routes import Routes
from whystop.sinks.settled import SettledCall
from whystop.sinks.spans import Attributes, site_attributes

_WINDOW_SECONDS = 60
_RECORDS_PER_WINDOW = 10
_WARNINGS_PER_WINDOW = 1


class SuspectLog:
    """Each cause has an allowance of its own, so that a flood of one kind cannot hide another."""

    def __init__(self, routes: Routes, warn_without_provider: bool) -> None:
        self._routes = routes
        self._warn_without_provider = warn_without_provider
        self._window_began = -math.inf
        self._written: dict[object, int] = {}
        self._suppressed: dict[object, int] = {}

    def write(self, call: SettledCall) -> None:
        for ending in call.endings:
            if ending.suspect:
                self._write(call, ending)

    def _write(self, call: SettledCall, ending: Ending) -> None:
        logger = self._routes.logger
        if logger is None and not self._warn_without_provider:
            return
        kind = ending.cause
        if not self._allow(kind, _WARNINGS_PER_WINDOW if logger is None else _RECORDS_PER_WINDOW):
            self._suppressed[kind] = self._suppressed.get(kind, 0) + 1
            return
        attributes = {
            names.PROVIDER: call.request.provider,
            names.REQUEST_MODEL: call.request.model,
            names.WORKLOAD: call.workload,
            names.OUTCOME: ending.outcome.value,
            names.CAUSE: ending.cause.value,
            names.CANCELLATION_SOURCE: ending.cancellation_source,
            names.SUMMARY: ending.summary,
            names.CALLER: call.caller,
            names.LOG_SUPPRESSED: self._suppressed.pop(kind, None),
            **site_attributes(call),
        }
        known = {name: value for name, value in attributes.items() if value is not None}
        if logger is None:
            _warn(call, ending, known)
        else:
            log_api.emit_warning(logger, ending.summary or "", known, call.context, call.end_ns)

    def _allow(self, kind: object, allowance: int) -> bool:
        now = time.monotonic()
        if now - self._window_began >= _WINDOW_SECONDS:
            self._window_began, self._written = now, {}
        written = self._written[kind] = self._written.get(kind, 0) + 1
        return written <= allowance


def _warn(call: SettledCall, ending: Ending, attributes: Attributes) -> None:
    span = call.span.get_span_context()
    details = {
        "model": call.request.model,
        "workload": call.workload,
        "source": ending.cancellation_source,
        "caller": call.caller,
        "at": call.site and f"{call.site.path}:{call.site.line}",
        "trace_id": span.is_valid and f"{span.trace_id:032x}",
        "span_id": span.is_valid and f"{span.span_id:016x}",
        "suppressed": attributes.get(names.LOG_SUPPRESSED),
    }
    # Quoted, so that a name cannot forge a log line or move the cursor.
    pairs = " ".join(f"{key}={json.dumps(value)}" for key, value in details.items() if value)
    faults.logger.warning("whystop: %s (%s): %s %s", ending.outcome, ending.cause, ending.summary, pairs)
