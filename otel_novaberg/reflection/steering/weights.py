"""Changes weights within their caps, and draws from them by a seed.

A pull is the summed strength of the intentions that promote a value.
"""

import math
from collections.abc import Mapping
from typing import TypeVar

from otel_novaberg.reflection.trials import seeded_random

_Key = TypeVar("_Key")
_FULL_PULL = 1 - 1e-9  # so that rounding cannot carry a result past its cap


def reweighed(defaults: Mapping[_Key, float], pulls: Mapping[_Key, float], cap: float) -> dict[_Key, float]:
    """Return positive *defaults* with the same total, each changed by at most *cap* of itself.

    What the pulled keys gain, the others give, so nothing is left to normalise. A key with no pull never gains.
    """
    pull = {key: pulls.get(key, 0.0) for key in defaults}
    spread = max(pull.values(), default=0.0) - min(pull.values(), default=0.0)
    if not spread:
        return dict(defaults)
    largest = max(defaults.values())
    scaled = {key: weight / largest for key, weight in defaults.items()}
    mean = sum(scaled[key] * pull[key] for key in defaults) / sum(scaled.values())
    step = cap * min(spread, _FULL_PULL) / max(abs(each - mean) for each in pull.values())
    return {key: weight * (1 + step * (pull[key] - mean)) for key, weight in defaults.items()}


def shifts(pulls: Mapping[str, float], cap: float) -> dict[str, float]:
    return {value: cap * min(pull, _FULL_PULL) for value, pull in pulls.items() if cap}


def weighted_order(weights: Mapping[_Key, float], seed: object) -> list[_Key]:
    """Return the keys of positive weight, as drawn one after the other with chances in proportion to it.

    Each key's random number depends on the seed and on that key alone. So two arms with one seed differ only where a
    weight made the difference, which takes most of the noise out of a paired run.
    """

    def arrival(key: _Key) -> float:
        return -math.log(seeded_random(str(seed), str(key))) / weights[key]

    return sorted((key for key, weight in weights.items() if weight > 0), key=arrival)
