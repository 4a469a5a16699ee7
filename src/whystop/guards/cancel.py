"""Cancels a running `generate` from another thread."""

from typing import Any

from whystop.model.vocabulary import Cause


class CancelCriteria:
    """A stopping criterion that ends every unfinished row once `cancel` has been called.

    Pass it as `generate(..., stopping_criteria=[criteria])`. `generate` returns what it has so far, and
    the rows that were cut are reported as cancelled. It stays tripped, so make one for each call.
    """

    whystop_cause = Cause.CANCELLED

    def __init__(self) -> None:
        self.whystop_source: str | None = None

    def cancel(self, source: str) -> None:
        """End the generation, from any thread. `source` says who cancelled, and the first one is kept."""
        if not isinstance(source, str) or not source:
            raise TypeError('cancel() takes a source, as in cancel(source="circuit_breaker")')
        if self.whystop_source is None:
            self.whystop_source = str.__str__(source)  # the value, where it is a member of a string enum

    def __call__(self, input_ids: Any, scores: Any = None, **kwargs: Any) -> Any:
        return input_ids.new_full(input_ids.shape[:1], self.whystop_source is not None, dtype=bool)
