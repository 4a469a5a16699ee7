"""A scripted server in a process of its own. The model that a request names says how its reply ends."""

import json
import subprocess
import sys
from collections import deque
from contextlib import contextmanager

from tests.support import replies
from tests.support.apis import Api
from tests.support.scripted import RESET, ScriptedServer, sse, whole

APIS = {"/v1/chat/completions": Api.CHAT, "/v1/responses": Api.RESPONSES, "/v1/messages": Api.MESSAGES}
NATIVE = {
    "/v1/models/end:generateContent": {
        "candidates": [{"content": {"parts": [{"text": "Hello."}]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 2},
    },
    "/v1/model/end/converse": {
        "output": {"message": {"role": "assistant", "content": [{"text": "Hello."}]}},
        "stopReason": "end_turn",
        "usage": {"inputTokens": 9, "outputTokens": 2},
    },
}


def answer(request):
    if request.path in NATIVE:
        return whole(NATIVE[request.path])
    api, body = APIS[request.path], json.loads(request.body)
    opening = replies.events(api)[:2]
    match body["model"]:
        case "stalls":
            return sse(*opening, 90.0, done=False)
        case "resets":
            return sse(*opening, 0.05, RESET)
        case "stops-early":
            return sse(*opening, done=False)
        case "fails":
            return whole({"error": {"message": "busy"}}, 500)
        case reason:
            return replies.script(api, body.get("stream"), reason=reason)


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
