"""Reads the last turns of a request's conversation, in any format, for signs of a stuck agent or of retries.

A step is what the model did in one turn, with what the user then said. The results of tools are no part of
it, since an error's text often changes while the agent stays stuck. So the same label for forty different
e-mails is forty different steps.
"""

from collections.abc import Iterator, Sequence

from whystop.model.fields import Members, fields, items
from whystop.model.history import RecentTurns
from whystop.scan.letters import letters_of
from whystop.scan.patterns import Lazy

_MOST_TURNS, _MOST_STEPS, _MOST_BLOCKS = 48, 8, 8
_LONGEST_STEP = 4000
_COMPARED_CHARS = 2048
_CALL_TYPES = ("function_call", "custom_tool_call", "tool_use")
# smolagents writes its calls, with their ids, into the text.
_CALL_ID = Lazy(r"id'?: '?[\w-]+")
# The words with which instructor, pydantic-ai, LangChain and LlamaIndex send an answer back.
_CORRECTIONS = (
    "alidation error",
    "alidation Error",
    "Correct your JSON",
    "ix the errors",
    "ix your mistakes",
)


def read_history(body: Members) -> RecentTurns:
    said = body.get("messages") or body.get("contents") or body.get("input") or body.get("prompt")
    if isinstance(said, str):
        return RecentTurns(hash(_sample(said)))
    turns = items(said)
    # Newest first. The first turn may be a system prompt that holds the document to work on.
    first = turns[:1] if len(turns) > 2 else ()
    texts = [_text(fields(turn)) for turn in (*turns[:-3:-1], *first)]
    checksum = hash((len(turns), *map(_sample, texts))) if any(texts) else 0
    if len(turns) < 3:
        return RecentTurns(checksum)
    latest = turns[: -_MOST_TURNS - 1 : -1]
    corrections = _corrections(latest) if _is_correction(texts[0]) else 0
    return RecentTurns(checksum, corrections, _repeated_steps(latest) if len(turns) >= 6 else ())


def _sample(text: str) -> tuple[int, str]:
    """Give a text's length and a sample by which to compare it."""
    # Prompts from one template may differ in a single id, so only the middle of a long one is sampled.
    if len(text) <= 2 * _COMPARED_CHARS:
        return len(text), text
    return len(text), text[:_COMPARED_CHARS] + text[:: len(text) // 64] + text[-_COMPARED_CHARS:]


def _is_correction(text: str) -> bool:
    ends = text[:100] + text[-200:]
    return any(words in ends for words in _CORRECTIONS)


def _corrections(latest: Sequence[object]) -> int:
    count, corrected = 0, False
    for turn in map(fields, latest):
        if _is_the_models(turn):
            count, corrected = count + corrected, False
        elif _is_correction(_text(turn)):
            corrected = True
        elif not corrected:
            break
    return count


def _repeated_steps(latest: Sequence[object]) -> tuple[str, ...]:
    """Give the latest steps that are of two kinds at most, since two calls in turn are a loop too."""
    run: list[tuple[str, str]] = []
    for step in _steps(latest):
        if len(run) == _MOST_STEPS or len({*run, step}) > 2:
            break
        run.append(step)
    return tuple(letters_of(done) for done, _ in run) if len(run) > 2 else ()


def _steps(latest: Sequence[object]) -> Iterator[tuple[str, str]]:
    then = ""
    for turn in map(fields, latest):
        if not _is_the_models(turn):
            then += _text(turn, results=False)[-_LONGEST_STEP:] if turn.get("role") == "user" else ""
        elif done := _calls(turn) or _text(turn):
            yield _CALL_ID.re.sub("", done[-_LONGEST_STEP:]), _CALL_ID.re.sub("", then)
            then = ""


def _is_the_models(turn: Members) -> bool:
    return turn.get("role") in ("assistant", "model") or turn.get("type") in _CALL_TYPES


def _blocks(turn: Members, *names: str) -> list[Members]:
    return [fields(block) for name in names for block in items(turn.get(name))[-_MOST_BLOCKS:]]


def _text(turn: Members, results: bool = True) -> str:
    content = turn.get("content") or turn.get("output")
    if isinstance(content, str):
        return content
    blocks = _blocks(turn, "content", "parts")
    pieces = (block.get("text") or (results and block.get("content")) for block in blocks)
    return "".join([piece[-_LONGEST_STEP:] for piece in pieces if isinstance(piece, str)])


def _calls(turn: Members) -> str:
    found = ""
    for block in (turn, *_blocks(turn, "tool_calls", "content", "parts")):
        call = fields(block.get("function") or block.get("functionCall") or block.get("toolUse"))
        if call := call or (block if block.get("type") in _CALL_TYPES else {}):
            found += f"{call.get('arguments') or call.get('input') or call.get('args')} {call.get('name')} "
    return found
