"""Loop breakers for Transformers' `generate`. They use only the tensors that they are given, not torch."""

from collections import Counter
from typing import Any

from whystop.model.vocabulary import Cause
from whystop.scan.loops import TOKEN_OFFSET, TOKEN_RANGE, TOKEN_WINDOW, find_loop, find_token_loop

_EVERY = 4
"""Steps between two searches for a loop."""
_PROMPT_END = 16
_LONGEST_STEP = 64
"""Assisted decoding adds several tokens in a step. A longer leap is a new call, with a longer prompt."""

_STEERED_TOKENS = 256
_RUN = 4
_FINGERPRINT = 64
# Not infinite: where a grammar allows only this token, it still has to be chosen.
_PENALTY = 1e4


class _Rows:
    """What each row has written since its prompt, with one character for each token."""

    def __init__(self, tokenizer: Any, written_at_first: int) -> None:
        self._tokenizer = tokenizer
        self._written_at_first = written_at_first
        self._start = self._length = 0
        self._prompt_end: list[int] | None = None

    def read(self, input_ids: Any) -> list[str]:
        length = input_ids.shape[1]
        # `generate` does not say when it begins, and one guard may serve call after call.
        if length > self._length + _LONGEST_STEP or self._end_of_prompt(input_ids) != self._prompt_end:
            self._start = length - self._written_at_first
            self._prompt_end = self._end_of_prompt(input_ids)
        self._length = length
        ids = input_ids[:, max(self._start, length - TOKEN_WINDOW) :].cpu().numpy()
        codes = (ids % TOKEN_RANGE + TOKEN_OFFSET).astype("<u4")
        return [row.tobytes().decode("utf-32-le") for row in codes]

    def loops(self, row: str) -> bool:
        loop = find_token_loop(row)
        # Text tells a counter from a word and a table from a loop, but is decoded only where ids recur.
        if self._tokenizer is not None and (loop or _recurs(row)):
            ids = [ord(char) - TOKEN_OFFSET for char in row]
            loop = find_loop(self._tokenizer.decode(ids, skip_special_tokens=True))
        return loop is not None and loop.runaway

    def _end_of_prompt(self, input_ids: Any) -> list[int]:
        ids: list[int] = input_ids[0, max(self._start - _PROMPT_END, 0) : self._start].tolist()
        return ids


class LoopCriteria:
    """A stopping criterion that ends each row that has run into a loop, with the cause `repetition`.

    Pass it as `generate(..., stopping_criteria=[LoopCriteria(tokenizer)])`. Without the tokenizer it finds
    only exact repeats, and cannot tell them from a long row of zeros. Give each concurrent call its own.
    """

    whystop_cause = Cause.REPETITION

    def __init__(self, tokenizer: Any = None) -> None:
        self._rows = _Rows(tokenizer, written_at_first=1)

    def __call__(self, input_ids: Any, scores: Any = None, **kwargs: Any) -> Any:
        due = input_ids.shape[1] % _EVERY == 0
        looping = [due and self._rows.loops(row) for row in self._rows.read(input_ids)]
        return input_ids.new_tensor(looping, dtype=bool)


class LoopLogitsProcessor:
    """A logits processor that steers each looping row out of its loop, and leaves the others as they are.

    Pass it as `generate(..., logits_processor=[LoopLogitsProcessor(tokenizer)])`. For 256 tokens after a
    loop, the row may not complete a run of four tokens that it has written twice: barring only the next
    token would send it straight back. The tokenizer and concurrent calls are as for `LoopCriteria`.
    """

    def __init__(self, tokenizer: Any = None) -> None:
        self._rows = _Rows(tokenizer, written_at_first=0)
        # Beam search reorders rows, so a caught row is known by where it was caught and what it had written.
        self._caught: set[tuple[int, str]] = set()

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        length = input_ids.shape[1]
        self._caught = {(at, mark) for at, mark in self._caught if 0 <= length - at < _STEERED_TOKENS}
        rows, tokens = [], []
        for index, row in enumerate(self._rows.read(input_ids)):
            if self._is_steered(row, length):
                for token in _tokens_that_would_repeat(row):
                    rows.append(index)
                    tokens.append(token)
        if rows:
            scores = scores.clone()
            scores[rows, tokens] -= _PENALTY
        return scores

    def _is_steered(self, row: str, length: int) -> bool:
        if any(row.endswith(mark, 0, max(len(row) - (length - at), 0)) for at, mark in self._caught):
            return True
        if length % _EVERY or not self._rows.loops(row):
            return False
        self._caught.add((length, row[-_FINGERPRINT:]))
        return True


def _recurs(row: str) -> bool:
    return any(row.count(row[-3 - back : len(row) - back]) >= 4 for back in range(_EVERY))


def _tokens_that_would_repeat(row: str) -> list[int]:
    lead = row[1 - _RUN :]
    followers = Counter(part[:1] or lead[0] for part in row.split(lead)[1:-1])
    if row.endswith(row[-1] * _RUN):  # `split` does not see a lead that overlaps itself
        followers[row[-1]] += 2
    return [ord(char) - TOKEN_OFFSET for char, times in followers.items() if times >= 2]
