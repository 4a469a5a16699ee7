"""What output tokens cost at list prices, from the data inside the optional `genai-prices` package."""

from contextlib import suppress
from datetime import datetime
from functools import lru_cache, partial

_SAMPLE_TOKENS = 1000


@lru_cache(maxsize=1024)
def dollars_a_token(model: str, provider: str | None, address: str | None, when: datetime) -> float | None:
    """None without the package, or for a model that it does not know."""
    try:
        # It would use the network only if asked to update its prices.
        from genai_prices import Usage, calc_price
    except ImportError:
        return None
    price = partial(calc_price, Usage(output_tokens=_SAMPLE_TOKENS), model, genai_request_timestamp=when)
    # Many sellers are reached through OpenAI's client, so the server says more than the provider does.
    with suppress(LookupError):
        return float(price(provider_api_url=f"https://{address}/").output_price) / _SAMPLE_TOKENS
    with suppress(LookupError):
        return float(price(provider_id=provider or "").output_price) / _SAMPLE_TOKENS
    return None
