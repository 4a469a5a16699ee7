"""What the readers of all formats share: the choices, the usage, and how they become a `Reply`."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

from whystop.formats.choice import BLOCK, Choice, TokenCounter
from whystop.formats.dialects import CALLERS_REASONS, GUARDRAIL_ACTION, SHOW_ALL_TOKENS
from whystop.formats.errors import read_error
from whystop.formats.reasons import Reason
from whystop.formats.usage import Usage
from whystop.model import Generation, Interruption, Reply, Request
from whystop.model.fields import Members, fields, word
from whystop.model.vocabulary import OUTCOME_OF, Cause, Outcome, Source
from whystop.scan import ChoiceScanner

_NO_USAGE = Usage()
_MOST_UNSEEN_CHOICES = 1024
_STANDS_DESPITE_AN_ERROR = (Outcome.FILTERED, Outcome.CANCELLED, Outcome.TRUNCATED)
_NOT_JSON = Interruption(Cause.ERROR, error_type="not_json")
_RESTARTED = Interruption(Cause.ERROR, error_type="answer_restarted")
_INTERVENED = Reason("guardrail_intervened", Cause.CONTENT_FILTER)
_ESTIMATE_SLACK = 4


class Reader(ABC):
    """Reads one reply. A whole reply is a stream of one chunk; no input makes it raise.

    With `block=0`, each piece of a stream reaches its choice's scanner before `feed` returns.
    """

    # What a format's reader may learn of the server, from the reply.
    _limit: int | None = None
    """The limit in force, where it is not the request's."""
    _hides_no_tokens = _ends_loops_silently = False
    _done = _intervened = False
    _gave_up = False
    """The reply itself says that it is not whole."""
    headers: Mapping[str, str] = {}
    """The response's, where the caller has them, looked up in lower case."""

    def __init__(
        self,
        request: Request,
        count_tokens: TokenCounter | None = None,
        scanner: Callable[[Request], ChoiceScanner] = ChoiceScanner,
        block: int = BLOCK,
    ) -> None:
        self.request = request
        self.choices: dict[int, Choice] = {}
        self.id: str | None = None
        self._count_tokens = count_tokens
        self._scanner = scanner
        self._block = block
        self._model: str | None = None
        self._error: Interruption | None = None
        self._usage = _NO_USAGE
        self._usage_at = 0
        """How many pieces had come when the usage did. Any later piece makes it stale."""
        self._usage_closes = False

    @abstractmethod
    def feed(self, chunk: object) -> None:
        """A whole reply or one chunk: decoded JSON, or the client library's model of it."""

    def said_done(self) -> None:
        """The stream has marked its own end, as with `[DONE]`, so the connection did not break."""
        self._done = True

    def has_ended(self) -> bool:
        """Whether every choice has its finish reason, though usage may still follow."""
        ended = sum(choice.reason is not None for choice in self.choices.values())
        return self._error is not None or ended >= max(self.request.choices, len(self.choices))

    def finish(self) -> Reply:
        request, usage, error = self.request, self._usage, self._error
        current = not request.stream or self._usage_at == self.pieces()
        whole = (self._done or (current and self._usage_closes)) if request.stream else not self._gave_up
        unseen = 0
        if request.choices == 1 and len(self.choices) < 2:
            choice = next(iter(self.choices.values())) if self.choices else self._new_choice()
            own_usage = usage if current and not request.hidden_choices else _NO_USAGE
            generations: tuple[Generation, ...] = (self._generation(choice, own_usage, whole),)
        else:
            generations, unseen = self._several(whole)
        output_tokens = usage.output if current else None
        return Reply(
            generations,
            self.id,
            self._model,
            usage.input,
            output_tokens,
            error,
            unseen,
            usage.cached,
            usage.cache_written,
            usage.reasoning if current else None,
        )

    def _several(self, whole: bool) -> tuple[tuple[Generation, ...], int]:
        """The choices, and how many more were asked for and may have been under way."""
        choices = [choice for _, choice in sorted(self.choices.items())] or [self._new_choice()]
        # Usage is a sum, which says nothing of any one choice unless the server made only one.
        alone = whole and len(choices) == 1 and not self.request.hidden_choices
        generations = [self._generation(c, self._usage if alone else _NO_USAGE, whole) for c in choices]
        unseen = min(max(self.request.choices - len(choices), 0), _MOST_UNSEEN_CHOICES)
        if self._error is not None or not (whole or all(choice.reason for choice in choices)):
            return (*generations, *[self._generation(self._new_choice(), _NO_USAGE, whole)] * unseen), 0
        return tuple(generations), 0 if whole and self.choices else unseen

    def _choice(self, index: int) -> Choice:
        choice = self.choices.get(index)
        if choice is None:
            choice = self.choices[index] = self._new_choice()
        return choice

    def _new_choice(self) -> Choice:
        return Choice(self.request, self._scanner(self.request), self._count_tokens, self._block)

    def pieces(self) -> int:
        """How many pieces of output a stream has brought."""
        return sum([choice.pieces for choice in self.choices.values()]) if self.request.stream else 0

    def _members(self, chunk: object) -> Members:
        if isinstance(chunk, str) and not self.request.stream:
            # A client hands over as text what it cannot parse: a proxy's page, or an unasked stream.
            self._error = _NOT_JSON
        return fields(chunk)

    def _note_guardrail(self, body: Members) -> None:
        """Note that a Bedrock guardrail intervened, which the model's own reason does not say."""
        self._intervened |= body.get(GUARDRAIL_ACTION) == "INTERVENED"

    def _open_answer(self, choice: Choice) -> None:
        """Note that an answer opens, which is an error if another is under way."""
        # A gateway that retries in mid-stream sends a second opening, and the client joins both answers.
        if choice.pieces and choice.reason is None:
            self._error = self._error or _RESTARTED

    def _identify(self, body: Members) -> None:
        self.id = self.id or word(body.get("id"))
        self._model = self._model or word(body.get("model"))

    def _count(self, usage: Usage, closes: bool) -> None:
        if usage.input or usage.output:  # some servers fill the field with zeros
            self._usage, self._usage_at, self._usage_closes = usage, self.pieces(), closes

    def _fail(self, error: object) -> None:
        self._error = self._error or read_error(None, error)

    def _generation(self, choice: Choice, usage: Usage, whole: bool) -> Generation:
        request, error = self.request, self._error
        finish_reason, claim, inferred = (
            _INTERVENED if self._intervened else choice.reason or (None, None, False)
        )
        pieces = choice.pieces
        if (
            not whole
            and pieces > choice.ended_at
            and claim
            and OUTCOME_OF[claim] not in _STANDS_DESPITE_AN_ERROR
        ):
            claim = None  # more came after the reason, so that was not the end
        if error is not None and (claim is None or OUTCOME_OF[claim] not in _STANDS_DESPITE_AN_ERROR):
            claim, inferred = error.cause, False
        tokens, tokens_whole = usage.output or None, True
        if choice.tokens:
            tokens = choice.tokens
        elif claim is Cause.MAX_TOKENS:
            tokens, tokens_whole = usage.when_cut(self._limit or request.limit, request.model, not pieces)
        # Where nothing at all came, as when the request was refused, the count is not 0 but unknown.
        begun = pieces > 0 or (request.stream and self.id is not None)
        estimated = tokens is None and begun and not request.echo
        if estimated:
            tokens = choice.estimate()
        choice.flush(estimate=False)
        output = choice.scanner.finish()
        generation = Generation(
            finish_reason=finish_reason,
            claim=claim,
            claim_inferred=inferred and claim is not None,
            tells_stop_from_end=choice.tells_stop_from_end,
            matched_stop=choice.matched_stop,
            tokens=tokens,
            tokens_estimated=estimated,
            tokens_whole=tokens_whole,
            tool_call=choice.tool_call,
            other_output=choice.other_output or request.echo,
            reasoned=choice.reasoned or bool(usage.reasoning) or output.reasoning_chars > 0,
            refusal=choice.refusal,
            whole=whole,
            error_type=error.error_type if error is not None else None,
            output=output,
            reasoning_tokens=usage.reasoning if usage.reasoning or not usage.rejected else None,
            limit=self._limit,
        )
        if claim is Cause.CANCELLED and (request.background or finish_reason in CALLERS_REASONS):
            # Nothing but a call to `cancel` gives a background response that status.
            generation = generation._replace(source=Source.CONSUMER_CLOSED.value)
        if (calls := choice.calls) is not None:
            if (loop := calls.loop()) and not (output.loop and output.loop.certain):
                output = output._replace(loop=loop, finished=False)
            generation = generation._replace(
                output=output,
                called=calls.last_name,
                nameless_call=calls.any_nameless,
                empty_call=calls.any_empty(request.tools_needing_arguments),
            )
        if claim is Cause.MAX_TOKENS:
            return self._as_cut(generation)
        return generation if claim else generation._replace(ends_loops_silently=self._ends_loops_silently)

    def _as_cut(self, generation: Generation) -> Generation:
        request, tokens = self.request, generation.tokens
        if request.default_limit is not None and tokens is not None:
            slack = _ESTIMATE_SLACK if generation.tokens_estimated else 0
            if abs(tokens - request.default_limit) <= slack:
                return generation._replace(limit=request.default_limit)
        if not generation.tokens_estimated or generation.other_output:
            return generation
        # A server's parser holds a tool call back until it is whole, and drops one that is cut.
        shown = not request.has_tools and (
            self._hides_no_tokens
            or request.operation == "text_completion"
            or re.search(SHOW_ALL_TOKENS, (self._model or request.model).lower()) is not None
        )
        return generation._replace(hides_no_tokens=shown)
