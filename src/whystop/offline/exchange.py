"""Reads a saved request and response into the exchange that a live call would have been."""

from itertools import chain
from typing import NamedTuple

from whystop import formats
from whystop.formats import read_error
from whystop.formats.history import read_history
from whystop.model import Interruption
from whystop.model.exchange import Exchange
from whystop.model.fields import fields
from whystop.model.vocabulary import Cause
from whystop.offline.documents import InputError
from whystop.offline.requests import format_of, has_prompt, read_body, read_saved
from whystop.offline.responses import Response, is_error
from whystop.runtime import encodings


class SavedExchange(NamedTuple):
    exchange: Exchange
    status: int | None
    break_line: int | None


def read_exchange(request: object, response: object, provider: str | None = None) -> SavedExchange:
    body, saved = read_body(request), Response(response)
    chunks = map(formats.unwrapped, saved.chunks)
    opening: list[object] = []
    replied_in = None
    for chunk in chunks:
        opening.append(chunk)
        if replied_in := formats.of_reply(chunk, body):
            break
    errors = list(filter(is_error, opening))
    if replied_in is None and opening and not (errors or saved.failed):
        cause = f"not a reply of an API that whystop knows ({', '.join(formats.known())})"
        raise InputError(
            "response", cause + ("; is it the request?" if has_prompt(fields(opening[0])) else "")
        )
    sent_in = replied_in or format_of(body)
    if sent_in is None:
        raise InputError("request", "a generation_config.json has no reply to explain")
    sent, problems = read_saved(body, provider, sent_in)
    if saved.unless_streamed is not None and not sent.stream:
        raise saved.unless_streamed
    # What came counts, not what was asked for: a server may stream unasked, or refuse to.
    if saved.stream or (saved.status or 200) < 400:
        sent = sent._replace(stream=saved.stream)
    reader = sent_in.reader(sent, encodings.counter(sent.model, wait=True))
    interruption = None
    if saved.failed or (replied_in is None and errors):
        interruption = read_error(saved.status, next(iter(errors or opening), None), saved.headers)
    else:
        reader.headers = saved.headers
        for chunk in chain(opening, chunks):
            reader.feed(chunk)
        if saved.done:
            reader.said_done()
        if saved.break_line is not None:
            interruption = Interruption(Cause.STREAM_CUT)
    exchange = Exchange(sent, reader.finish(), interruption, read_history(body).steps, problems=problems)
    return SavedExchange(exchange, saved.status, saved.break_line)
