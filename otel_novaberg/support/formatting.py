"""Formats numbers and stored text for the terminal and the page."""

import json
import re

GAP = "–"

# Control characters but tab and newline, and those that turn the direction of writing.
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def visible(text: str) -> str:
    """Return *text* with its control characters escaped."""
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def shortened(text: str, max_chars: int) -> str:
    """Return *text*, cut to *max_chars* with an ellipsis as the last of them."""
    return text if len(text) <= max_chars else text[: max_chars - 1] + "…"


def text_or_json(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def percent(share: float | None) -> str:
    """Format a share. Rounding never makes it 100% or 0%."""
    if share is None:
        return GAP
    return f"{share:.0%}" if share in (0, 1) or 0.005 < share < 0.995 else "<1%" if share < 0.5 else ">99%"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def exactly(value: object, separator: str = ", ") -> str:
    """Spell a stored value without rounding it, as 99.95 is not 100. Only a float's binary noise is left out."""
    if isinstance(value, list):
        return separator.join(map(exactly, value)) or "[]"
    return f"{value:.15g}" if isinstance(value, float) else text_or_json(value)


def dollars(amount: float | None) -> str:
    """Format a price. Rounding never makes it nothing."""
    if amount is None:
        return GAP
    return "<$0.0001" if 0 < amount < 0.0001 else f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"
