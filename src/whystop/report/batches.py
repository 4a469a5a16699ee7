"""Judges the results of batches, each joined to its request where that is given.

Ids are unique only within one batch. So a file of results is joined to the file of requests that it fits
best, and two results are tries of the same request only if they were joined to the same line.
"""

from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from whystop import formats
from whystop.diagnosis import judge
from whystop.formats.history import read_history
from whystop.model import Interruption, Request
from whystop.model.errors import UserError
from whystop.model.exchange import Exchange
from whystop.model.features import DEFAULT_WORKLOAD
from whystop.model.fields import Members, count, fields, is_number
from whystop.model.vocabulary import Cause, Finding, Source
from whystop.report import judged
from whystop.report.inputs.batches import BatchEntry
from whystop.report.rows import UNKNOWN, Group, Profile
from whystop.report.table import GenerationTable

_NOT_RUN = {
    **dict.fromkeys(("expired", "batch_expired"), Interruption(Cause.ERROR, error_type="batch_expired")),
    **dict.fromkeys(("canceled", "batch_cancelled"), Interruption(Cause.CANCELLED, Source.SERVER.value)),
}
_LAST_SECOND = 2**33
_COMPARED_RESULTS = 200
_NOTES = {
    "unjoined": "Results with no request, so with unknown stops, and no limit unless it cut",
    "missing": "Requests without a result, which may be in the batch's error file",
    "other": "Results that are no generations, such as embeddings, moderations or images, left out",
    "uncounted": "Results with a count of tokens that is no number, judged without it",
    "unlimited": "Requests whose limit is no number, judged without it",
}


class Resend(NamedTuple):
    id: str
    file: str


class _Asked(NamedTuple):
    """What is needed of a request, which is far less than its body."""

    request: Request | None
    """None for one that asks for no generation."""
    steps: tuple[str, ...] = ()


@dataclass(eq=False)
class _BatchFile:
    file: str
    requests: dict[str, _Asked] = field(default_factory=dict)
    results: dict[str, BatchEntry] = field(default_factory=dict)


class BatchResults:
    def __init__(self) -> None:
        self.calls = 0
        self._batches: list[_BatchFile] = []
        self.noted: Counter[str] = Counter()

    def add(self, entry: BatchEntry) -> None:
        batch = self._batches[-1] if self._batches else None
        # An id that comes again in one file, as after `cat`, begins another batch.
        if (
            batch is None
            or batch.file != entry.file
            or entry.id in (batch.results if entry.is_result else batch.requests)
        ):
            self._batches.append(batch := _BatchFile(entry.file))
        named = entry.id or f"number {max(len(batch.requests), len(batch.results)) + 1}"
        if entry.request is not None:
            batch.requests[named] = self._read_request(entry.request, entry)
        if entry.is_result:
            batch.results[named] = entry._replace(request=None)

    def judge_into(self, table: GenerationTable, notes: list[str]) -> list[Resend]:
        """Add each result to the table, and return the requests that have no sound one."""
        if self._batches and not any(batch.results for batch in self._batches):
            raise UserError(
                f"{self._batches[0].file} holds a batch's requests; give the file of its results too"
            )
        is_sound: dict[tuple[_BatchFile, str], bool] = {}
        for batch in filter(lambda batch: batch.results, self._batches):
            asking = self._requests_for(batch, is_sound)
            for named, entry in batch.results.items():
                asked = asking.requests.get(named)
                key = (batch if asked is None else asking), named
                is_sound[key] = self._judge(entry, asked, table) or is_sound.get(key, False)
        for batch in self._batches:
            for named, asked in batch.requests.items():
                if asked.request is not None and (batch, named) not in is_sound:
                    self.noted["missing"] += 1
                    is_sound[batch, named] = False
        notes += [f"{note}: {self.noted[kind]:,}." for kind, note in _NOTES.items() if self.noted[kind]]
        return [Resend(named, batch.file) for (batch, named), sound in is_sound.items() if not sound]

    def _requests_for(
        self, batch: _BatchFile, judged_so_far: dict[tuple[_BatchFile, str], bool]
    ) -> _BatchFile:
        def fit(other: _BatchFile) -> tuple[int, ...]:
            shared = batch.results.keys() & other.requests.keys()
            pairs = (
                (other.requests[each].request, batch.results[each].reply.get("model")) for each in shared
            )
            same_model = sum(
                request is not None and str(model).startswith(request.model) for request, model in pairs
            )
            unanswered = sum((other, each) not in judged_so_far for each in shared)
            sample = sorted(shared)[:_COMPARED_RESULTS]
            at_odds = sum(_is_at_odds(batch.results[each], other.requests[each]) for each in sample)
            is_own = other is batch and bool(shared)
            return is_own, len(shared), same_model, -at_odds, unanswered, -len(other.requests)

        return max(self._batches, key=fit)

    def _read_request(self, body: Members, entry: BatchEntry) -> _Asked:
        if entry.path:
            sent_in = formats.at_path(entry.path)
        else:
            sent_in = formats.of_reply(entry.reply, body) or formats.of_request(body)
            sent_in = sent_in if sent_in and sent_in.is_request({"model": UNKNOWN, **body}) else None
        if sent_in is None:
            return _Asked(None)
        limits = (
            fields(body.get(part)).get(name) if part else body.get(name)
            for part in ("", *sent_in.keys.settings)
            for name in sent_in.keys.limits
        )
        self.noted["unlimited"] += any(limit is not None and not is_number(limit) for limit in limits)
        request = sent_in.read_request(body, formats.Server(sent_in.provider), "")
        return _Asked(_whole(request), read_history(body).steps)

    def _judge(self, entry: BatchEntry, asked: _Asked | None, table: GenerationTable) -> bool:
        """Add one result to the table, and tell whether it is sound."""
        if (exchange := _exchange(entry, asked)) is None:
            self.noted["other"] += 1
            return True
        self.calls += 1
        self.noted["unjoined"] += asked is None
        self.noted["uncounted"] += _has_bad_count(entry.reply)
        verdict, request = judge(exchange), exchange.request
        model = exchange.reply.model if request.model == UNKNOWN and exchange.reply.model else request.model
        call = Profile(
            group=Group(UNKNOWN, model, DEFAULT_WORKLOAD),
            provider=request.provider,
            served_model=exchange.reply.model,
            untraced=True,
        )
        second = count(entry.reply.get("created") or entry.reply.get("created_at")) or 0
        for row in judged.rows_of(verdict, call):
            table.add(row, second * 10**9 * (second < _LAST_SECOND), exchange.reply.input_tokens or 0)
        return not verdict.leading.suspect


