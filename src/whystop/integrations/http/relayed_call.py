"""A generation that this process answers for another. It is read as a client's is, and so ends the same."""

from collections.abc import Iterable
from time import time_ns
from typing import TypeVar

from whystop import formats
from whystop.context import inbound, origins, relay
from whystop.formats import Format
from whystop.integrations.http.http_call import HttpCall
from whystop.model import Interruption
from whystop.model.features import PROXIED_PREFIX
from whystop.model.vocabulary import Cause, Source
from whystop.process import faults
from whystop.runtime.nesting import Layer

CALLER_LEFT = Interruption(Cause.CANCELLED, Source.CALLER_DISCONNECT.value)

_Kind = TypeVar("_Kind", bound="RelayedCall")
_RawHeaders = Iterable[tuple[bytes, bytes]]


def format_of(method: str, path: str) -> Format | None:
    return formats.at_path(path) if method == "POST" else None


def as_text(headers: _RawHeaders) -> list[tuple[str, str]]:
    return [(name.decode("latin-1").lower(), value.decode("latin-1")) for name, value in headers]


class _RelayedRequest(inbound.Inbound):
    def __init__(self, headers: list[tuple[str, str]]) -> None:
        self._headers = headers

    def headers(self) -> Iterable[tuple[str, str]]:
        return self._headers

    def end(self) -> None:
        self._headers = []  # they hold the caller's key
        super().end()


class RelayedCall(HttpCall):
    @classmethod
    def of(
        cls: type[_Kind], sent_in: Format, url: str, raw_headers: _RawHeaders, body: bytes
    ) -> _Kind | None:
        """Begin the call that a request to the server at `url` asks for, if it asks for a generation."""
        headers = as_text(raw_headers)
        if (encoding := dict(headers).get("content-encoding", "gzip")) not in ("gzip", "identity"):
            named = encoding if encoding in ("br", "deflate", "zstd") else "an unknown encoding"
            faults.report_unobserved(f"a request that is compressed with {named} is not observed")
            return None
        request = _RelayedRequest(headers)
        token = inbound.current.set(request)
        try:
            relay.note()
            return cls.open(sent_in, url, body, dict(headers))
        finally:
            inbound.current.reset(token)
            request.end()

    def begin(self, layer: Layer, subject: object = None) -> bool:
        with origins.inside(PROXIED_PREFIX + self.reader.request.model):
            return super().begin(layer, subject)

    def see_head(self, status: int, headers: dict[str, str]) -> None:
        self.call.heard_ns = time_ns()
        self.headers_came(status, headers)
        self.read_as_bytes()

    def see_piece(self, piece: bytes) -> None:
        call = self.call
        before = call.last_chunk_ns
        call.heard_ns = call.last_chunk_ns = now = time_ns()
        if call.first_chunk_ns is None:
            call.first_chunk_ns = now
        try:
            if now > call.next_look_ns:
                call.note_output(before)
            if self._body is not None:
                self._body.take(piece)
        except Exception:
            call.report_fault()
