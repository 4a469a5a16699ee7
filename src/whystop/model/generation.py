from typing import NamedTuple

from whystop.model.output import Output
from whystop.model.vocabulary import Cause


class Interruption(NamedTuple):
    """What ended a call from outside its reply: an exception, a close, a cancellation."""

    cause: Cause
    source: str | None = None
    error_type: str | None = None
    """A class name or a status code. Never a message, which may echo the prompt."""
    status: int | None = None
    """The HTTP status of a call that the server rejected."""
    code: str | None = None
    parameter: str | None = None
    """The server's code for its error, and the request's parameter that it names."""
    topic: str | None = None
    """What its message is about, as one word of a fixed list."""
    window: int | None = None
    numbers: tuple[int, ...] = ()
    """Where its message names the context window: that, and every number in it. They are never exported."""


class Timing(NamedTuple):
    """The times of a call whose connection was cut or timed out, in seconds."""

    silent: float
    """The time since anything last came."""
    age: float
    no_output: float = 0
    """The time since any output last came, as opposed to a keep-alive or an empty chunk."""


class Generation(NamedTuple):
    """The facts about one choice."""

    finish_reason: str | None = None
    """The server's own word."""
    claim: Cause | None = None
    """What that word means at face value; None where no reason came."""
    claim_inferred: bool = False
    """True if the cause was guessed from the finish reason."""
    exact: bool = False
    """whystop saw the cause itself, as in a local model, so no token count can overrule it."""
    tells_stop_from_end: bool = False
    """This server would have said so, had a stop matched."""
    matched_stop: str | None = None
    tokens: int | None = None
    tokens_estimated: bool = False
    tokens_whole: bool = True
    """False where the server's count visibly leaves some tokens out."""
    tool_call: bool = False
    other_output: bool = False
    """It holds something that is neither text nor a tool call, such as audio."""
    reasoned: bool = False
    """It spent tokens on reasoning, shown or hidden."""
    refusal: bool = False
    whole: bool = True
    """False for a stream that brought no closing usage."""
    source: str | None = None
    """Who cancelled, where the claim is `cancelled`."""
    criterion: str | None = None
    """The class of the application's stopping criterion that fired."""
    error_type: str | None = None
    """The code of an error that came inside the reply."""
    output: Output = Output()
    unread: bool = False
    """A fault or a limit of whystop's kept it from reading all of the reply."""
    called: str | None = None
    """The name of the last tool that it calls."""
    times_repeated: int = 1
    """How often the conversation's last turns show this step, this time included."""
    nameless_call: bool = False
    empty_call: bool = False
    """It calls a tool that requires arguments, and gives none."""
    reasoning_tokens: int | None = None
    """The server's count. It is 0 only where every token that was counted ought to show."""
    limit: int | None = None
    """The limit in force, where the reply shows that it was not the request's."""
    hides_no_tokens: bool = False
    """Every token that it spent is in the output, so that even an estimate bounds the count."""
    ends_loops_silently: bool = False
    """This server gives no reason when it breaks a loop of one token."""

    @property
    def counted(self) -> int | None:
        """The count, where it is good enough to overrule a label or to prove a finding."""
        return self.tokens if self.tokens_whole and not self.tokens_estimated else None


class Reply(NamedTuple):
    """The facts about one call."""

    generations: tuple[Generation, ...]
    id: str | None = None
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    error: Interruption | None = None
    """An error that came inside a successful response."""
    unseen: int = 0
    """Choices that were asked for and have not shown up. Many servers ignore `n`."""
    cached_tokens: int | None = None
    """The input tokens that the provider read from its cache."""
    cache_written_tokens: int | None = None
    reasoning_tokens: int | None = None
    overrun_tokens: int | None = None
    """The tokens that the rows of a batch wrote after their stop, which the application trims off."""
    usage_on_another_span: bool = False
    """Another instrumentation's span of this call has these counts too."""

    def partly_read(self) -> "Reply":
        """Give this reply with only what the server reported, for when we missed part of its text."""
        kept = tuple(
            each._replace(
                tokens=None if each.tokens_estimated else each.tokens,
                tokens_estimated=False,
                tokens_whole=False,
                whole=True,
                output=Output(),
                unread=True,
                nameless_call=False,
                empty_call=False,
            )
            for each in self.generations
        )
        return self._replace(generations=kept)

    def interrupted(self) -> "Reply":
        """The reply of a call that did not run to its end, whose unseen choices were cut off too."""
        if not self.unseen:
            return self
        return self._replace(generations=self.generations + (Generation(),) * self.unseen, unseen=0)
