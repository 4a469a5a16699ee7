"""Requests and replies as bytes."""

import json
import socket
import struct

from tests.support.scripted import chunk, sse

BODY = json.dumps({"model": "m", "stream": True, "messages": [{"role": "user", "content": "Hi"}]}).encode()
CHUNKED = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
UNTIL_CLOSED = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n"
FIRST, LAST, DONE = sse(chunk("It was"), chunk(" fine.", "stop")).steps


def framed(*pieces):
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces)


def post(more=b"", host=b"proxy", path=b"/v1/chat/completions", body=BODY):
    return b"POST %s HTTP/1.1\r\nHost: %s\r\n%sContent-Length: %d\r\n\r\n%s" % (
        path,
        host,
        more,
        len(body),
        body,
    )


def dial(proxy, sent):
    caller = socket.create_connection(("127.0.0.1", proxy.port), timeout=30)
    caller.sendall(sent)
    return caller


def take(end, until=None):
    """What comes up to these closing bytes, or else until the other side closes."""
    got = b""
    while not (until and got.endswith(until)) and (piece := end.recv(2**16)):
        got += piece
    return got


def answer(listener, until=BODY):
    """The upstream's end of the next connection, and the request that came on it."""
    upstream, _ = listener.accept()
    upstream.settimeout(30)
    return upstream, take(upstream, until)


def crosses(sender, receiver, data):
    sender.sendall(data)
    return take(receiver, data) == data


def reset(end):
    end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    end.close()


def endings(spans):
    return [(span["whystop.cause"], span.get("whystop.cancellation.source")) for span in spans]
