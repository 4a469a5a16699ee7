"""Asks the running back ends."""

import json
import time
from urllib.parse import urlencode
from urllib.request import Request

from stack.backends import direct


def get(url, **parameters):
    with direct.open(f"{url}?{urlencode(parameters)}", timeout=60) as response:
        return json.load(response)


def post(url, body):
    direct.open(
        Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"}), timeout=60
    ).close()


def until(condition, seconds=120):
    """Returns the first true result. An assertion or a failed request counts as not yet."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = condition()
            assert result, f"still false after {seconds} s"
            return result
        except (AssertionError, OSError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)


def prometheus(backends, path, **parameters):
    return get(f"{backends.url('PROMETHEUS_PORT')}/api/v1/{path}", **parameters)["data"]


def values(backends, query, *labels):
    """The query's values, by those labels."""
    return {
        tuple(sample["metric"].get(label) for label in labels): float(sample["value"][1])
        for sample in prometheus(backends, "query", query=query)["result"]
    }


def search(backends, **query):
    """Every span of the traces that Jaeger finds: its attributes, with `name` and `trace`.

    This is the API behind Jaeger's search page, and takes the same parameters. /api/v3 cannot search by tag.
    """
    found = get(f"{backends.url('JAEGER_PORT')}/api/traces", **query, limit=5000)["data"]
    return [
        {tag["key"]: tag["value"] for tag in span["tags"]}
        | {"name": span["operationName"], "trace": span["traceID"]}
        for trace in found or ()
        for span in trace["spans"]
    ]
