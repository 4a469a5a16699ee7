"""A server's token counts, and how far they can be held against the limit."""

from typing import NamedTuple

from whystop.formats.dialects import CUT_SHORT
from whystop.model.fields import Members, count, declared

_REASONING_STEP = 64
"""OpenAI rounds reasoning down to a multiple of this."""
_FEW = 16


class Usage(NamedTuple):
    input: int | None = None
    output: int | None = None
    total: int | None = None
    reasoning: int | None = None
    cached: int | None = None
    cache_written: int | None = None
    rejected: int | None = None
    """The tokens of a predicted output that were not used. They count as output, and never show."""

    def when_cut(self, limit: int | None, model: str, blank: bool) -> tuple[int | None, bool]:
        """The output count of a reply that says it was cut, and whether that count is whole."""
        tokens, reasoning = self.output or 0, self.reasoning or 0
        if self.total is not None and self.input is not None:
            tokens = max(tokens, self.total - self.input)  # Gemini and xAI leave reasoning out of the output
        if not tokens:
            # Zero is also what servers send for no count, or for a little reasoning that they round down.
            is_count = blank and self.output == 0 and self.input and not reasoning
            return 0 if is_count and (not limit or limit > _REASONING_STEP) else None, True
        if limit is None or tokens >= limit:
            return tokens, True
        left_out = reasoning > tokens
        rounded = reasoning > 0 and reasoning % _REASONING_STEP == 0 and limit - tokens < _REASONING_STEP
        ends_short = limit - tokens <= _FEW and (tokens > (self.output or 0) or CUT_SHORT in model.lower())
        return tokens, not (left_out or rounded or ends_short)


def read_usage(usage: Members, input_name: str, output_name: str) -> Usage:
    """Read usage in OpenAI's layout, whose formats differ only in these two names."""
    of_output, of_input = usage.get(f"{output_name}_details"), usage.get(f"{input_name}_details")
    details = declared(of_output) if of_output else usage
    cache = declared(of_input) if of_input else usage
    return Usage(
        count(usage.get(input_name)),
        count(usage.get(output_name)),
        count(usage.get("total_tokens")),
        count(details.get("reasoning_tokens")),  # SGLang's is bare
        count(cache.get("cached_tokens")),  # and so is Moonshot's
        count(cache.get("cache_write_tokens")),
        count(details.get("rejected_prediction_tokens")),
    )
