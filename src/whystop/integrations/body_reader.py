"""Turns the bytes of a reply into JSON values, as they pass on their way to the application."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Callable
from io import BytesIO

from whystop.formats.framing import Decoded, Framing, framing_of
from whystop.formats.sse import LARGEST_EVENT
from whystop.process import faults

_BATCH = 8 * 1024
"""Bytes of a stream that are gathered before any is decoded. Nothing is concluded before its end anyway."""
_SEARCHED_CHARS = 1000
_OPENS_AS_TEXT = re.compile(rb"\0\0|[{\[:<]|data|error|event|id|retry").match


class BodyReader:
    """Turns a body's bytes into JSON values for `feed`: one for each event, or one for a whole reply."""

    unreadable = False

    def __init__(
        self, feed: Callable[[object], None], streamed: bool, on_done: Callable[[], None] = lambda: None
    ) -> None:
        self.done = False
        """The stream has said `[DONE]`, and `on_done` was called."""
        self.dropped_any = False
        """A part was past the size that we hold, or a fault of ours has cost us one."""
        self._feed, self._on_done = feed, on_done
        self._framing: Framing | None = None if streamed else _whole
        self._opening = b""
        self._held = bytearray()
        self._inner: BodyReader | None = None
        self._decode_at = _BATCH if streamed else LARGEST_EVENT

    def take(self, piece: bytes) -> None:
        held = self._held
        if len(held) + len(piece) <= self._decode_at:
            held += piece
        else:
            self._take_in_batches(piece)
        # Gateways stop reading here, and that is no cancellation.
        if piece.endswith((b"[DONE]\n\n", b"[DONE]\r\n\r\n")) and self._framing is not _whole:
            self._decode(last=False)
            if self.done:
                self._on_done()

    def catch_up(self) -> None:
        """Feed the events that are held and whole."""
        self._decode(last=False)
        if self._inner is not None:
            self._inner.catch_up()

    def end(self) -> None:
        self._decode(last=True)
        if self._inner is not None:
            self._inner.end()
            self.done, self.dropped_any = self._inner.done, self.dropped_any or self._inner.dropped_any

    def _take_in_batches(self, piece: bytes) -> None:
        at = 0
        while at < len(piece) and not (self.dropped_any and self._framing is _whole):
            room = self._decode_at - len(self._held) + 1
            self._held += piece[at : at + room]
            at += room
            if len(self._held) > self._decode_at:
                self._decode(last=False)

    def _decode(self, last: bool) -> None:
        held, self._held = bytes(self._held), bytearray()
        if not self._opening:
            held = held.removeprefix(BOM_UTF8).lstrip()
            self._opening = held[:8]
        if not held or (self.dropped_any and self._framing is _whole):
            return
        self._framing = self._framing or framing_of(held)
        try:
            values, rest, done = self._framing(held, last)
        except ImportError:
            faults.warn_once("Bedrock's streams cannot be read without botocore; their endings are unknown")
            self.dropped_any = True
            return
        if len(rest) > LARGEST_EVENT:
            self.dropped_any, rest = True, b""
        self._held += rest
        self.done |= done
        if self._framing is not _whole:  # doubling keeps the time that one long event takes in proportion
            self._decode_at = min(max(_BATCH, 2 * len(rest)), LARGEST_EVENT)
        for value in values:
            try:
                if type(value) is bytes:  # a piece of a stream inside this one
                    self._inner = self._inner or BodyReader(self._feed, streamed=True)
                    self._inner.take(value)
                else:
                    self._feed(value)
            except Exception:
                faults.report("read")
                self.dropped_any = True


class EncodedBodyReader(BodyReader):
    """Reads a reply with a `content-encoding`, which a gateway may pass on without decompressing it."""

    def __init__(
        self,
        encoding: str,
        feed: Callable[[object], None],
        streamed: bool,
        on_done: Callable[[], None] = lambda: None,
    ) -> None:
        super().__init__(feed, streamed, on_done)
        self._encoding = encoding
        self._compressed: bytearray | None = None
        self._is_first = True

    def take(self, piece: bytes) -> None:
        if piece and self._is_first:
            self._is_first = False
            self._compressed = None if _OPENS_AS_TEXT(piece) else bytearray()
        if self._compressed is None:
            super().take(piece)
        elif len(self._compressed) < LARGEST_EVENT:
            self._compressed += piece

    def end(self) -> None:
        if self._compressed is not None:
            import urllib3

            held, self._compressed = bytes(self._compressed), None
            try:
                headers = {"content-encoding": self._encoding}
                plain = urllib3.HTTPResponse(BytesIO(held), headers, preload_content=False).read(
                    LARGEST_EVENT
                )
            except urllib3.exceptions.HTTPError:  # it was text after all
                plain = held
            # urllib3 leaves a body as it is where the library for its encoding is missing.
            self.unreadable = (
                not _OPENS_AS_TEXT(plain.removeprefix(BOM_UTF8).lstrip()) or len(plain) >= LARGEST_EVENT
            )
            super().take(b"" if self.unreadable else plain)
        super().end()


def _whole(held: bytes, last: bool) -> Decoded:
    if not last:
        return Decoded([], held)
    text = held.decode(errors="replace")
    try:
        return Decoded([json.loads(text)])
    except (ValueError, RecursionError):
        # The start of some JSON was cut off by whatever ended the call. Anything else is no reply.
        return Decoded([] if text.startswith(("{", "[")) else [text[:_SEARCHED_CHARS]])
