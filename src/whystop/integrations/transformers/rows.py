"""The facts about one returned row, from its tokens and the criteria that ended it."""

from dataclasses import dataclass

from whystop.integrations.transformers import criteria, text
from whystop.integrations.transformers.criteria import Meaning
from whystop.integrations.transformers.foreign import Tokenizer
from whystop.model import Generation, Output, Request
from whystop.model.vocabulary import OUTCOME_OF, Cause, Outcome
from whystop.process import faults
from whystop.scan import scan_tokens

_FINISH_REASONS = {Outcome.COMPLETE: "stop", Outcome.TRUNCATED: "length"}


@dataclass(slots=True)
class Rules:
    """What holds for every row of a call. Counts are of generated tokens."""

    request: Request
    tokenizer: Tokenizer | None = None
    end_tokens: frozenset[int] = frozenset()
    forced_ends: tuple[int, ...] = ()
    """The position at which `forced_eos_token_id` makes the model write an end token."""
    context_full: int | None = None
    pads: bool = True
    """False where a row that has ended goes on with real tokens, until the whole batch has."""

    def unwatched(self, tokens: list[int]) -> Generation:
        """Read a row that no criterion was asked about, which only an end token or the limit can end."""
        for count, token in enumerate(tokens, 1):
            if token in self.end_tokens:
                return self.ended([], tokens, count, [Meaning(Cause.END_OF_TURN)])
        if self.request.limit is not None and len(tokens) >= self.request.limit:
            return self.ended([], tokens, len(tokens), [Meaning(Cause.MAX_TOKENS)])
        return Generation(tokens=len(tokens))

    def ended(self, prompt: list[int], tokens: list[int], count: int, fired: list[Meaning]) -> Generation:
        """Give the facts of a row that has ended.

        `prompt` is the end of the prompt, where a stop may begin. `tokens` may be padded past `count`.
        """
        if count in self.forced_ends:
            fired = [each for each in fired if each.cause is not Cause.END_OF_TURN]
            fired.append(Meaning(Cause.MAX_TOKENS))
        cause, source, name = criteria.deciding(fired)
        if cause is Cause.MAX_TOKENS and count == self.context_full:
            cause = Cause.CONTEXT_WINDOW
        elif cause is Cause.END_OF_TURN and tokens[count - 1] in self.request.stop_token_ids:
            cause = Cause.STOP_SEQUENCE
        try:
            stop, output = self._read(prompt, tokens, count, cause is Cause.STOP_SEQUENCE)
        except Exception:  # the tokenizer may not be this model's; the cause holds without it
            faults.report("tokenizer")
            stop, output = None, Output()
        return Generation(
            _FINISH_REASONS.get(OUTCOME_OF[cause]),
            cause,
            exact=True,
            matched_stop=stop,
            tokens=count,
            source=source,
            criterion=name,
            output=output,
        )

    def _read(
        self, prompt: list[int], tokens: list[int], count: int, stopped: bool
    ) -> tuple[str | None, Output]:
        stops = self.request.stops
        ran_on = not self.pads and count < len(tokens)
        written = tokens if ran_on else tokens[:count]
        closed = bool(written) and (written[-1] in self.end_tokens or len(written) in self.forced_ends)
        only_stop = stops[0] if stopped and len(stops) == 1 and not self.request.stop_token_ids else None
        said = written[:-1] if closed else written
        if self.tokenizer is None:
            return only_stop, scan_tokens(said) if said else text.scan_text(self.request, "")
        match = text.match_stop(self.tokenizer, prompt + tokens[:count], stops) if stopped and stops else None
        if match is not None and not ran_on:
            # As from a server, the checks get the text up to the stop.
            decoded = text.decode(self.tokenizer, written)[: -match.tail]
        else:
            decoded = text.decode(self.tokenizer, said)
        return match.stop if match else only_stop, text.scan_text(self.request, decoded)
