"""A real HTTP server on loopback that sends scripted replies, for endings that no model gives on demand."""

import json
import socket
import struct
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()
"""A step: send nothing more until the server closes."""
RESET = object()
"""A step: reset the connection. The client may lose bytes that it has not read yet."""
DROP = object()
"""A step: close the connection in mid-body, after all that was sent has been delivered."""


@dataclass
class Script:
    """Steps are bytes to send, seconds to wait, an Event to wait for, HANG, RESET or DROP."""

    steps: list
    status: int = 200
    content_type: str = "application/json"
    headers: dict = field(default_factory=dict)
    before_headers: object = None


def whole(body, status=200, **options):
    return Script([json.dumps(body).encode()], status, **options)


def sse(*steps, done=True):
    """A stream with each dict as one event, named by its "type" where it has one."""

    def event(data):
        name = f"event: {data['type']}\n" if "type" in data else ""
        return f"{name}data: {json.dumps(data)}\n\n".encode()

    encoded = [event(step) if isinstance(step, dict) else step for step in steps]
    return Script(encoded + [b"data: [DONE]\n\n"] * done, content_type="text/event-stream")


def usage(tokens):
    return {"prompt_tokens": 9, "completion_tokens": tokens, "total_tokens": 9 + tokens}


def completion(text="Hello there.", reason="stop", tokens=3, **choice):
    message = {"role": "assistant", "content": text}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "served-model",
        "choices": [{"index": 0, "message": message, "finish_reason": reason, **choice}],
        "usage": usage(tokens),
    }


def chunk(text=None, reason=None, index=0, **top):
    delta = {} if text is None else {"content": text}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion.chunk",
        "created": 1,
        "model": "served-model",
        "choices": [{"index": index, "delta": delta, "finish_reason": reason}],
        **top,
    }


@dataclass
class Received:
    method: str
    path: str
    headers: dict
    body: bytes


class ScriptedServer(ThreadingHTTPServer):
    """Sends the queued scripts in order, then `default`: a script, or a function of the request."""

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, default=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.default = default or whole(completion())
        self.queued = deque()
        self.received = []
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def will_send(self, *scripts):
        self.queued.extend(scripts)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients that leave early are what these tests are about."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Received(self.command, self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.received.append(request)
        script = self.server.queued.popleft() if self.server.queued else self.server.default
        if callable(script):
            script = script(request)
        if script.before_headers is not None and not self._take(script.before_headers):
            return
        self.send_response(script.status)
        headers = {"Content-Type": script.content_type, "Transfer-Encoding": "chunked", **script.headers}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if all(self._take(step) for step in script.steps):
            self.wfile.write(b"0\r\n\r\n")

    do_GET = do_PUT = do_POST

    def _take(self, step):
        if step is DROP:
            self.close_connection = True
            return False
        if step is HANG or step is RESET:
            if step is HANG:
                self.server.closing.wait()
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
            self.close_connection = True
            return False
        if isinstance(step, threading.Event):
            step.wait(60)
        elif not isinstance(step, bytes):
            self.server.closing.wait(step)
        elif step:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(step), step))
        return True

    def log_message(self, *args):
        pass
