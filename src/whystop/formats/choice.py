"""Gathers one choice from the pieces of a reply, and hands its output to the scanner in blocks."""

import json
from collections.abc import Callable

from whystop.formats.calls import Calls
from whystop.formats.dialects import NATURAL_ENDS, STOP_MARKERS
from whystop.formats.reasons import Reason
from whystop.model import Request
from whystop.model.vocabulary import Cause
from whystop.scan import ChoiceScanner

TokenCounter = Callable[[str], int | None]
"""Counts a text's tokens in the model's own encoding; None while that is not at hand."""

# What a piece is. From 0 up, it belongs to the arguments of the tool call with that index.
TEXT = -1
REASONING = -2
UNSCANNED = -3
"""It costs tokens but is no answer to inspect: a refusal, the input of a tool that takes free text."""

BLOCK = 6144
PIECE_WEIGHT = 12
"""A piece takes this much of a block besides its characters, as a short string is mostly overhead."""

# Most servers send a token a chunk. Where the mean chunk is longer than a token can be, length says more.
_LONGEST_MEAN_TOKEN_BYTES = 6.5
_MEAN_TOKEN_BYTES = 4.2
_TOKENS_AROUND_A_CALL = 12
"""A tool call's name and markup, which the reply does not show as output."""


class Choice:
    __slots__ = (
        "_block",
        "_count_tokens",
        "_estimate",
        "_flushed",
        "_last_call",
        "_request",
        "calls",
        "ended_at",
        "kind",
        "matched_stop",
        "other_output",
        "pending",
        "reason",
        "reasoned",
        "refusal",
        "room",
        "scanner",
        "tells_stop_from_end",
        "tokens",
    )

    def __init__(
        self, request: Request, scanner: ChoiceScanner, count_tokens: TokenCounter | None, block: int
    ) -> None:
        self._request = request
        self._count_tokens = count_tokens
        self._block = self.room = block
        self._flushed = 0
        self._last_call = -1
        self.calls: Calls | None = None
        self.ended_at = 0
        """How many pieces had come when the reason did."""
        self._estimate = 0.0
        self.scanner = scanner
        self.kind = TEXT
        self.pending: list[str] = []
        self.reason: Reason | None = None
        self.matched_stop: str | None = None
        self.tokens: int | None = None
        """The server's count of this choice alone."""
        self.tells_stop_from_end = self.other_output = self.refusal = self.reasoned = False

    @property
    def pieces(self) -> int:
        return self._flushed + len(self.pending)

    @property
    def tool_call(self) -> bool:
        return self._last_call >= 0

    def name_call(self, call: int, name: object) -> None:
        """Record the name of a called tool. Call this even where the name is missing."""
        self._calls().name(call, name)

    def write(self, kind: int, piece: object) -> None:
        if not piece or not isinstance(piece, str):
            return
        if kind != self.kind:
            self.flush()
            self.kind = kind
        self.pending.append(piece)
        self.room -= len(piece) + PIECE_WEIGHT
        # A whole reply is in memory anyway, and its usage, still to be read, may spare us the estimate.
        if self.room < 0 and self._request.stream:
            self.flush()

    def write_arguments(self, call: int, arguments: object) -> None:
        if call > self._last_call:
            self._last_call = call
            self._estimate += _TOKENS_AROUND_A_CALL
        if isinstance(arguments, dict):
            arguments = json.dumps(arguments, ensure_ascii=False, skipkeys=True, default=str)
        self.write(call, arguments)

    def write_whole_arguments(self, call: int, arguments: object) -> None:
        """Replace a call's streamed arguments with the final ones, which are what the application gets."""
        if call > self._last_call:
            self.write_arguments(call, arguments)
        elif arguments and isinstance(arguments, str):
            self.flush()
            self._calls().add(call, arguments, anew=True)
            self.scanner.restate_arguments(call, arguments)

    def write_free_input(self, call: int, piece: object, counted: bool = False) -> None:
        """Write the input of a tool that takes any text. `counted` means it was written as `UNSCANNED`."""
        if isinstance(piece, str):
            self._calls().add(call, piece)
            self.write(UNSCANNED, None if counted else piece)

    def forget_text(self) -> None:
        """Mark the text so far as commentary before the answer, so that it is not judged as the answer."""
        self.flush()
        self.scanner.forget_text()

    def forget_calls(self) -> None:
        self.flush()
        self.calls, self._last_call = None, -1
        self.scanner.forget_arguments()

    def _calls(self) -> Calls:
        if self.calls is None:
            self.calls = Calls()
        return self.calls

    def flush(self, estimate: bool = True) -> None:
        pending, kind = self.pending, self.kind
        if not pending:
            return
        self.pending, self.room = [], self._block
        self._flushed += len(pending)
        block = "".join(pending)
        if estimate:
            self._estimate += self._tokens_in(block, len(pending))
        if kind == TEXT:
            if not self._request.echo:
                self.scanner.text(block)
        elif kind == REASONING:
            self.scanner.reasoning(block)
        elif kind != UNSCANNED:
            self._calls().add(kind, block)
            self.scanner.arguments(kind, block)

    def estimate(self) -> int:
        self.flush()
        return round(self._estimate)

    def _tokens_in(self, block: str, pieces: int) -> float:
        counted = self._count_tokens(block) if self._count_tokens is not None else None
        if counted is not None:
            return counted
        size = len(block) if block.isascii() else len(block.encode(errors="replace"))
        return pieces if size <= pieces * _LONGEST_MEAN_TOKEN_BYTES else size / _MEAN_TOKEN_BYTES

    def end(self, reason: Reason | None) -> None:
        """Note the finish reason. Gateways repeat its chunk, so a later plain `stop` replaces nothing."""
        if reason is None:
            return
        self.ended_at = self._flushed + len(self.pending)
        if self.reason is None or reason.claim is not Cause.END_OF_TURN:
            self.reason = reason
            self.tells_stop_from_end |= reason.word in NATURAL_ENDS

    def matched(self, stop: object) -> None:
        """What the server says ended it. Only a stop that the request listed is taken as one."""
        if isinstance(stop, str):
            if stop in self._request.stops or stop in self._request.stop_patterns:
                self.matched_stop = stop
            elif stop in STOP_MARKERS and self.reason is not None:
                self.reason = self.reason._replace(claim=STOP_MARKERS[stop])
            elif (
                stop
                and self._request.stop_patterns
                and self.reason
                and self.reason.claim is Cause.END_OF_TURN
            ):
                # It may be the text that the pattern matched, which is the user's and is not kept.
                self.reason = self.reason._replace(claim=Cause.STOP_SEQUENCE)
        elif type(stop) is int and stop in self._request.stop_token_ids:
            self.matched_stop = f"token_id:{stop}"
        elif stop is None or type(stop) is int:
            self.tells_stop_from_end = True
