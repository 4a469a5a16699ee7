"""Takes a saved exchange down the path of a live call: through `wire` and into `diagnosis`."""

from itertools import chain
from typing import Any, NamedTuple

from whystop.diagnosis import diagnose
from whystop.diagnosis.cause import decide
from whystop.diagnosis.request_findings import Problem, request_problems
from whystop.diagnosis.summary import advise
from whystop.diagnosis.symptoms import symptom
from whystop.formats import READERS, read_error
from whystop.formats.recognise import api_of_reply
from whystop.model import Ending, Interruption, Reply, Request
from whystop.model.vocabulary import Api, Cause, Finding
from whystop.offline.documents import InputError
from whystop.offline.requests import read_body, read_saved
from whystop.offline.responses import Response, is_error
from whystop.runtime import encodings


class Exchange(NamedTuple):
    request: Request
    problems: tuple[Problem, ...]
    """Those that only the request's whole body shows."""
    reply: Reply
    interruption: Interruption | None
    status: int | None
    break_line: int | None

    def endings(self) -> tuple[Ending, ...]:
        return diagnose(self.request, self.reply, self.interruption, of_body=self.problems)

    def account(self, choice: int, finding: Finding, findings: tuple[Finding, ...]) -> tuple[list[str], str]:
        """What was seen and what to do, for one of a choice's `findings`."""
        generation = self.reply.generations[choice]
        verdict = decide(self.request, generation, self.interruption)
        problems = request_problems(self.request) + self.problems
        seen = [problem.describe() for problem in problems if problem.finding is finding]
        seen = seen or [symptom(finding, self.request, generation, verdict, quote=True)]
        return seen, advise(finding, findings, generation, verdict)


def read_exchange(request: object, response: object, provider: str | None = None) -> Exchange:
    body, saved = read_body(request), Response(response)
    chunks = iter(saved.chunks)
    opening: list[Any] = []
    api = None
    for chunk in chunks:
        opening.append(chunk)
        if api := api_of_reply(chunk):
            break
    errors = list(filter(is_error, opening))
    if api is None and opening and not (errors or saved.failed):
        cause = "not a reply of the chat, completions, Responses or Messages API"
        raise InputError("response", cause + ("; is it the request?" if _is_request(opening[0]) else ""))
    if api is Api.CHAT and "prompt" in body and "messages" not in body:
        api = Api.COMPLETIONS
    sent, problems = read_saved(body, provider, api)
    if sent.api is Api.TRANSFORMERS:
        raise InputError("request", "a generation_config.json has no reply to explain")
    # What came counts, not what was asked for: a server may stream unasked, or refuse to.
    sent = sent._replace(stream=saved.stream)
    reader = READERS[sent.api](sent, encodings.counter(sent.model, wait=True))
    interruption = None
    if saved.failed or (api is None and errors):
        interruption = read_error(saved.status, next(iter(errors or opening), None))
    else:
        for chunk in chain(opening, chunks):
            reader.feed(chunk)
        if saved.break_line is not None:
            interruption = Interruption(Cause.STREAM_CUT)
    reply = reader.finish()
    reply = reply if interruption is None else reply.interrupted()
    return Exchange(sent, problems, reply, interruption, saved.status, saved.break_line)


def _is_request(chunk: object) -> bool:
    return isinstance(chunk, dict) and not chunk.keys().isdisjoint(("messages", "prompt", "input"))
