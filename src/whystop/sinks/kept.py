"""Saves the request and the reply of suspect calls to a local folder, where the user has asked for that.

One call is one JSON file, named `PROBLEM-END-RANDOM.json`. The names alone are enough to keep the folder
within its bounds, however many processes write to it.
"""

import json
import os
import re
from collections import Counter
from dataclasses import asdict
from functools import partial
from typing import Any
from urllib.parse import unquote, urlsplit
from zlib import crc32

from whystop import formats
from whystop.export.routes import Routes
from whystop.formats.framing import json_or_none
from whystop.model.vocabulary import Cause
from whystop.process import background, faults
from whystop.sinks import credentials
from whystop.sinks.listeners import whose_ending
from whystop.sinks.settled import SentRequest, SettledCall

VERSION = 2
FILE_NAME = r"([0-9a-f]{8})-([0-9]{1,19})-[0-9a-f]{8}\.json"

MOST_OF_A_PROBLEM, MOST_FILES = 20, 1000
_MOST_BYTES = 200 * 2**20
_REFRESH_NS = 60 * 10**9
"""However many calls a problem has had, one is kept after this long."""
JSON_STYLES: dict[str, dict[str, Any]] = {
    "compact": {"separators": (",", ":"), "ensure_ascii": False},
    "compact ascii": {"separators": (",", ":")},
    "spaced": {"ensure_ascii": False},
    "spaced ascii": {},
}
"""The ways in which clients write JSON. A kept call names its own, so that a replay sends the same bytes."""


class Keeper:
    def __init__(self, folder: str, routes: Routes, run_notes: str | None) -> None:
        """Keep calls in `folder`. Outside `whystop run`, with no `run_notes`, our own thread writes."""
        self._folder, self._routes, self._at_once = folder, routes, run_notes is not None
        self._run = run_notes and run_id(run_notes)
        self._kept: dict[int, tuple[int, int]] = {}
        """For each problem, how many calls this process has had, and when it last kept one."""

    def keep(self, call: SettledCall) -> None:
        places = tuple(each.place for each in (call.site, *(call.callers or ())) if each)
        problems: dict[int, int] = {}
        for index, choice in enumerate(call.verdict.choices):
            if choice.suspect or choice.cause is Cause.END_OR_STOP:
                whose = (call.workload, call.origin_of(index, call.origin), places)
                problems.setdefault(crc32(ascii((whose, choice.cause, *choice.findings)).encode()), index)
        for problem, index in problems.items():
            self._keep_choice(call, index, problem)

    def _keep_choice(self, call: SettledCall, index: int, problem: int) -> None:
        # Past that many problems, the new ones share one allowance.
        counted_as = problem if problem in self._kept or len(self._kept) < MOST_FILES else 0
        count, last_ns = self._kept.get(counted_as, (0, 0))
        # Ever fewer are written, so the newest files stay a sample of most of the run.
        is_due = count % (count // MOST_OF_A_PROBLEM + 1) == 0 or call.end_ns - last_ns >= _REFRESH_NS
        self._kept[counted_as] = count + 1, call.end_ns if is_due else last_ns
        if not is_due:
            return
        name = f"{problem:08x}-{call.end_ns}-{os.urandom(4).hex()}.json"
        write = partial(self._write, name, call, index)
        if self._at_once:
            write()
        else:
            background.submit(write)
            background.start()

    def _exchange(self, call: SettledCall, index: int) -> bytes:
        verdict, output = call.verdict, call.verdict.choices[index].generation.output
        exchange = {
            "version": VERSION,
            "run": self._run,
            "end_ns": call.end_ns,
            "service": call.relayed_for or self._routes.resource().attributes.get("service.name"),
            "api": verdict.request.api,
            "host": verdict.request.server_address,
            **_request(call.sent),
            "input_tokens": verdict.reply.input_tokens,
            "reply": {"text": output.text, "reasoning": output.reasoning, "arguments": output.arguments},
            "ending": asdict(whose_ending(call, index)),
            "callers": [each.function for each in call.callers or ()],
            "lines": [each.place for each in (call.site, *(call.callers or ())) if each],
        }
        return json.dumps(exchange, indent=1).encode()

    def _write(self, name: str, call: SettledCall, index: int) -> None:
        try:
            os.makedirs(self._folder, mode=0o700, exist_ok=True)
            write_privately(os.path.join(self._folder, name), self._exchange(call, index))
            _prune(self._folder)
        except OSError as error:
            faults.reraise_if_from_signal()
            faults.warn_once(f"cannot keep calls in {self._folder}: {error.strerror}")


def run_id(run_notes: str) -> str:
    """Derive a run's id from the path of its notes, which all of its processes are given."""
    return f"{crc32(os.fsencode(run_notes)):08x}"


def write_privately(path: str, content: bytes) -> None:
    """The file appears whole, and only its owner can read it."""
    try:
        with open(f"{path}.part", "xb", opener=partial(os.open, mode=0o600)) as file:
            file.write(content)
        os.replace(f"{path}.part", path)
    finally:
        _remove(f"{path}.part")


def _request(sent: SentRequest | None) -> dict[str, object]:
    if sent is None or not isinstance(body := json_or_none(sent.body), dict):
        return {"url": sent and sent.url, "request": None}
    written = (name for name in JSON_STYLES if encoded(body, name) == sent.body)
    style, sent_in = next(written, "compact"), formats.at_path(unquote(urlsplit(sent.url).path))
    safe = (
        {}
        if sent_in is None
        else sent_in.resending.safe
        if sent_in.resending
        else dict.fromkeys(sent_in.keys.prompts)
    )
    left_out = credentials.remove_from_body(body, safe)
    return {
        "url": sent.url,
        "headers": sent.headers,
        "json_style": style,
        "request": body,
        "left_out": left_out,
    }


def encoded(body: object, style: str) -> bytes:
    """Encode a body in its client's style. Half of a surrogate pair can be written only as an escape."""
    return json.dumps(body, **JSON_STYLES.get(style, {})).encode(errors="backslashreplace")


def _prune(folder: str) -> None:
    with os.scandir(folder) as entries:
        ours = [
            (int(named[2]), named[1], each)
            for each in entries
            if (named := re.fullmatch(FILE_NAME, each.name))
        ]
    counts: Counter[str] = Counter()
    size = 0
    for _, problem, entry in sorted(ours, key=lambda each: -each[0]):
        if counts[problem] >= MOST_OF_A_PROBLEM or counts.total() >= MOST_FILES or size >= _MOST_BYTES:
            _remove(entry.path)
        elif os.path.exists(entry.path):
            counts[problem] += 1
            size += entry.stat().st_size


def _remove(path: str) -> None:
    try:
        os.remove(path)
    except FileNotFoundError:  # another process was first
        pass
