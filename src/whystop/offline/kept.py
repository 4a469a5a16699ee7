"""Reads the calls that `WHYSTOP_KEEP` has saved."""

import json
import re
from contextlib import suppress
from pathlib import Path

import msgspec

from whystop.model import Ending
from whystop.model.errors import UserError
from whystop.model.features import DEFAULT_WORKLOAD, FeatureId
from whystop.model.vocabulary import SUSPECT_FINDINGS
from whystop.offline.documents import LARGEST, InputError, as_json, as_text
from whystop.sinks.kept import FILE_NAME, VERSION, write_privately

_LAST_WORDS = 100


class KeptReply(msgspec.Struct):
    text: str = ""
    reasoning: str = ""
    arguments: str = ""

    @property
    def last_words(self) -> str:
        return last_words(self.arguments or self.text or self.reasoning)


def last_words(said: str) -> str:
    """Give the end of a text, from the start of a word where the script has spaces."""
    if len(said) <= _LAST_WORDS:
        return said
    tail = said[-_LAST_WORDS - 1 :]
    space = re.search(r"\s", tail[: _LAST_WORDS // 3])
    return f"…{tail[space.end() if space else 1 :]}"


class KeptCall(msgspec.Struct):
    end_ns: int
    api: str
    reply: KeptReply
    ending: Ending
    service: str | None = None
    run: str | None = None
    """The id that all calls of one `whystop run` share. It is None in a service."""
    host: str | None = None
    url: str | None = None
    path: str = ""
    """Version 1 has this in place of `url`."""
    headers: dict[str, str] = {}
    json_style: str = "compact"
    request: dict[str, object] | None = None
    """None for a model in the process, a websocket, and a request that was too large to keep."""
    left_out: tuple[str, ...] = ()
    """The fields of the request that could have held a credential."""
    input_tokens: int | None = None
    suggested_limit: int | None = None
    """The limit that the summary of its run gave for its line."""
    file: str = ""
    callers: tuple[str, ...] = ()
    lines: tuple[str, ...] = ()

    @property
    def feature(self) -> FeatureId:
        workload = self.ending.workload or DEFAULT_WORKLOAD
        origin = self.ending.origin if workload == DEFAULT_WORKLOAD else None
        return FeatureId(self.service or "unknown_service", workload, origin, self.callers, self.lines)

    @property
    def findings(self) -> tuple[str, ...]:
        """The findings that make it suspect."""
        return tuple(sorted(finding.value for finding in SUSPECT_FINDINGS.intersection(self.ending.findings)))

    @property
    def problem(self) -> tuple[object, ...]:
        return self.feature, self.ending.model, self.ending.call_site, self.ending.cause, self.findings


def read_kept(path: Path, notes: list[str] | None = None) -> list[KeptCall]:
    """Read one file, or a folder with the newest first. With `notes`, a damaged file only gets a note."""
    if not path.is_dir():
        return [_read_file(path)]
    try:
        files = sorted(each for each in path.iterdir() if re.fullmatch(FILE_NAME, each.name))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    calls = []
    for file in files:
        try:
            calls.append(_read_file(file))
        except UserError as error:
            if notes is None:
                raise
            notes.append(f"Passed over: {error}.")
    return sorted(calls, key=lambda call: -call.end_ns)


def note_suggested_limit(call: KeptCall, limit: int) -> None:
    """Save a suggested limit in a kept call, so that a replay tries the number that the summary gave."""
    with suppress(OSError, ValueError):  # the folder's bounds may have removed the file since
        saved = json.loads(Path(call.file).read_bytes()) | {"suggested_limit": limit}
        write_privately(call.file, json.dumps(saved, indent=1).encode())
    call.suggested_limit = limit


def _read_file(path: Path) -> KeptCall:
    try:
        with path.open("rb") as file:
            saved = as_json("request", as_text("request", file.read(LARGEST + 1)))
        version = saved.get("version") if isinstance(saved, dict) else None
        if type(version) is int and version > VERSION:
            raise UserError(f"{path}: it was kept by a newer whystop, in version {version} of the format")
        call = msgspec.convert(saved, KeptCall)
        call.file = str(path)
        if version == 1 and call.request:  # which kept the anthropic client's `omit` markers as empty objects
            call.request = {name: value for name, value in call.request.items() if value != {}}
        return call
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        raise UserError(error.naming(str(path))) from None
    except msgspec.ValidationError as error:
        raise UserError(f"{path}: not a call that whystop has kept: {error}") from None
