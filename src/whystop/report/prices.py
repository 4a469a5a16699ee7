"""What tokens cost at list prices, from the data inside the optional `genai-prices` package."""

from contextlib import suppress
from datetime import datetime
from functools import lru_cache, partial
from typing import NamedTuple

_SAMPLE_TOKENS = 1000
INPUT_WEIGHT = 0.25
"""What an input token usually costs, in output tokens."""


class Price(NamedTuple):
    """A model's price, in dollars a token."""

    input: float
    output: float


@lru_cache(maxsize=1024)
def price_of(model: str, provider: str | None, address: str | None, when: datetime) -> Price | None:
    """Look up a model's price, if `genai-prices` is installed and knows it."""
    try:
        # It would use the network only if asked to update its prices.
        from genai_prices import Usage, calc_price
    except ImportError:
        return None
    usage = Usage(input_tokens=_SAMPLE_TOKENS, output_tokens=_SAMPLE_TOKENS)
    calculate = partial(calc_price, usage, model, genai_request_timestamp=when)
    # Many sellers are reached through OpenAI's client, so the server says more than the provider does.
    for seller in (
        partial(calculate, provider_api_url=f"https://{address}/"),
        partial(calculate, provider_id=provider or ""),
    ):
        with suppress(LookupError):
            found = seller()
            return Price(
                float(found.input_price) / _SAMPLE_TOKENS, float(found.output_price) / _SAMPLE_TOKENS
            )
    return None
