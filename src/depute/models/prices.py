"""What a model's tokens cost."""

from collections.abc import Callable
from functools import cache

from depute.core.addresses import host_of, is_loopback, shown
from depute.core.config import ModelConfig

Pricing = Callable[[int, int], float]  # input and output tokens to US dollars

_SELLERS = {"openai": "openai", "anthropic": "anthropic", "google": "google", "bedrock": "aws"}


def find_pricing(config: ModelConfig) -> Pricing | None:
    if price := config.price:
        return lambda read, written: (read * price.input + written * price.output) / 1e6
    if config.provider in ("local", "ollama") or is_loopback(host_of(config.base_url)):
        return None
    if config.base_url and config.provider in ("openai", "openai-compatible"):
        # Many sell through OpenAI's formats, so only the address says whose prices apply.
        return _listed(config.name, None, shown(config.base_url))
    return _listed(config.name, _SELLERS[config.provider], None)


@cache
def _listed(name: str, seller: str | None, url: str | None) -> Pricing | None:
    """From the table that ships inside genai-prices, which takes most of a second to import."""
    from genai_prices import Usage, calc_price

    try:
        if seller:
            found = calc_price(Usage(), name, provider_id=seller)
        else:
            found = calc_price(Usage(), name, provider_api_url=url)
    except LookupError:
        return None

    def cost(read: int, written: int) -> float:
        # Not two fixed rates: some depend on the prompt's length or the time of day.
        usage = Usage(input_tokens=read, output_tokens=written)
        return float(found.model.calc_price(usage, found.provider).total_price)

    return cost
