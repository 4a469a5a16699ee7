"""The diagnosis of live calls, on plain data. Nothing is patched, sent or recorded."""

from whystop.diagnosis import endings_of, judge
from whystop.diagnosis.request_findings import findings_of, request_problems
from whystop.model import Ending
from whystop.model.fields import Members
from whystop.model.vocabulary import Finding
from whystop.offline.exchange import read_exchange
from whystop.offline.requests import format_of, read_body, read_saved

__all__ = ["check", "explain"]


def check(request: Members | str | bytes, *, provider: str | None = None) -> tuple[Finding, ...]:
    """What is wrong with a request: a body for any API that whystop reads, or a generation config.

    `request` is a dict, or JSON as text or bytes. Each finding is a string, such as "stop_escaped".
    `provider` says whose limits hold, where the model's name does not. Unreadable input raises `ValueError`.
    """
    body = read_body(request)
    saved = read_saved(body, provider, format_of(body))
    return findings_of(request_problems(saved.request) + saved.problems)


def explain(
    request: Members | str | bytes, response: object, *, provider: str | None = None
) -> tuple[Ending, ...]:
    """Why each choice of a reply ended. `request` and `provider` are as for `check`.

    `response` is a dict, a client library's reply, a list of chunks, or the saved text or bytes of a JSON
    reply or a stream, with or without HTTP headers. Unreadable input raises `ValueError`.
    """
    return endings_of(judge(read_exchange(request, response, provider).exchange))
