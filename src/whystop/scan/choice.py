"""Scans all that one choice wrote: its text, its reasoning and its tool arguments."""

from collections.abc import Sequence

from whystop.model import Output, Request
from whystop.model.output import Channel, Loop, Unclosed
from whystop.scan import last_words
from whystop.scan.arguments import Arguments
from whystop.scan.json_text import JsonText, State, parse
from whystop.scan.logprobs import EndTokens
from whystop.scan.loops import SHORTEST, TOKEN_WINDOW, find_loop, find_token_loop, spell
from whystop.scan.marks import Marks, fences_of
from whystop.scan.stops import prepared
from whystop.scan.tail import SHORT_WINDOW, Tail
from whystop.scan.text import LONG, LongText, awaited_tag, is_reasoning_alone, needs_json_check
from whystop.scan.unfinished import breaks_off

_NO_MARKS = Marks()
_BROKEN = frozenset(("open", "doubled", "malformed"))

_Text = tuple[str, int, int, Marks, bool | None, State | None]
"""Its tail, its length, that without trailing whitespace, its marks, whether the `<think>` that it begins
with is still open, and its JSON."""


def scan_tokens(ids: Sequence[int]) -> Output:
    """All that can be told from a row's new tokens with no tokenizer: whether it ends in a loop."""
    return Output(loop=find_token_loop(spell(ids[-TOKEN_WINDOW:])))


