"""Sends one request again, and gives the reply the verdict that a live call would get."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple

import requests

from whystop import formats
from whystop.diagnosis import judge
from whystop.formats.framing import json_or_none
from whystop.formats.history import read_history
from whystop.integrations.body_reader import BodyReader
from whystop.integrations.errors import interruption_of
from whystop.model import Interruption, Request, names
from whystop.model.exchange import Exchange
from whystop.model.features import DEFAULT_WORKLOAD
from whystop.model.verdict import Verdict
from whystop.replay.plan import Replay
from whystop.scan import ChoiceScanner
from whystop.sinks import credentials, kept, run_file
from whystop.sinks.settled import SettledCall, Shown

_TIMEOUTS = (10, 600)
"""The seconds allowed to connect, and to wait for the next part of the reply."""
# The vendors' clients retry twice. A server that names its delay is worth a little more patience.
_RETRIES, _RETRIES_WHEN_TOLD = 2, 4
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 120
_RETRIED = (408, 409, 429)
_RETRY_DELAY = re.compile(rb'"retryDelay"\s*:\s*"(\d+(?:\.\d+)?)s"')


class Result(NamedTuple):
    replay: Replay
    verdict: Verdict
    texts: tuple[str, ...]
    """The whole text of each choice."""
    start_ns: int
    end_ns: int

    @property
    def obstacle(self) -> str | None:
        """What would stop every later request to the same server too."""
        error, target = self.verdict.leading.error, self.replay.target
        if error is not None and error.status in (401, 403):
            if target.key_variable is None:
                return f"{target.server} wants a key; name its variable with --key-env"
            return f"{target.server} refused the key in {target.key_variable}"
        if error is not None and error.status in (402, 429, 503, 529):
            return f"{target.server} still answers {error.status}"
        if error is not None and error.error_type in (
            "ConnectionError",
            "ConnectTimeout",
            "SSLError",
            "ProxyError",
        ):
            is_tls = error.error_type == "SSLError"
            return (
                f"{target.server} {'fails the check of its certificate' if is_tls else 'cannot be reached'}"
            )
        return None


class _Recorder(ChoiceScanner):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.pieces: list[str] = []

    def text(self, piece: str) -> None:
        self.pieces.append(piece)
        super().text(piece)


def send(session: requests.Session, replay: Replay, say: Callable[[str], None]) -> Result:
    reader = formats.known()[replay.after.api].reader(replay.after, scanner=_Recorder)
    body = BodyReader(reader.feed, replay.after.stream)
    start_ns, has_answered = time.time_ns(), False
    error: Interruption | None = None
    try:
        with _post(session, replay, say) as response:
            has_answered, reader.headers = True, response.headers
            if response.status_code >= 300:
                said = json_or_none(response.content) or response.text
                error = formats.read_error(response.status_code, said, response.headers)
            else:
                for piece in response.iter_content(None):
                    body.take(piece)
    except requests.RequestException as raised:
        error = interruption_of(raised, mid_reply=has_answered, in_http_library=True)
    body.end()
    if body.done:
        reader.said_done()
    verdict = judge(Exchange(replay.after, reader.finish(), error, read_history(replay.body).steps))
    scanners = (choice.scanner for _, choice in sorted(reader.choices.items()))
    texts = ["".join(scanner.pieces) for scanner in scanners if isinstance(scanner, _Recorder)]
    texts += [""] * (len(verdict.choices) - len(texts))
    return Result(replay, verdict, tuple(texts), start_ns, time.time_ns())


def _post(session: requests.Session, replay: Replay, say: Callable[[str], None]) -> requests.Response:
    headers = {"content-type": "application/json", **credentials.meaningful(replay.kept.headers)}
    if replay.after.api == "messages":
        headers.setdefault("anthropic-version", "2023-06-01")  # which version 1 did not keep
    content, attempt = kept.encoded(replay.body, replay.kept.json_style), 0
    while True:
        pause = _FIRST_PAUSE * 2**attempt
        try:
            # A redirect would take the key to another address.
            response = session.post(
                replay.target.url,
                content,
                headers=headers | replay.target.key_header,
                timeout=_TIMEOUTS,
                allow_redirects=False,
                stream=True,
            )
        except requests.ConnectionError:
            if attempt >= _RETRIES:
                raise
        else:
            if not _is_worth_retrying(response):
                return response
            told = _delay_of(response)
            pause = pause if told is None else told
            if attempt >= (_RETRIES if told is None else _RETRIES_WHEN_TOLD) or pause > _LONGEST_PAUSE:
                return response
            say(f"The server answered {response.status_code}. Waiting {pause:g} s.")
        time.sleep(pause)
        attempt += 1


def _is_worth_retrying(response: requests.Response) -> bool:
    if response.status_code < 400 or b"insufficient_quota" in response.content:
        return False
    said = response.headers.get("x-should-retry")
    return said == "true" or (
        said != "false" and (response.status_code in _RETRIED or response.status_code >= 500)
    )


def _delay_of(response: requests.Response) -> float | None:
    headers = response.headers
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if headers.get(name, "").replace(".", "", 1).isdecimal():
            return float(headers[name]) / per_second
    with suppress(KeyError, ValueError):
        return max(round(parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()), 0)
    return float(found[1]) if (found := _RETRY_DELAY.search(response.content)) else None


def record(path: str, result: Result) -> None:
    """Adds it to a run file, under the feature of the call that was kept."""
    call, times = result.replay.kept, (result.start_ns, result.end_ns)
    whose = call.ending.workload or DEFAULT_WORKLOAD, call.ending.origin
    where: dict[str, object] = {names.CALLERS: " ".join(call.callers), names.LINES: call.lines}
    file, _, line = (call.ending.call_site or "").rpartition(":")
    if line.isdecimal():
        where |= {names.CODE_PATH: file, names.CODE_LINE: int(line)}
    span = run_file.span_of(SettledCall(result.verdict, Shown(result.verdict.request), *times, *whose), where)
    run_file.append(path, span, {"service.name": call.feature.service})
