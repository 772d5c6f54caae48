"""Lets ClickHouse test conditions over many turns, for the page's filters and for `compare`.

Each condition gives a turn a mark: 0 if the turn says nothing on it, 1 if it does, and 2 if it meets it. The mark of
several turns is the highest of theirs.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime

from otel_novaberg.model.record import CallStatus
from otel_novaberg.store.statements import Fragment, fragment, joined
from otel_novaberg.turns.conditions import MEETS, Condition, mark_sql

_OPEN = {CallStatus.WAITING, CallStatus.UNKNOWN}
_FLAGS = {"true": 1.0, "false": 0.0}


class Marks:
    """Collects the marks of one statement. *scope* has its pair and its period, as `TurnReader.scope` gives them."""

    def __init__(self, scope: Mapping[str, object]) -> None:
        self._scope = scope
        self._of_rows: list[Fragment] = [Fragment("toUInt8(0)", {})]  # an empty array would have no type
        self._of_turns: list[Fragment] = []
        self._groups: list[list[tuple[bool, int, list[int]]]] = []  # whether of rows, the place, the marks allowed
        self._needs = {"with_scores": False, "with_order": False}

    def add(
        self,
        conditions: Sequence[Condition],
        period: tuple[datetime, datetime] | None = None,
        failure: tuple[str, str] | None = None,
    ) -> None:
        """Add a group of conditions that must all hold. *failure* is the name and the cause of one."""
        self._groups.append([])
        places = [self._add_condition(condition) for condition in conditions]
        for place, condition in zip(places, conditions, strict=True):
            orders = [(place, places[condition.before])] if condition.before is not None else []
            for earlier, later in orders + ([(places[condition.after], place)] if condition.after is not None else []):
                self._needs["with_order"] = True
                self._add(False, self._fragment("order", earlier=earlier, later=later), [MEETS])
        if period:
            self._add(False, self._fragment("period", since=period[0], until=period[1]), [MEETS])
        if failure:
            self._add(True, self._fragment("failure_of", name=failure[0], cause=failure[1]), [MEETS])

    def parameters(self) -> dict[str, object]:
        """Return those of `turns/marked.sql`."""
        as_array = "CAST([{}], 'Array(UInt8)')"
        return {
            "row_marks": joined(", ", self._of_rows, as_array),
            "turn_marks": joined(", ", self._of_turns, as_array),
            **self._needs,
        }

    def holds(self, group: int) -> Fragment:
        """Return the test of whether all conditions of a group hold."""
        wanted = self._groups[group]
        places = [place if of_rows else len(self._of_rows) + place for of_rows, place, _ in wanted]
        return fragment("conditions/holds", f"group{group}", places=places, allowed=[marks for _, _, marks in wanted])

    def filtered_turns(self) -> Fragment:
        """Return the statement for the turns that meet the first group."""
        only_matches = all(of_rows and allowed == [MEETS] for of_rows, _, allowed in self._groups[0])
        return fragment(
            "turns/filtered",
            "filter",
            **self._scope,
            **self.parameters(),
            holds=self.holds(0),
            only_matches=only_matches,
        )

    def _add_condition(self, condition: Condition) -> int:
        # With a value, `not` asks for another one: a gap is neither.
        has_a_value = (condition.choice_keys or condition.label or condition.score) and (
            condition.value or condition.is_bounded
        )
        allowed = [MEETS] if not condition.negated else [1] if has_a_value else [0, 1]
        if condition.score:
            self._needs["with_scores"] = True
            wanted = {
                "values": list(condition.value),
                "numbers": _numbers(condition.value),
                "bounded": condition.is_bounded,
            }
            return self._add(
                False, self._fragment("score", name=condition.score, **wanted, **condition.bounds), allowed
            )
        mark = mark_sql(condition, f"row{len(self._of_rows)}")
        if _OPEN & set(condition.statuses):
            mark = joined(" * ", [mark, self._fragment("is_current", **self._scope)])
        return self._add(True, mark, allowed)

    def _add(self, of_rows: bool, mark: Fragment, allowed: list[int]) -> int:
        marks = self._of_rows if of_rows else self._of_turns
        marks.append(mark)
        self._groups[-1].append((of_rows, len(marks), allowed))
        return len(marks)

    def _fragment(self, statement: str, /, **parameters: object) -> Fragment:
        return fragment(f"conditions/{statement}", f"mark{len(self._of_rows)}_{len(self._of_turns)}", **parameters)


def _numbers(values: Sequence[str]) -> list[float]:
    """Return the values that are numbers or flags, as 0 is the same score as 0.0 and as false."""
    numbers = []
    for value in values:
        with suppress(ValueError):
            numbers.append(_FLAGS[value.lower()] if value.lower() in _FLAGS else float(value))
    return [number for number in numbers if abs(number) < float("inf")]
