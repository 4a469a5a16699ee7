"""Sends spans as a service in another language would: OTLP JSON, with no whystop in it."""

import secrets
import time

from tests.stack.queries import post

SERVER, CLIENT = 2, 3


def _value(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": [_value(item) for item in value]}}
    return {{bool: "boolValue", int: "intValue", str: "stringValue"}[type(value)]: value}


def attributes(plain):
    return [{"key": key, "value": _value(value)} for key, value in plain.items()]


def span(name, plain=None, kind=CLIENT, error=False, trace=None, message=None):
    now = time.time_ns()
    return {
        "traceId": trace or secrets.token_hex(16),
        "spanId": secrets.token_hex(8),
        "name": name,
        "kind": kind,
        "startTimeUnixNano": now - 10**9,
        "endTimeUnixNano": now,
        "attributes": attributes(plain or {}),
        "status": {"code": 2 if error else 0, "message": message or ""},
    }


def export(service, spans, **resource):
    about = {"attributes": attributes({"service.name": service, **resource})}
    return {
        "resourceSpans": [{"resource": about, "scopeSpans": [{"scope": {"name": "other"}, "spans": spans}]}]
    }


def send(backends, service, spans, **resource):
    post(f"{backends.url('COLLECTOR_HTTP_PORT')}/v1/traces", export(service, spans, **resource))
