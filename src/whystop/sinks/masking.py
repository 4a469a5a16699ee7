"""Keeps people's names and addresses out of the stops and the names that are exported.

A chat application may send the stop "\\nAlice:", or call an agent "Assistant for Alice". Nothing in it
tells it from "\\nShopkeeper:". Only the source of its words does, so a word passes only if it belongs to
a prompt format or is written in the program's source. The rule has no memory: every process exports a string
in the same way, from its first call.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from whystop.context import source_words
from whystop.context.source_words import WORD
from whystop.diagnosis.naming import HIDDEN, StopNames
from whystop.model import Request
from whystop.model.features import PROXIED_PREFIX
from whystop.scan.control import CONTROL_TOKENS, FAMILIES
from whystop.scan.patterns import Lazy
from whystop.sinks.settled import Shown

SourceFiles = tuple[tuple[str, str], ...]
"""The path and the module's name of each of the application's files that led to a call."""

MASK = "*"
_NAMED_BY_THE_APPLICATION = ("agent ", "node ")
"""Routes, tasks and functions are named in the source, and need no mask."""

# A model's version may follow an at sign too, as in `claude-3-5-sonnet@20240620`.
_EMAIL = r"[^\s@:/]{1,64}(?:@|%40)[\w-]+(?:\.[\w-]+)*\.[^\W\d_]{2,}"
_KEY, _SECRETS_OF_A_URL = r"\b(?:sk-|AIza)[\w-]{16,}", r"(?<=://)[^/]*@|\?.*"
_SENTENCE = r"(?s:\A(?:\S+\s+){7}.*)"
_NO_PART_OF_A_MODEL = Lazy(f"{_SENTENCE}|{_SECRETS_OF_A_URL}|{_EMAIL}|{_KEY}|[\ud800-\udfff]")
_HANDLE = r"[\w.+'-]{0,64}@\w[\w.-]*"
_UUID = r"\b[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}\b"
_PHONE_OR_ACCOUNT = r"\+?\d(?:[ ().-]{0,2}\d){6,}"
_PERSONAL = Lazy(f"{_HANDLE}|{_UUID}|{_PHONE_OR_ACCOUNT}")
_NUMBERED_TOKENS = (pattern for pattern in FAMILIES.values() if r"\d" in pattern)
_CONTROL_TOKEN = Lazy(
    f"({'|'.join((*map(re.escape, sorted(CONTROL_TOKENS, key=len, reverse=True)), *_NUMBERED_TOKENS))})"
)
_PROMPT_WORDS = """
a action agent ai answer answers article assistant bot call calling calls class code context customer def
document done end eos example explanation final function human if im import input instruction main model n
name next observation output passage plan print problem q query question reasoning response result s sentence
solution start step stop summary system task text think thinking thought title tool tools turn user
用户 助手 问题 答案 观察
"""
_OF_PROMPT_FORMATS = frozenset(_PROMPT_WORDS.split())


def for_export(
    request: Request, origin: str | None, setting: str, files: Callable[[bool], SourceFiles]
) -> Shown:
    """Mask a call's names as `setting` says. `files(True)` adds the callers' files to the call site's."""
    if setting == "raw":
        return Shown(request, origin)
    if origin is not None and origin.startswith(_NAMED_BY_THE_APPLICATION):
        kind, _, name = origin.partition(" ")
        origin = f"{kind} {_in_program((name,), files)[0]}"
    elif origin is not None and origin.startswith(PROXIED_PREFIX):
        origin = masked_model(origin)
    if (model := masked_model(request.model)) != request.model:
        request = request._replace(model=model)
    sent = request.stops + request.stop_patterns
    if setting == "off":
        return Shown(request, origin, HIDDEN)
    if not sent or (shown := _in_program(sent, files)) == sent:
        return Shown(request, origin)
    return Shown(request._replace(stops=shown[: len(request.stops)]), origin, StopNames(sent, shown))


@lru_cache(maxsize=256)
def masked_model(model: str) -> str:
    """Mask what gets into the name of a model by mistake: an address, a key or a prompt."""
    return _NO_PART_OF_A_MODEL.re.sub(MASK, model)


def _in_program(texts: tuple[str, ...], files: Callable[[bool], SourceFiles]) -> tuple[str, ...]:
    # Finding the callers takes a walk of the stack, which few calls need.
    return texts if _all_masked(texts, files(False)) == texts else _all_masked(texts, files(True))


@lru_cache(maxsize=1024)
def _all_masked(texts: tuple[str, ...], files: SourceFiles) -> tuple[str, ...]:
    return tuple(_masked(text, files) for text in texts)


def _masked(text: str, files: SourceFiles) -> str:
    def word(found: re.Match[str]) -> str:
        return found[0] if _may_pass(found[0], files) else MASK

    parts = _CONTROL_TOKEN.re.split(text) if "<" in text or "[" in text else [text]
    for at in range(0, len(parts), 2):
        masked = WORD.re.sub(word, _PERSONAL.re.sub(MASK, parts[at]))
        # How many words a name has says something about it too.
        parts[at] = masked if masked == parts[at] else re.sub(r"\*(?:[ _.'’-]+\*)+", MASK, masked)
    return "".join(parts)


def _may_pass(word: str, files: SourceFiles) -> bool:
    is_item_number = len(word) <= 2 and word.isdecimal()
    if is_item_number or word.lower() in _OF_PROMPT_FORMATS:
        return True
    return any(word in source_words.of_file(*file) for file in files)
