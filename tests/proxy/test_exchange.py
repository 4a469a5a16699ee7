"""Every case and recording gets the verdict that it gets in process, and the bytes that it has directly."""

import json
import socket

import pytest
import requests

from tests.diagnosis.test_cases import CASES, body_of
from tests.integrations.http.test_recordings import exchanges
from tests.proxy.wire import post, take
from tests.support.native import root
from tests.support.recordings import FOLDER, recordings
from tests.support.scripted import DROP, Script
from tests.support.sidecar import sidecar

PATHS = {"chat": "/v1/chat/completions", "completions": "/v1/completions"}
# Whose call it was, how long it took, and what the HTTP library calls its errors.
MAY_DIFFER = (
    "code.",
    "whystop.origin",
    "whystop.callers",
    "whystop.untraced",
    "whystop.attempt",
    "whystop.stream.",
    "gen_ai.response.time",
)


def path_of(api):
    return PATHS.get(api, f"/v1/{api}")


def cases():
    for case in CASES:
        steps = [body_of(case)] + [DROP] * (case.get("then") == "reset")
        script = Script(steps, case["status"], case["content_type"], case.get("headers", {}))
        yield case["name"], case.get("path") or path_of(case["api"]), case["request"], script


def recorded():
    for each in recordings():
        yield (
            each.name,
            path_of(each.api),
            each.request,
            Script([each.body.encode()], each.status, each.content_type),
        )
    for name, record, body in exchanges():
        yield (
            name,
            record["path"],
            record["request"],
            Script([body], record["status"], record["content_type"]),
        )


def on_the_wire(port, path, request):
    with socket.create_connection(("127.0.0.1", port), timeout=30) as caller:
        caller.sendall(post(b"Connection: close\r\n", path=path.encode(), body=json.dumps(request).encode()))
        return take(caller)


def verdict(attributes):
    kept = {name: value for name, value in attributes.items() if not name.startswith(MAY_DIFFER)}
    if "whystop.choices" in kept:
        kept["whystop.choices"] = [
            each | {"whystop.origin": None} for each in json.loads(kept["whystop.choices"])
        ]
    if kept["whystop.cause"] == "stream_cut":
        del kept["error.type"], kept["whystop.summary"]
    return kept


NO_RECORDINGS = pytest.mark.skipif(not FOLDER.is_dir(), reason="the recordings are not part of the project")


@pytest.mark.parametrize("played", [cases, pytest.param(recorded, marks=NO_RECORDINGS)])
def test_the_same_verdicts_and_bytes(captured, server, monkeypatch, played):
    monkeypatch.setattr(
        server.RequestHandlerClass, "date_time_string", lambda _: "Thu, 01 Jan 2026 00:00:00 GMT"
    )
    monkeypatch.setenv("WHYSTOP_EXPORT_STOPS", "raw")  # as they are in a run's file
    captured.instrument()
    expected = []
    with sidecar(root(server)) as proxy, requests.Session() as session:
        for name, path, request, script in played():
            server.default = script
            captured.exporter.clear()
            try:
                session.post(root(server) + path, json=request, allow_redirects=False)
            except requests.exceptions.ChunkedEncodingError:
                assert DROP in script.steps
            expected += [(name, verdict(span.attributes)) for span in captured.spans()]
            assert on_the_wire(proxy.port, path, request) == on_the_wire(server.server_port, path, request), (
                name
            )
        seen = proxy.spans(len(expected))
    assert len(seen) == len(expected) > 100
    for span, (name, in_process) in zip(seen, expected, strict=True):
        assert verdict(span) == in_process, name
