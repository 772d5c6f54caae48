"""Estimates what calls of a model cost, from the library genai-prices. That is the extra `cost`."""

from contextlib import suppress


def cost_usd(model: str | None, input_tokens: int | None, output_tokens: int | None, calls: int = 1) -> float | None:
    """Return the list price of *calls* that used these tokens together. An unknown model has no cost, and not 0."""
    if not (model and calls) or input_tokens is None or output_tokens is None:
        return None
    with suppress(ImportError, LookupError):
        from genai_prices import Usage, calc_price

        # Some prices rise with the length of a prompt, so it is the mean call that is priced.
        usage = Usage(input_tokens=round(input_tokens / calls), output_tokens=round(output_tokens / calls))
        return calls * float(calc_price(usage, model).total_price)
    return None
