"""Estimates what calls of a model cost, from the library genai-prices. That is the extra `cost`."""

from contextlib import suppress
from decimal import Decimal

# The providers of the GenAI conventions that the library would not find, or would take for another.
_PROVIDERS = {"azure.ai.openai": "azure", "azure.ai.inference": "azure", "gcp.gen_ai": "google", "x_ai": "x-ai"}


def cost_usd(
    model: str,
    provider: str,
    input_tokens: int | None,
    output_tokens: int | None,
    cached_tokens: int | None,
    cache_write_tokens: int | None,
    calls: int = 1,
) -> float | None:
    """Return the list price of *calls* that used these tokens together. The cache's tokens are among the input's.

    Without a known provider there is no cost, and not 0, since a model of the same name may run on a local machine.
    """
    if not (model and provider) or input_tokens is None or output_tokens is None:
        return None
    provider = "aws" if "bedrock" in provider.lower() else _PROVIDERS.get(provider, provider)
    with suppress(ImportError, LookupError, ValueError):
        from genai_prices import Usage, calc_price

        # Some prices rise with the length of a prompt, so it is the mean call that is priced.
        counts = (input_tokens, output_tokens, cached_tokens, cache_write_tokens)
        read, written, cached, kept = (Decimal(count or 0) / calls for count in counts)
        usage = Usage(input_tokens=read, output_tokens=written, cache_read_tokens=cached, cache_write_tokens=kept)
        return calls * float(calc_price(usage, model, provider_id=provider).total_price)
    return None
