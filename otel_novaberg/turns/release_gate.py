"""Decides whether a comparison lets side B pass. It passes only what it could check."""

from collections.abc import Collection

from otel_novaberg.model.errors import UsageError
from otel_novaberg.turns.comparison import MIN_UNITS, MISHAPS, Comparison, Difference

_LESS_IS_BETTER = (*MISHAPS, "duration", "tokens")


def gate_fails(found: Comparison, keys: Collection[str], more_is_better: Collection[str], min_size: float) -> bool:
    """Return whether something got worse, or changed and has no direction. Raise if nothing did, as far as is known.

    *keys* are those that were named for the comparison.
    """
    changed = [each for each in found.significant if each.size >= min_size]
    if any(not _is_an_improvement(difference, more_is_better) for difference in changed):
        return True
    if not (found.a and found.b):
        raise UsageError("A side is empty, so nothing was checked. Look at its conditions.")
    if found.too_little_data:
        raise UsageError(f"A side has fewer than {MIN_UNITS} units, which is too little data to pass.")
    compared = {difference.key for difference in found.differences}
    for key in keys:
        if key in found.gaps:
            raise UsageError(f"{found.gaps[key].upper()} never recorded {key}, so that was not checked.")
        # That hardly anything failed is a result. A score that hardly any unit has is none.
        if key not in compared and key not in MISHAPS:
            raise UsageError(f"Too few units have {key}, so that was not checked.")
    return False


def _is_an_improvement(difference: Difference, more_is_better: Collection[str]) -> bool:
    has_risen = difference.mean_b > difference.mean_a
    if difference.key in more_is_better:
        return has_risen and difference.value in (None, "1")  # a share of some text has no direction
    return difference.key in _LESS_IS_BETTER and not has_risen
