"""Sends what a gateway does: its own spans and counts, each marked with the service that called."""

import itertools
import time

from tests.stack.otlp_json import attributes, send, span
from tests.stack.queries import post

NAME, BROKEN, SEEN_TWICE = "gateway", "caller-0", "billing"
CALLERS = [*(f"caller-{number}" for number in range(9)), SEEN_TWICE]
_ENDINGS = {BROKEN: ("truncated", "max_tokens"), SEEN_TWICE: ("failed", "error")}
_CUMULATIVE = 2


def _call(caller):
    outcome, cause = _ENDINGS.get(caller, ("complete", "end_of_turn"))
    return {
        "whystop.relayed_for": caller,
        "gen_ai.request.model": "gpt-relayed",
        "whystop.workload": "default",
        "whystop.outcome": outcome,
        "whystop.cause": cause,
    }


def relay(backends, stop):
    """One call from each caller every two seconds."""
    began = time.time_ns()
    for made in itertools.count(1):
        if stop.wait(2):
            return
        send(backends, NAME, [span("chat", _call(caller)) for caller in CALLERS])
        now = {"startTimeUnixNano": began, "timeUnixNano": time.time_ns()}
        points = [{**now, "asInt": made, "attributes": attributes(_call(caller))} for caller in CALLERS]
        counts = {"dataPoints": points, "isMonotonic": True, "aggregationTemporality": _CUMULATIVE}
        metrics = [
            {"name": "whystop.generations", "sum": counts},
            {"name": "whystop.active", "gauge": {"dataPoints": [{**now, "asInt": 1}]}},
        ]
        resource = {"attributes": attributes({"service.name": NAME, "service.instance.id": "1"})}
        scopes = [{"scope": {"name": "whystop"}, "metrics": metrics}]
        export = {"resourceMetrics": [{"resource": resource, "scopeMetrics": scopes}]}
        post(f"{backends.url('COLLECTOR_HTTP_PORT')}/v1/metrics", export)
