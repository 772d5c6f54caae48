"""Words a comparison, for the terminal and the page. It says "differs", and never "causes"."""

from otel_novaberg.query.conditions import ANY
from otel_novaberg.support.formatting import percent
from otel_novaberg.turns.comparison import Comparison, Difference

_UNITS = {
    "conversation": "conversation{s}",
    "day": "day{s} of a user",
    "conversation or day": "conversation{s} or day{s}",
}
_LABELS = {
    "tool": "{} ran",
    "model": "the model {} ran",
    "failure": "{} failed",
    "fallback": "{} fell back on a default",
    "not_run": "{} was asked for, but never ran",
    "next": "the route to {}",
}
_SPELLED = {ANY: "anything", "__end__": "the end"}
_MEASURES = {"duration": "a typical turn's duration (ms)", "tokens": "a typical turn's tokens"}


def summary(found: Comparison) -> list[str]:
    """Return a few sentences: the verdict, what was counted, and what could not be told."""
    units, clear = _UNITS[found.unit].format(s="s" * (found.a != 1)), len(found.significant)
    sides = f"A has {found.a:,} {units}, and B has {found.b:,}."
    sides += f" Another {found.both:,} lie on both sides and are left out." if found.both else ""
    if not (found.a and found.b):
        return ["There is nothing to compare, as a side is empty.", sides]
    if clear:
        verb = "differs" if clear == 1 else "differ"
        verdict = f"{clear} of {len(found.differences)} things {verb} by more than chance explains."
    elif found.too_little_data:
        verdict = "There is too little data to tell whether the sides differ."
    else:
        verdict = f"None of {len(found.differences)} things differs by more than chance explains."
    missed = f"A difference of less than {100 * (found.could_be_missed or 0):.0f} points could have been missed."
    gaps = [
        f"{side.upper()} never recorded {', '.join(keys)}, so that is not compared."
        for side in "ab"
        if (keys := sorted(key for key, lacking in found.gaps.items() if lacking == side))
    ]
    return [
        verdict,
        sides,
        missed if found.could_be_missed != 1 else "A difference of any size could have been missed.",
        *gaps,
    ]


def label(difference: Difference) -> str:
    key, value = difference.key, difference.value
    if value is None:
        return _MEASURES.get(key, f"the mean of {key}")
    if key.startswith("score.") and value == "1":  # a flag is counted as 1 or 0
        return f"{key} is true"
    return _LABELS[key].format(_SPELLED.get(value, value)) if key in _LABELS else f"{key} is {value}"


def sides(difference: Difference) -> tuple[str, str]:
    if difference.value is None:
        return _number(difference.mean_a), _number(difference.mean_b)
    return (
        f"{percent(difference.mean_a)} ({difference.a:,} of {difference.of_a:,})",
        f"{percent(difference.mean_b)} ({difference.b:,} of {difference.of_b:,})",
    )


def change(difference: Difference) -> str:
    """Return B less A with its interval, in points for a share."""
    numbers = (difference.mean_b - difference.mean_a, difference.low, difference.high)
    if difference.value is None:
        return "{} ({} to {})".format(*(_number(number, "+") for number in numbers))
    points, low, high = (round(100 * number) for number in numbers)
    return f"{points:+} {'point' if abs(points) == 1 else 'points'} ({low:+} to {high:+})"


def _number(number: float, sign: str = "") -> str:
    return f"{number:{sign},.0f}" if abs(number) >= 100 else f"{round(number, 6):{sign}.3g}"
