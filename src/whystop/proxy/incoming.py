"""Reads a caller's request, and words the few replies that the proxy gives by itself."""

import asyncio
import json
from http import HTTPStatus
from typing import NamedTuple

import h11

from whystop.process import faults

LARGEST_BODY = 64 * 2**20
LARGEST_HEAD = 2**18
READ_BYTES = 2**16


class Refusal(Exception):
    """The request is not forwarded, and the connection ends with this reply."""

    def __init__(self, status: int, message: str) -> None:
        self._status, self._message = HTTPStatus(status), message

    def reply(self) -> bytes:
        """Write the reply, in the shape that the vendors' clients show to their users."""
        error = {"type": "proxy_error", "message": f"whystop proxy: {self._message}"}
        body = json.dumps({"type": "error", "error": error})
        return (
            f"HTTP/1.1 {self._status.value} {self._status.phrase}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body)}\r\nConnection: close\r\n\r\n{body}"
        ).encode()


class Incoming(NamedTuple):
    head: h11.Request
    body: bytes
    rest: bytes
    """What the caller has already sent after it."""


async def read_request(
    opening: bytes, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> Incoming:
    """Read the request that begins with `opening`. A bad or unfinished one raises `Refusal`."""
    parser = h11.Connection(h11.SERVER, LARGEST_HEAD)
    parser.receive_data(opening)

    async def next_event() -> object:
        try:
            while (event := parser.next_event()) is h11.NEED_DATA:
                if parser.they_are_waiting_for_100_continue:
                    writer.write(parser.send(h11.InformationalResponse(status_code=100, headers=[])))
                parser.receive_data(await reader.read(READ_BYTES))
        except h11.RemoteProtocolError as error:
            raise Refusal(error.error_status_hint, "this is no valid HTTP/1.1 request") from None
        return event

    head = await next_event()
    if not isinstance(head, h11.Request) or head.method == b"CONNECT" or not head.target.startswith(b"/"):
        raise Refusal(400, "it forwards only to its upstream; use it as a base URL, and not as HTTP_PROXY")
    headers = dict(head.headers)
    # Two servers may disagree on where such a body ends, and take its tail for another request.
    if b"content-length" in headers and b"transfer-encoding" in headers:
        raise Refusal(400, "a request has either Content-Length or Transfer-Encoding")
    _check_size(int(headers.get(b"content-length", 0)))
    body = bytearray()
    while isinstance(event := await next_event(), h11.Data):
        body += event.data
        _check_size(len(body))
    return Incoming(head, bytes(body), parser.trailing_data[0])


def _check_size(size: int) -> None:
    if size > LARGEST_BODY:
        reason = f"a request's body may have at most {LARGEST_BODY >> 20} MB"
        faults.report_unobserved(f"the proxy refused a call, which is not counted: {reason}")
        raise Refusal(413, reason)