@lru_cache(maxsize=256)
def _whole(request: Request) -> Request:
    return request._replace(stream=False)


def _exchange(entry: BatchEntry, asked: _Asked | None) -> Exchange | None:
    """Read a result and its request as an exchange, unless it is no generation."""
    body, request = entry.reply, asked and asked.request
    has_failed = bool(entry.failure) or (entry.status or 0) >= 300
    # A moderation has `results`, as a reply of Titan's has.
    replied_in = None if str(body.get("id")).startswith("modr-") else formats.of_reply(body)
    if request is None and (asked is not None or (body and not has_failed and replied_in is None)):
        return None
    if request is None:
        sent_in = replied_in or formats.at_path(entry.path) or formats.known()["chat"]
        request = sent_in.read_request({"model": body.get("model")}, formats.Server(sent_in.provider), "")
    reader, error = formats.known()[request.api].reader(request), None
    if has_failed:
        error = _NOT_RUN.get(str(fields(entry.failure).get("code")))
        error = error or formats.read_error(entry.status, entry.failure or body)
    else:
        reader.feed(body)
    reply = reader.finish()
    if asked is None and any(each.claim is Cause.MAX_TOKENS for each in reply.generations):
        # That the request is not at hand does not show that it sent no limit.
        cut = (each._replace(limit=each.counted, exact=True) for each in reply.generations)
        pairs = zip(reply.generations, cut, strict=True)
        reply = reply._replace(
            generations=tuple(new if old.claim is Cause.MAX_TOKENS else old for old, new in pairs)
        )
        request = request._replace(limit=reply.generations[0].limit)
    return Exchange(request, reply, error, asked.steps if asked else ())


def _is_at_odds(entry: BatchEntry, asked: _Asked) -> bool:
    """Whether a result is longer than this request's limit, or was cut short of it."""
    choices = judge(exchange).choices if (exchange := _exchange(entry, asked)) else ()
    return any(each.cause is Cause.SERVER_LIMIT or Finding.LIMIT_IGNORED in each.findings for each in choices)


def _has_bad_count(reply: Members) -> bool:
    usage = fields(reply.get("usage") or reply.get("usageMetadata"))
    counts = (value for name, value in usage.items() if "token" in name.lower())
    return any(
        value is not None and count(value) is None and not isinstance(value, (dict, list)) for value in counts
    )
