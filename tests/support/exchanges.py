import httpx

from tests.support import native


def posted(captured, server, path, body, script):
    server.will_send(script)
    httpx.post(native.root(server) + path, json=body)
    (span,) = captured.spans()
    return span.attributes
