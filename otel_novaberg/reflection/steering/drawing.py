"""Turns weights into a choice, or into a list to show, in a way that a seed repeats."""

import math
from collections.abc import Mapping
from typing import TypeVar

from otel_novaberg.model.fingerprint import digest

_Key = TypeVar("_Key")
_DRAW_BYTES = 6  # a float holds them exactly


def drawn(weights: Mapping[_Key, float], seed: object) -> list[_Key]:
    """Return the keys of positive weight, as drawn one after the other with chances in proportion to it.

    Each key's luck depends on the seed and on that key alone. So two arms with one seed differ only where a
    weight made the difference, which takes most of the noise out of a paired run.
    """

    def arrival(key: _Key) -> float:
        luck = (int(digest(str(seed), str(key), size=_DRAW_BYTES), 16) + 0.5) / 256**_DRAW_BYTES
        return -math.log(luck) / weights[key]

    return sorted((key for key, weight in weights.items() if weight > 0), key=arrival)
