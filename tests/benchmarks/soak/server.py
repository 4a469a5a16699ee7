"""A scripted server in a process of its own. The model that a request names says how its reply ends."""

import json
import subprocess
import sys
from collections import deque
from contextlib import contextmanager
from functools import cache

from tests.support import replies
from tests.support.apis import Api
from tests.support.native import NATIVE
from tests.support.scripted import RESET, ScriptedServer, sse, whole

APIS = {"/v1/chat/completions": Api.CHAT, "/v1/responses": Api.RESPONSES, "/v1/messages": Api.MESSAGES}


def answer(request):
    body = json.loads(request.body)
    return _script(request.path, body.get("model"), bool(body.get("stream")))


@cache
def _script(path, model, stream):
    if path not in APIS:
        wire = next(wire for wire in NATIVE if path in wire.paths)
        return wire.script(stream or path != wire.paths[0], "end")
    opening = replies.events(APIS[path])[:2]
    match model:
        case "stalls":
            return sse(*opening, 90.0, done=False)
        case "resets":
            return sse(*opening, 0.05, RESET)
        case "stops-early":
            return sse(*opening, done=False)
        case "fails":
            return whole({"error": {"message": "busy"}}, 500)
        case reason:
            return replies.script(APIS[path], stream, reason=reason)


@contextmanager
def serving():
    command = [sys.executable, "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().strip()


if __name__ == "__main__":
    with ScriptedServer(answer) as server:
        server.received = deque(maxlen=0)
        print(server.url, flush=True)
        sys.stdin.read()
