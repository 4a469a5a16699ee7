"""A caller's connection, and the one to the upstream that belongs to it. When either ends, both do.

A task reads the caller's requests. The upstream's bytes come through the callbacks of `asyncio.Protocol`,
since waking a task for each chunk of a stream would cost more than all else that is done with it.
"""

import asyncio
import socket
import ssl
import struct
from contextlib import suppress

from whystop.integrations.http.relayed_call import CALLER_LEFT
from whystop.model import Interruption
from whystop.model.vocabulary import Cause, Source
from whystop.process import faults
from whystop.proxy.exchange import ProxiedExchange
from whystop.proxy.incoming import READ_BYTES, Incoming, Refusal, read_request
from whystop.proxy.upstream import Upstream, UpstreamLink

_SHUT_DOWN = Interruption(Cause.CANCELLED, Source.SHUTDOWN.value)
_LINGER_SECONDS = 5
_RESET = struct.pack("ii", 1, 0)
"""With this as its `SO_LINGER`, closing a socket resets the connection."""


class ProxiedConnection(asyncio.Protocol):
    _link: UpstreamLink | None = None
    _catching_up: "asyncio.Task[None] | None" = None
    _is_draining = False

    def __init__(
        self, upstream: Upstream, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._upstream, self._from_caller, self._to_caller = upstream, reader, writer
        self._exchange = ProxiedExchange()
        self._idle, self._upstream_has_room = asyncio.Event(), asyncio.Event()
        self._idle.set()
        self._upstream_has_room.set()

    async def serve(self) -> None:
        """Pass requests on, until one side has closed and the caller has been sent all that came."""
        with suppress(OSError):  # the caller has gone
            try:
                await self._pass_requests()
            except Refusal as refusal:
                await self._refuse(refusal)
            finally:
                self._close(CALLER_LEFT)
            await self._to_caller.wait_closed()

    def drain(self) -> None:
        """Close as soon as no request or reply is under way."""
        self._is_draining = True
        if self._idle.is_set() and not self._exchange.switched:
            self._close(_SHUT_DOWN)

    def abort(self) -> None:
        self._close(_SHUT_DOWN)
        self._to_caller.transport.abort()

    async def _pass_requests(self) -> None:
        # It reads on while a reply is under way, since that is how a caller's leaving shows.
        data = b""
        while data := data or await self._from_caller.read(READ_BYTES):
            await self._idle.wait()
            await self._upstream_has_room.wait()
            if self._to_caller.is_closing():
                return
            if self._exchange.switched:
                self._send(data)
                data = b""
            else:
                self._idle.clear()
                data = await self._pass_request(await read_request(data, self._from_caller, self._to_caller))

    async def _pass_request(self, request: Incoming) -> bytes:
        self._exchange = ProxiedExchange()
        outgoing = self._exchange.begin(request, self._upstream)
        if self._link is None:
            try:
                self._link = await self._upstream.connect(self)
            except OSError as error:
                self._exchange.end(Interruption(Cause.ERROR, error_type=type(error).__name__))
                reason = f"cannot reach {self._upstream.origin}: {error.strerror or type(error).__name__}"
                if isinstance(error, ssl.SSLCertVerificationError):
                    reason += "; SSL_CERT_FILE can name the authority to trust"
                faults.warn_once(reason)
                raise Refusal(502, reason) from None
            if self._link.tcp.is_closing():
                self.connection_lost(None)
        # A caller that gave up meanwhile is not to be charged for a generation.
        if not (self._from_caller.at_eof() or self._to_caller.is_closing()):
            self._send(outgoing)
        return request.rest

    def _send(self, data: bytes) -> None:
        if self._link is not None and not self._link.transport.is_closing():
            self._link.transport.write(data)

    async def _refuse(self, refusal: Refusal) -> None:
        if self._to_caller.is_closing():
            return
        self._to_caller.write(refusal.reply())
        self._to_caller.write_eof()
        # Closing on a body that is still coming would reset the connection, and lose the reply with it.
        with suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self._discard_the_rest(), _LINGER_SECONDS)

    async def _discard_the_rest(self) -> None:
        while await self._from_caller.read(READ_BYTES):
            pass

    def data_received(self, data: bytes) -> None:
        to_caller = self._to_caller.transport
        if to_caller.is_closing():
            return
        to_caller.write(data)
        if self._exchange.read(data):
            self._idle.set()
            if self._is_draining:
                self.drain()
        if to_caller.get_write_buffer_size() > READ_BYTES and self._link and not self._catching_up:
            self._link.tcp.pause_reading()
            self._catching_up = asyncio.create_task(self._resume_when_sent(self._link.tcp))

    async def _resume_when_sent(self, upstream: asyncio.Transport) -> None:
        with suppress(OSError):  # `serve` meets it too
            await self._to_caller.drain()
        self._catching_up = None
        if not upstream.is_closing():
            upstream.resume_reading()

    def pause_writing(self) -> None:
        self._upstream_has_room.clear()

    def resume_writing(self) -> None:
        self._upstream_has_room.set()

    def connection_lost(self, error: Exception | None) -> None:
        if self._link is None:  # while connecting, which `_pass_request` is about to learn
            return
        if self._to_caller.is_closing():
            self._close(CALLER_LEFT)
            return
        if error is not None and not self._idle.is_set():
            # Where a body runs until the connection closes, only a reset tells the caller that it was cut.
            self._to_caller.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET)
        self._close(self._exchange.cut_by(error))

    def _close(self, interruption: Interruption | None) -> None:
        """The first reason stands. A call that has ended keeps its ending."""
        self._exchange.end(interruption)
        if self._link is not None:
            self._link.transport.close()
        self._to_caller.close()
        self._idle.set()
        self._upstream_has_room.set()
