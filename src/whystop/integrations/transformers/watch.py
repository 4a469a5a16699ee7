"""Records what each stopping criterion says at each step, and finds where each returned row ended.

While the model decodes, the verdicts stay on its device and nothing is read. They take one byte per
criterion, row and step. Neither scores nor token ids are kept.
"""

from collections.abc import Callable
from enum import Enum, auto
from functools import cache, partial
from typing import Any, NamedTuple

from whystop.integrations.transformers.foreign import Tensor
from whystop.process import faults

_STEPS_PER_BLOCK = 128


class Decoding(Enum):
    """How what the criteria see relates to what is returned."""

    ROWS = auto()
    """They see the returned rows, in order."""
    ASSISTED = auto()
    """They see one row, and in some versions drafts of it too. Their last answer counts."""
    CANDIDATES = auto()
    """They see rows in any order, of which some are returned: beam search, and loops we do not know."""


class End(NamedTuple):
    length: int
    """The row's length when it ended, with the prompt."""
    fired: list[int]
    """The criteria that were met there, by their place in the list."""


class Watch:
    """Follows the criteria of one call. It does not refer to their list, which a cycle would keep alive."""

    def __init__(self) -> None:
        self.decoding = Decoding.CANDIDATES
        self.lengths: list[int] = []
        """The length of the rows at each step."""
        self._verdicts = _Tape()
        self._fingerprints = _Tape()
        self._weights: Tensor = None
        self._shape: tuple[int, int] | None = None
        self._legible = True

    def over(self, criteria: object) -> object:
        """A list to use in place of this one."""
        watched = _watched_list()(criteria)
        watched.watch = self
        return watched

    def note(self, input_ids: Tensor, said: list[Tensor], done: Tensor) -> None:
        """Note one step, and never raise. `said` holds each criterion's answer, and `done` their union."""
        try:
            self._note(input_ids, said, done)
        except Exception:
            self._legible = False
            faults.report("transformers")

    def _note(self, input_ids: Tensor, said: list[Tensor], done: Tensor) -> None:
        import torch

        self.lengths.append(input_ids.shape[1])
        shape = (len(said), input_ids.shape[0])
        self._shape = self._shape or shape
        if shape != self._shape or not said or input_ids.ndim != 2 or done.shape != shape[1:]:
            self._legible = False
        if not self._legible:
            return
        # A criterion may answer with a plain bool, or reuse its tensor; stacking makes a copy.
        rows = [
            answer if getattr(answer, "shape", None) == done.shape else torch.zeros_like(done) | answer
            for answer in said
        ]
        self._verdicts.append(torch.stack(rows))
        if self.decoding is Decoding.CANDIDATES:
            self._fingerprints.append(self._weigh(input_ids).sum(1))

    def ends(self, sequences: Tensor, prompts: int) -> list[End | None] | None:
        """Give the place at which a criterion first ended each returned row, or None if it is unknown."""
        if not self._legible:
            return None
        if not self.lengths:
            return [None] * len(sequences)
        verdicts = self._verdicts.read().astype(bool)  # by step, criterion and row
        done = verdicts.any(1)
        if self.decoding is Decoding.CANDIDATES:
            places = self._find_candidates(sequences, done, prompts)
        elif len(sequences) != done.shape[1]:
            return None
        elif self.decoding is Decoding.ASSISTED:
            places = [(len(done) - 1, 0)]
        else:
            places = [(step, row) for row, step in enumerate(done.argmax(0).tolist())]
        ends: list[End | None] = []
        for step, row in places:
            fired = verdicts[step, :, row].nonzero()[0].tolist()
            ends.append(End(self.lengths[step], fired) if fired and step >= 0 else None)
        return ends

    def _find_candidates(self, sequences: Tensor, done: Tensor, prompts: int) -> list[tuple[int, int]]:
        """Give the step and the candidate at which each row of a beam search ended."""
        # Each row ended as the first finished candidate that it begins with. A step of -1 means none.
        # Different prompts can have the same tokens, as in an encoder-decoder model, so each has its own.
        if len(sequences) % prompts or done.shape[1] % prompts:
            prompts = 1
        rows_each, candidates_each = len(sequences) // prompts, done.shape[1] // prompts
        steps, candidates = done.nonzero()
        seen = self._fingerprints.read()[steps, candidates].tolist()
        finished: dict[tuple[int, int, int], tuple[int, int]] = {}
        for step, candidate, fingerprint in zip(steps.tolist(), candidates.tolist(), seen, strict=True):
            key = (candidate // candidates_each, self.lengths[step], fingerprint)
            finished.setdefault(key, (step, candidate))
        first = min(self.lengths)
        prefixes = self._weigh(sequences.cpu()).cumsum(1)[:, first - 1 :].tolist()
        places = []
        for row, fingerprints in enumerate(prefixes):
            keys = ((row // rows_each, length, each) for length, each in enumerate(fingerprints, first))
            places.append(next((finished[key] for key in keys if key in finished), (-1, 0)))
        return places

    def _weigh(self, rows: Tensor) -> Tensor:
        """Each token times a number for its place, so that the sum of a row tells it from the others."""
        import torch

        length = rows.shape[1]
        weights = self._weights
        if weights is None or len(weights) < length or weights.device != rows.device:
            # Arithmetic, not torch's generator, whose state belongs to the application.
            scattered = torch.arange(1, 2 * length + 1, device=rows.device) * 1_103_515_245 % 2_147_483_647
            weights = self._weights = scattered * scattered % 2_147_483_629
        return rows * weights[:length]


class _Tape:
    """Tensors of one shape, gathered into blocks: a tensor weighs far more than the few bytes in it."""

    def __init__(self) -> None:
        self._blocks: list[Tensor] = []
        self._loose: list[Tensor] = []

    def append(self, tensor: Tensor) -> None:
        self._loose.append(tensor)
        if len(self._loose) == _STEPS_PER_BLOCK:
            self._gather()

    def read(self) -> Tensor:
        """All of it as one NumPy array, in one read from the device."""
        import torch

        self._gather()
        return torch.cat(self._blocks).cpu().numpy()

    def _gather(self) -> None:
        import torch

        if self._loose:
            self._blocks.append(torch.stack(self._loose))
            self._loose.clear()


def is_plain_list(criteria: object) -> bool:
    """Tell whether this is the library's own kind of list. Another may combine criteria differently."""
    return type(criteria) in _watched_list().__mro__[:2]


def _ask(criterion: Callable[..., Tensor], said: list[Tensor], *args: object, **kwargs: object) -> Tensor:
    answer = criterion(*args, **kwargs)
    said.append(answer)
    return answer


@cache
def _watched_list() -> Any:
    from transformers.generation.stopping_criteria import StoppingCriteriaList

    class WatchedList(StoppingCriteriaList):  # type: ignore[misc]
        """Holds the very same criteria, since decoding loops look at their types and attributes."""

        watch: Watch | None = None

        def __call__(self, input_ids: Tensor, *args: object, **kwargs: object) -> Tensor:
            said: list[Tensor] = []
            asked = StoppingCriteriaList([partial(_ask, criterion, said) for criterion in self])
            done = asked(input_ids, *args, **kwargs)
            if self.watch is not None:
                self.watch.note(input_ids, said, done)
            return done

    return WatchedList
