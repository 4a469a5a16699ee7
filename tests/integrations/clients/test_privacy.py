"""No prompt, output, key, URL credential or server's message reaches telemetry."""

import json

import pytest

from tests.support.apis import Api
from tests.support.paths import create, paths, stream, streaming_response_lines
from tests.support.replies import events, script
from tests.support.scripted import Script, sse, whole

MARKER = "Marker7"
SAID = f"about {MARKER} "
ERROR = {"error": {"message": f"prompt is too long {SAID}", "code": SAID, "type": MARKER, "param": MARKER}}


@pytest.mark.parametrize("path", paths(create, stream, streaming_response_lines), ids=str)
def test_the_marker_goes_nowhere(captured, server, path, caplog):
    inside = f"event: error\ndata: {json.dumps({'type': 'error', **ERROR})}\n\n".encode()
    scripts = [
        script(path.api, path.streamed, [SAID] * 200, "limit"),
        *(script(path.api, path.streamed, [SAID], reason) for reason in (SAID, MARKER, f"error: {MARKER}")),
        sse(*events(path.api, [SAID])[:-2], inside) if path.streamed else whole(ERROR),
        whole(ERROR, 400),
        Script([SAID.encode()], 502, "text/plain"),
    ]
    server.will_send(*scripts)
    field = {Api.COMPLETIONS: "prompt", Api.RESPONSES: "input"}.get(path.api, "messages")
    prompt = [{"role": "user", "content": SAID}] if field == "messages" else SAID

    async def use(resource):
        for _ in scripts:
            await path.attempt(resource, extra_query={"key": MARKER}, **{field: prompt})

    path.run(use, server.url.replace("//", f"//{MARKER}:{MARKER}@"), api_key=MARKER)
    assert len(captured.spans()) == len(scripts)
    assert MARKER.lower() not in (captured.everything() + caplog.text).lower()
