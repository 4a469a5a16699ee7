"""A scripted server in a process of its own. The model that a request names says how its reply ends."""

import asyncio
import json
import os
import re
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from functools import cache
from itertools import groupby

from tests.support import replies
from tests.support.apis import Api
from tests.support.native import NATIVE
from tests.support.scripted import RESET, sse, whole

APIS = {"/v1/chat/completions": Api.CHAT, "/v1/responses": Api.RESPONSES, "/v1/messages": Api.MESSAGES}
_LENGTH = re.compile(rb"(?i)content-length: *(\d+)")


async def serve(reader, writer):
    """Not `ScriptedServer`, which would take as long as the client over each of a million calls."""
    with suppress(ConnectionError, asyncio.IncompleteReadError), closing(writer):
        while True:
            head = await reader.readuntil(b"\r\n\r\n")
            body = json.loads(await reader.readexactly(int(_LENGTH.search(head)[1])))
            path = head.split(b" ", 2)[1].decode()
            for step in _steps(path, body.get("model"), bool(body.get("stream"))):
                if step is RESET:
                    return writer.transport.abort()
                writer.write(step) if isinstance(step, bytes) else await asyncio.sleep(step)


@cache
def _steps(*asked):
    script = _script(*asked)
    head = f"HTTP/1.1 {script.status} -\r\nContent-Type: {script.content_type}\r\n"
    head += "Transfer-Encoding: chunked\r\n\r\n"
    chunks = (b"%x\r\n%s\r\n" % (len(s), s) if isinstance(s, bytes) else s for s in (*script.steps, b""))
    runs = groupby((head.encode(), *chunks), type)
    return [b"".join(run) if kind is bytes else next(run) for kind, run in runs]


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


async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", 0, backlog=1024)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await asyncio.to_thread(sys.stdin.read)
    os._exit(0)  # replies that stall would hold up the loop's end


if __name__ == "__main__":
    asyncio.run(main())
