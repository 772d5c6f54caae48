"""Says what the page's filter has understood, in the words of the search."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from otel_novaberg.query.conditions import Condition
from otel_novaberg.search.describe import units
from otel_novaberg.search.query import Query
from otel_novaberg.search.wording import Wording

_LEAD = "turns with "


def understood(conditions: Sequence[Condition]) -> str:
    """Return a phrase such as "turns with a call of refund that failed, and the label release at b"."""
    clauses = [
        _clause(condition)
        + "".join(
            f" {word} {_clause(conditions[other])}"
            for word, other in (("before", condition.before), ("after", condition.after))
            if other is not None
        )
        for condition in conditions
    ]
    return _LEAD + ", and ".join(clauses)


def _clause(condition: Condition) -> str:
    """Word one condition. Labels and scores are worded here, as the agent's search may not ask for them."""
    plain = condition.but(before=None, after=None, label="", score="")
    if not (name := condition.label or condition.score):
        return _in_words(plain)
    kind = "label" if condition.label else "score"
    tests = [" or ".join(condition.value)] if condition.value else []
    tests += [f"at {end} {n:g}" for end, n in (("least", condition.min), ("most", condition.max)) if n is not None]
    if not tests:
        return f"{'no' if condition.negated else 'a'} {kind} {name}"
    rest = plain.but(value=(), min=None, max=None, negated=False)
    place = "" if rest.is_empty else f" on {_in_words(rest)}"
    return f"a {kind} {name} that is {'not ' * condition.negated}{' and '.join(tests)}{place}"


def _in_words(condition: Condition) -> str:
    return units(Wording("en", ZoneInfo("UTC")), Query().but(where=(condition,))).removeprefix(_LEAD)
