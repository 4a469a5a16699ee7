"""A server's token counts, and how far they can be held against the limit."""

from typing import NamedTuple

from whystop.model.fields import Members, count, fields

_REASONING_STEP = 64
"""OpenAI rounds reasoning down to a multiple of this."""


class Usage(NamedTuple):
    input: int | None = None
    output: int | None = None
    total: int | None = None
    reasoning: int | None = None

    def when_cut(self, limit: int | None) -> tuple[int | None, bool]:
        """The output count of a reply that says it was cut, and whether that count is whole."""
        tokens, reasoning = self.output or 0, self.reasoning or 0
        if self.total is not None and self.input is not None:
            tokens = max(tokens, self.total - self.input)  # Gemini and xAI leave reasoning out of the output
        if limit is None or tokens >= limit:
            return tokens or None, True
        left_out = reasoning > tokens
        rounded = reasoning > 0 and reasoning % _REASONING_STEP == 0 and limit - tokens < _REASONING_STEP
        return tokens or None, not (left_out or rounded)


def read_usage(usage: Members, input_name: str, output_name: str) -> Usage:
    """In OpenAI's layout, whose formats differ only in these two names."""
    details = usage.get(f"{output_name}_details")
    return Usage(
        count(usage.get(input_name)),
        count(usage.get(output_name)),
        count(usage.get("total_tokens")),
        count(fields(details).get("reasoning_tokens")) if details else None,
    )