class ChoiceScanner:
    """The result does not depend on how the text was split. Pieces cost least in blocks of a few KB."""

    # Most replies are short and plain, so each part is made only when there is a use for it.
    _long: LongText | None = None
    _reasoning: Tail | None = None
    _arguments: Arguments | None = None
    _end_tokens: EndTokens | None = None
    _room = LONG

    def __init__(self, request: Request) -> None:
        self._request = request
        self._text = ""

    def text(self, piece: str) -> None:
        self._text += piece
        if len(self._text) >= self._room:
            self._pass_text_on()

    def reasoning(self, piece: str) -> None:
        if self._reasoning is None:
            self._reasoning = Tail()
            self._make_room()
        self._reasoning.feed(piece)

    def arguments(self, call: int, piece: str) -> None:
        """A piece of the JSON arguments of the tool call with this index."""
        if piece:
            if self._arguments is None:
                self._arguments = Arguments(call)
                self._make_room()
            self._arguments.feed(call, piece)

    def restate_arguments(self, call: int, whole: str) -> None:
        """All of a call's arguments, in place of the pieces that came."""
        if self._arguments is None:
            self._arguments = Arguments(call)
        self._arguments.restate(call, whole)

    def forget_text(self) -> None:
        self._text, self._long, self._room = "", None, LONG

    def forget_arguments(self) -> None:
        self._arguments = None

    def logprobs(self, entries: list[object]) -> None:
        """The next entries of a chat choice's `logprobs.content`."""
        if self._end_tokens is None:
            self._end_tokens = EndTokens()
        self._end_tokens.feed(entries)

    def finish(self) -> Output:
        """What has been fed so far. More may be fed afterwards."""
        request = self._request
        tail, chars, stripped_length, marks, thinking, json = (
            self._short() if self._long is None else self._so_far()
        )
        text, reasoning = tail, "" if self._reasoning is None else self._reasoning.read()
        arguments = "" if self._arguments is None else self._arguments.tail()
        ending_stop = missed_stop = loop = None
        if marks.hit is not None:
            end, stop = marks.hit
            cut = len(tail) - (chars - end)
            if cut < 0 or last_words.runs_on(stop, tail[cut:]):
                missed_stop = stop
            else:
                ending_stop, tail = stop, tail[: max(cut - len(stop), 0)]
                stripped_length = end - len(stop) - (len(tail) - len(tail.rstrip()))
        if chars >= SHORTEST or self._reasoning or self._arguments:
            loop = self._loop(tail, reasoning, arguments, chars, not stripped_length)
        reasoning_chars = 0 if self._reasoning is None else self._reasoning.chars
        unclosed: Unclosed | None = None
        if thinking or (reasoning_chars and not stripped_length):
            unclosed = "reasoning"
        elif "/" in tail[stripped_length - chars - 16 :] and is_reasoning_alone(tail, thinking is not None):
            stripped_length, reasoning_chars = 0, reasoning_chars + chars
        elif request.stops:
            unclosed = _unclosed(tail, marks, json)
        near = marks.near_miss
        broken_off = None
        if thinking or loop or not stripped_length:
            finished = False
        elif json is None:
            finished = last_words.is_finished(tail, None if self._long is None else marks.fence > 0)
            if not (finished or self._arguments):
                broken_off = breaks_off(tail, (marks if self._long else fences_of(tail)).fence > 0)
        else:
            finished = json == "valid"
        output = Output(
            True,
            chars,
            reasoning_chars,
            ending_stop,
            finished,
            not stripped_length,
            unclosed,
            loop,
            missed_stop,
            near[1:] if near and stripped_length > near[0] and not missed_stop else None,
            marks.control_token,
            request.wants_json and json in _BROKEN,
            marks.call_markup,
            broken_off,
            text,
            reasoning,
            arguments,
        )
        if self._arguments is not None:
            output = _with_arguments(output, self._arguments.states())
        elif json == "open":
            output = output._replace(open_json=True)
        elif request.tool_names and reasoning_chars and not stripped_length:
            output = output._replace(call_in_reasoning=_holds_call(request, reasoning or text))
        return output if self._end_tokens is None else self._with_end_tokens(output, self._end_tokens)

    def _short(self) -> _Text:
        request, text = self._request, self._text
        marks, thinking, json = _NO_MARKS, None, None
        stops = prepared(request.stops) if request.stops else None
        # Plain prose, in which there is nothing to mark, is told by a few quick searches.
        if (
            "<" in text
            or "[" in text
            or (request.tool_names and ("{" in text or "(" in text))
            or (stops and ("`" in text or stops.candidates(text)))
        ):
            marks = Marks(request)
            marks.scan(stops, text, 0, len(text), 0)
            if closing := awaited_tag(text):
                thinking = closing not in text
        if (request.wants_json or request.stops) and not self._arguments and needs_json_check(request, text):
            json = parse(text)
        return text, len(text), len(text.rstrip()), marks, thinking, json

    def _so_far(self) -> _Text:
        long = self._pass_text_on()
        tail = long.tail
        json = tail.state() if isinstance(tail, JsonText) and not self._arguments else None
        return (
            tail.read(),
            tail.chars,
            long.stripped_length,
            long.marks(),
            long.thinking if long.awaited else None,
            json,
        )

    def _with_end_tokens(self, output: Output, tokens: EndTokens) -> Output:
        # Tool calls and reasoning are set off by special tokens, which look like a blank end token.
        plain = self._reasoning is None and self._arguments is None
        return output._replace(
            end_probability=tokens.probability(self._request.stops),
            end_chosen=tokens.chosen,
            end_passed=tokens.passed_named or (tokens.passed_blank and plain),
        )

    def _loop(self, text: str, reasoning: str, arguments: str, chars: int, blank: bool) -> Loop | None:
        if self._reasoning is None and self._arguments is None:
            return find_loop(text)
        # Reasoning comes first and tool calls last. A loop that the model went on from has to be certain.
        parts: list[tuple[Channel, str, bool]] = []
        if self._arguments is not None:
            parts.append(("arguments", arguments, True))
        parts.append(("text", text[-SHORT_WINDOW:] if parts else text, not parts))
        if self._reasoning is not None:
            ending = reasoning[-SHORT_WINDOW:] if chars >= LONG or self._arguments is not None else reasoning
            parts.append(("reasoning", ending, blank and self._arguments is None))
        for channel, ending, is_last in parts:
            if (loop := find_loop(ending)) and (is_last or loop.certain):
                return loop._replace(channel=channel)
        return None

    def _pass_text_on(self) -> LongText:
        if self._long is None:
            stops = self._request.stops
            self._long = LongText(self._request, prepared(stops) if stops else None, self._text)
            self._make_room()
        self._room = self._long.feed(self._text)
        self._text = ""
        return self._long

    def _make_room(self) -> None:
        """Shorten the tails of all parts but the last, since three long ones would hold too much."""
        if self._reasoning is not None and (self._long is not None or self._arguments is not None):
            self._reasoning.shorten()
        if self._long is not None and self._arguments is not None:
            self._long.tail.shorten()


def _holds_call(request: Request, reasoning: str) -> bool:
    marks = Marks(request)
    marks.scan(None, reasoning, 0, len(reasoning), 0)
    return marks.call_markup


def _unclosed(tail: str, marks: Marks, json: State | None) -> Unclosed | None:
    if json == "open":
        return "json"
    # A bare fence at the very end closes one that the prompt opened.
    if marks.fence and not tail.rstrip().endswith("```"):
        return "fence"
    return last_words.unclosed(tail)


def _with_arguments(output: Output, states: set[State]) -> Output:
    broken = not _BROKEN.isdisjoint(states)
    return output._replace(
        finished="valid" in states and states <= {"valid", "blank"},
        unclosed="json" if "open" in states else None,
        broken_arguments=broken,
        doubled_arguments="doubled" in states,
        open_json="open" in states,
    )
