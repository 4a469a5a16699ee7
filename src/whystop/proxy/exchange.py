"""One request as it goes upstream, and the reading of a copy of its reply. There is no I/O here.

h11 checks and writes the request. The reply is read by httptools, which takes far less time over a chunk.
"""

from urllib.parse import unquote

import h11
import httptools

from whystop.integrations.http.relayed_call import RelayedCall, as_text, format_of
from whystop.model import Interruption
from whystop.model.vocabulary import Cause
from whystop.process import faults
from whystop.proxy.incoming import Incoming
from whystop.proxy.upstream import Upstream

_OFFER_OF_HTTP2 = (b"upgrade", b"http2-settings", b"connection")
_SENT_AGAIN = (307, 308)
"""A client follows these with the same request, which is then the one that ends."""


class ProxiedExchange:
    """The parser calls the methods that start with `on_`."""

    switched = False
    """The connection has left HTTP, as for a websocket."""
    _status = 0
    _wants_no_body = False
    _runs_until_closed = False

    def __init__(self) -> None:
        self._parser: httptools.HttpResponseParser | None = httptools.HttpResponseParser(self)
        self._headers: list[tuple[bytes, bytes]] = []
        self._call: RelayedCall | None = None

    def begin(self, request: Incoming, upstream: Upstream) -> bytes:
        """The bytes to send upstream."""
        head, writer = request.head, h11.Connection(h11.CLIENT)
        self._wants_no_body = head.method == b"HEAD"
        target = upstream.prefix.encode() + head.target
        opening = writer.send(
            h11.Request(method=head.method, target=target, headers=_headers(head, upstream))
        )
        if head.http_version == b"1.0":  # h11 writes only 1.1, whose chunks this caller could not read
            opening = opening.replace(b" HTTP/1.1\r\n", b" HTTP/1.0\r\n", 1)
        body = writer.send(h11.Data(request.body)) if request.body else b""
        try:
            path = target.decode("latin-1")
            if sent_in := format_of(head.method.decode(), unquote(path.partition("?")[0])):
                self._call = RelayedCall.of(sent_in, upstream.origin + path, head.headers, request.body)
        except Exception:
            faults.report("request")
        return opening + body + writer.send(h11.EndOfMessage())

    def read(self, data: bytes) -> bool:
        """Take bytes that the caller has been sent. True where they end the reply, or our following of it."""
        if self._parser is None:
            return False
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade:
            faults.report_unobserved("a websocket passed through the proxy, and its calls are not observed")
            self.switched = True
            self.end()
        except httptools.HttpParserError:  # the caller's own parser may be more lenient
            if self._call is not None:
                self._call.call.partly_read = True
            self.end()
        return self._parser is None

    def cut_by(self, error: Exception | None) -> Interruption | None:
        """What the loss of the upstream's connection means for this reply. None where that is how it ends."""
        if error is None and self._runs_until_closed:
            return None
        return Interruption(Cause.STREAM_CUT, error_type=type(error).__name__ if error else "closed_early")

    def end(self, interruption: Interruption | None = None) -> None:
        pending, self._call, self._parser = self._call, None, None
        if pending is not None:
            pending.call.settle(interruption)

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers.append((name, value))

    def on_headers_complete(self) -> None:
        headers, self._headers = dict(as_text(self._headers)), []
        self._status = 0 if self._parser is None else self._parser.get_status_code()
        if self._status < 200:  # the reply itself is still to come
            return
        self._runs_until_closed = headers.keys().isdisjoint(("content-length", "transfer-encoding"))
        if self._wants_no_body:
            self.end()
        elif self._call is not None and self._status in _SENT_AGAIN and "location" in headers:
            self._call.call.discard()
            self._call = None
            if "//" in headers["location"]:
                faults.report_unobserved("calls that are redirected past the proxy are not observed")
        elif self._call is not None:
            self._call.see_head(self._status, headers)

    def on_body(self, piece: bytes) -> None:
        if self._call is not None:
            self._call.see_piece(piece)

    def on_message_complete(self) -> None:
        if self._status >= 200:
            self.end()


def _headers(head: h11.Request, upstream: Upstream) -> list[tuple[bytes, bytes]]:
    """The caller's own, in its order and spelling, but for those that were meant for this hop."""
    dropped: tuple[bytes, ...] = (b"host", b"expect")
    # Java offers HTTP/2 to every http:// address. An upstream that accepted could not be read.
    if (b"upgrade", b"h2c") in head.headers:
        dropped += _OFFER_OF_HTTP2
    kept = [(name, value) for name, value in head.headers.raw_items() if name.lower() not in dropped]
    return [(b"Host", upstream.authority.encode()), *kept]
