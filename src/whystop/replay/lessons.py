"""Says what the new replies of one problem show. Each is a new sample, so all of it is in counts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from whystop.diagnosis import judge
from whystop.diagnosis.naming import AS_SENT, quoted
from whystop.diagnosis.summary import summarise
from whystop.model import Generation, Reply
from whystop.model.exchange import Exchange
from whystop.model.verdict import ChoiceVerdict
from whystop.model.vocabulary import OUTCOME_OF, Cause, Finding, Outcome
from whystop.offline.kept import last_words
from whystop.replay.changes import has_suspect_stop
from whystop.replay.plan import Replay
from whystop.replay.sending import Result
from whystop.scan import ChoiceScanner

_MISTYPED = (Finding.STOP_ESCAPED, Finding.STOP_INVISIBLE, Finding.STOP_INVALID)


class _NewReply(NamedTuple):
    replay: Replay
    choice: ChoiceVerdict
    text: str

    @property
    def is_healthy(self) -> bool:
        return not self.choice.suspect and self.choice.cause is not Cause.MAX_TOKENS  # a limit of 1 is no fix

    @property
    def first_stop(self) -> str | None:
        """The removed stop that would have ended it."""
        removed = (stop for stop in self.replay.before.stops if stop and stop not in self.replay.after.stops)
        found = (stop for stop in removed if stop in self.text)
        return min(found, key=lambda stop: self.text.find(stop) + len(stop), default=None)

    def without_only(self, stop: str) -> str:
        """Give the text as far as the other stops would let it go."""
        places = (self.text.find(other) for other in self.replay.before.stops if other and other != stop)
        return self.text[: min((at for at in places if at > self.text.find(stop)), default=None)]


def lessons(results: Sequence[Result], place: str) -> Iterator[str]:
    """The results are of one feature's problem under one change. `place` is where its call is written."""
    replies = [
        _with_other_stops(_NewReply(result.replay, choice, text))
        for result in results
        for choice, text in zip(result.verdict.choices, result.texts, strict=False)
    ]
    healthy = [each for each in replies if each.is_healthy]
    yield _headline(replies, healthy)
    yield from _of_removed_stops([each for each in replies if each.choice.outcome is not Outcome.FAILED])
    troubles = Counter(summarise(each.choice, AS_SENT) for each in replies if each.choice.suspect)
    yield from (f"{count} of {len(replies)}: {summary}" for summary, count in troubles.most_common(3))
    if len(healthy) == len(replies):
        yield from _what_to_write(replies, place)
    shown = (healthy or replies)[0].choice.generation.output
    if said := last_words(shown.arguments or shown.text):
        yield f"ends: {quoted(said)}"


def _with_other_stops(reply: _NewReply) -> _NewReply:
    """Judge a reply that ran on as the remaining stops would end it, since only the first is to go."""
    stop, request = reply.first_stop, reply.replay.after
    if reply.is_healthy or stop is None or (text := reply.without_only(stop)) == reply.text:
        return reply
    scanner = ChoiceScanner(request)
    scanner.text(text)
    ended = Generation(claim=Cause.STOP_SEQUENCE, exact=True, output=scanner.finish())
    return reply._replace(choice=judge(Exchange(request, Reply((ended,)))).leading)


def _headline(replies: list[_NewReply], healthy: list[_NewReply]) -> str:
    state = "Healthy" if len(healthy) == len(replies) else "Partly healthy" if healthy else "Not healthy"
    # An estimate may be above the limit that the reply ended under.
    counts = [
        min(tokens, each.replay.after.limit or tokens)
        for each in healthy
        if (tokens := each.choice.generation.tokens) is not None
    ]
    about = "about " * any(each.choice.generation.tokens_estimated for each in healthy)
    within = f", within {about}{max(counts):,} tokens" if counts else ""
    noun = "generation" if len(replies) == 1 else "generations"
    return f"{state}: {len(healthy)} of {len(replies)} {noun} ended well{within}."


def _of_removed_stops(replies: list[_NewReply]) -> Iterator[str]:
    """Say where each removed stop would have fired in the new replies."""
    removed = Counter(
        stop
        for each in replies
        for stop in dict.fromkeys(each.replay.before.stops)
        if stop and stop not in each.replay.after.stops
    )
    for stop, sent in removed.items():
        hit = [each for each in replies if each.first_stop == stop]
        fires = f"{quoted(stop)} fires in {len(hit)} of {sent}"
        if later := sum(stop in each.text for each in replies) - len(hit):
            fires += f" (and would in {later} more, but for an earlier stop)"
        answers = [(each, each.without_only(stop)) for each in hit if each.is_healthy]
        if whole := [(each, text) for each, text in answers if text.partition(stop)[2].strip()]:
            lost = 1 - sum(text.find(stop) for _, text in whole) / sum(len(text) for _, text in whole)
            share = "all" if lost == 1 else f"{min(max(lost, 0.01), 0.99):.0%}"
            # What follows a sound stop may be a made-up next turn, which is no part of the answer.
            is_loss = any(has_suspect_stop(each.replay.kept) for each, _ in whole)
            yield f"{fires}, and " + (
                f"throws away {share} of the answer." if is_loss else f"cuts off {share} of the text."
            )
        elif any(not each.is_healthy for each in hit):
            yield f"{fires}. Without it the model runs on, so what it cuts off is not shown to be an answer."
        else:
            yield f"{fires}."


def _what_to_write(replies: list[_NewReply], place: str) -> Iterator[str]:
    """Advise each change without which a new reply would have ended badly."""
    replay = replies[0].replay
    stops, limit = replay.changes
    if limit is not None and OUTCOME_OF[replay.kept.ending.cause] is Outcome.TRUNCATED:
        old = replay.kept.ending.token_limit
        generations = [each.choice.generation for each in replies]
        fit = old is not None and all((each.tokens or old) < old for each in generations)
        if fit and not any(each.tokens_estimated for each in generations):
            yield f"These fit the old limit of {old:,} too, so they prove nothing about the new one."
        else:
            doubt = " By an estimate, which misses hidden reasoning, these fit the old limit too."
            yield f"Write {replay.limit_name}={limit} at {place}.{doubt * fit}"
    mistyped = [each for each in replies[0].choice.problems if each.finding in _MISTYPED]
    if stops and mistyped:
        yield f"Do not write these stops: {AS_SENT.describe(mistyped[0])}. {mistyped[0].finding.remedy}"
    elif stops:
        yield f"Write the stops {', '.join(map(quoted, stops))} at {place}."
    elif stops is not None:
        harmful = (each.first_stop for each in replies if has_suspect_stop(each.replay.kept))
        was_refused = replay.kept.ending.outcome is Outcome.FAILED
        if fired := replay.before.stops if was_refused else [*dict.fromkeys(filter(None, harmful))]:
            yield f"Remove the stop{'s' * (len(fired) > 1)} {', '.join(map(quoted, fired))} at {place}."
        elif not any(each.first_stop for each in replies):
            yield "No stop would have fired, so these do not show that one was the cause."
