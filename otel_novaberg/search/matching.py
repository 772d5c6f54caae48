"""Decides whether a turn or a conversation meets a query's conditions, or whether the log cannot tell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import FRAMES, TOOL, USER_KEY_PREFIX, CallStatus, Kind, Side, Unchosen
from otel_novaberg.search.bounds import TOOL_NAME
from otel_novaberg.search.candidates import Plan, SearchedTurn
from otel_novaberg.search.query import Pick, Query
from otel_novaberg.store.connection import Row
from otel_novaberg.store.store import stored_values
from otel_novaberg.turns.conditions import ANY, MEETS, Condition, stored_keys
from otel_novaberg.turns.judge import Verdict


class Hit(NamedTuple):
    """A row that a condition is about, with the values that it has for that condition."""

    row: Row
    picks: Sequence[Pick] = ()
    sides: Sequence[str] = ()  # whose each of them is


@dataclass(slots=True)
class ConditionResult:
    """What the log says on one condition in one unit, before any `not`."""

    seen: bool = False  # the log could tell
    hits: list[Hit] = field(default_factory=list)  # the rows that meet it
    others: list[Hit] = field(default_factory=list)  # the rows about it that do not
    doubt: str = ""  # why a call may have met it unseen: `unknown_calls` or `only_asked`


@dataclass(frozen=True)
class Matcher:
    """*running* is the id of the turn that asks."""

    query: Query
    plan: Plan
    profile: Profile
    running: str

    def results(self, turns: Sequence[SearchedTurn]) -> list[ConditionResult]:
        """Return a result for each condition of the plan, in the unit that these *turns* make."""
        found = []
        for number in range(len(self.plan.conditions)):
            parts = [self._in_turn(number, turn) for turn in turns]
            whole = parts[0]
            for part in parts[1:]:
                whole.hits += part.hits
                whole.others += part.others
                whole.seen, whole.doubt = whole.seen or part.seen, whole.doubt or part.doubt
            found.append(whole)
        if self.query.has_an_order:
            self._keep_the_order(found)
        for result in found:
            result.seen = bool(result.hits) or (result.seen and not result.doubt)
        return found

    def verdict(self, found: Sequence[ConditionResult]) -> bool | None:
        """Return whether all conditions hold, or None if the log cannot tell."""
        holds = [
            _holds(condition, result) if result.seen else None
            for condition, result in zip(self.query.where or [Condition()], found, strict=False)
        ]
        if not self.query.where:
            return True if found[0].seen else None
        return False if False in holds else None if None in holds else True

    def is_running(self, turn: SearchedTurn) -> bool:
        return bool(self.running) and turn.turn_id == self.running

    def is_due(self, turn: SearchedTurn) -> bool:
        """Whether all rows of a conversation turn should be there by now, and still be there."""
        verdict = turn.verdict
        return verdict.conversation and not (verdict.open or verdict.expired or self.is_running(turn))

    def _keep_the_order(self, found: Sequence[ConditionResult]) -> None:
        """Drop the hits that are out of order. That may put others out of order, so it is repeated."""
        for _ in self.query.where:
            for condition, result in zip(self.query.where, found, strict=False):
                for other, sign in ((condition.before, 1), (condition.after, -1)):
                    if other is not None:
                        limit = max((sign * hit.row["time_us"] for hit in found[other].hits), default=None)
                        result.hits = [
                            hit for hit in result.hits if limit is not None and sign * hit.row["time_us"] < limit
                        ]
                        result.seen = result.seen and (found[other].seen or limit is not None)
                        result.doubt = result.doubt or found[other].doubt

    def _in_turn(self, number: int, turn: SearchedTurn) -> ConditionResult:
        condition, running = self.plan.conditions[number], self.is_running(turn)
        rows = [row for row in turn.rows if row["marks"][number]]
        if running and condition.word and not (condition.names_something or condition.status):
            rows = []  # the question that is being asked has its own words in it
        hits = self._rows_that_count(list(self._hits(condition, rows, running)), condition)
        real = [hit for hit in hits if hit.picks or not condition.choice_keys]
        per_turn = self.query.per_turn if number == 0 else "all"
        found = ConditionResult()
        for hit in real[:1] if per_turn == "first" else real[-1:] if per_turn == "last" else real:
            (found.hits if hit.row["marks"][number] == MEETS else found.others).append(hit)
        idle = any(
            hit.row["unchosen"].get(key) == Unchosen.IDLE for hit in hits for key in self._keys(condition, hit.row)
        )
        found.seen = (bool(real) or idle) and not (running and condition.negated)
        found.seen = found.seen or (not running and self._absence_is_proven(turn, condition))
        if not (turn.verdict.conversation or condition.names_something or condition.status or condition.word):
            return ConditionResult()
        if condition.tool:
            found.doubt = self._doubt(condition, found, turn)
        return found

    def _keys(self, condition: Condition, row: Row) -> list[str]:
        return [key for key, side in stored_keys(condition, self.query.group_by == "side") if side in ("", row["side"])]

    def _hits(self, condition: Condition, rows: Sequence[Row], running: bool) -> Iterator[Hit]:
        for row in rows:
            kind = row["kind"]
            # The search that is running is no tool that was used, and one that failed is not the agent's failure.
            is_a_search = kind == Kind.TOOL and row["step"] == TOOL_NAME and (running or not condition.tool)
            if row["superseded"] or is_a_search:
                continue
            if condition.tool or condition.model:
                yield Hit(row, [(kind, row["step"])] if row["step"] else [], [row["side"]])
            elif condition.status and not condition.choice_keys:
                yield Hit(
                    row, [("node", row["step"] if kind in (Kind.TOOL, Kind.MODEL) else row["node"])], [row["side"]]
                )
            elif keys := self._keys(condition, row) if condition.choice_keys else None:
                if any(key in row["chosen"] or key in row["unchosen"] for key in keys):
                    yield _with_values(row, keys, TOOL_NAME if running else None)
            elif not condition.choice_keys:
                yield _with_values(row, list(row.get("chosen", ())) if condition.node else [], None)

    def _rows_that_count(self, hits: list[Hit], condition: Condition) -> list[Hit]:
        """Return the rows that speak for a turn. A decision outranks log entries, of which the first counts."""
        if condition.tool or condition.model or (condition.word and not (condition.choice_keys or condition.status)):
            return hits
        if condition.status and not condition.choice_keys:
            return [hit for hit in hits if hit.row["kind"] not in FRAMES] or hits[:1]
        if condition.choice_keys and self.query.group_by == "side" and not condition.side:
            sides = [[hit for hit in hits if side in (hit.sides or [hit.row["side"]])] for side in Side]
            speaking = {id(hit) for of_side in sides for hit in _outranking(of_side)}
            return [hit for hit in hits if id(hit) in speaking]
        return (
            _outranking(hits) if condition.choice_keys else [h for h in hits if h.row["kind"] == Kind.DECISION] or hits
        )

    def _doubt(self, condition: Condition, found: ConditionResult, turn: SearchedTurn) -> str:
        if CallStatus.UNKNOWN not in condition.statuses and any(
            hit.row["call_status"] == CallStatus.UNKNOWN for hit in found.others
        ):
            return "unknown_calls"
        assert self.plan.requests is not None
        asked = {
            tool
            for row in turn.rows
            if row["marks"][self.plan.requests] == MEETS
            for _, tool in _with_values(row, [TOOL], TOOL_NAME).picks
            if tool in condition.tool or ANY in condition.tool
        }
        if condition.node or condition.agent:  # the calls of other nodes and agents were not read
            return ""
        return "only_asked" if asked - {row["step"] for row in turn.rows if row["kind"] == Kind.TOOL} else ""

    def _absence_is_proven(self, turn: SearchedTurn, condition: Condition) -> bool:
        """Whether the turn's other rows show that the subject did not happen, where its absence leaves no row."""
        verdict, keys = turn.verdict, condition.choice_keys
        if condition.model or any(node in verdict.missing for node in condition.node):
            return False
        witness = self._witness(condition)
        # A node that calls no tool, or was not needed, has no key to say so.
        if keys and not witness and (keys != (TOOL,) or condition.side is Side.USER):
            return condition.negated and not (condition.value or condition.is_bounded) and self.is_due(turn)
        witnesses = [] if condition.tool else [*condition.node, *filter(None, [witness])]
        if not (verdict.conversation or witnesses):
            return False
        if any(not witnesses or node in witnesses for node in verdict.deciders):
            return True
        is_whole = self.is_due(turn) and not verdict.missing and _would_record(verdict, condition.node)
        return is_whole and not (keys or condition.tool or (condition.status and not verdict.deciders))

    def _witness(self, condition: Condition) -> str:
        """Return the node whose row shows that the condition's node, which runs only when needed, was not needed."""
        terms = (term for term in self.profile.vocabulary.terms if term.witness and term.node in condition.node)
        return next((term.witness for term in terms if term.witness and term.key in (condition.key or [None])), "")


def _holds(condition: Condition, result: ConditionResult) -> bool:
    if not condition.negated:
        return bool(result.hits)
    needs_a_value = bool(condition.choice_keys and (condition.value or condition.is_bounded))
    return not result.hits and (bool(result.others) or not needs_a_value)


def _would_record(verdict: Verdict, nodes: Sequence[str]) -> bool:
    """Whether these nodes would have a row had they run. A profile may name one that need not write."""
    return all(node in verdict.nodes or (node not in verdict.profile.nodes and verdict.deciders) for node in nodes)


def _outranking(hits: list[Hit]) -> list[Hit]:
    return [hit for hit in hits if hit.row["kind"] == Kind.DECISION] or hits[:1]


def _with_values(row: Row, keys: Sequence[str], left_out: str | None) -> Hit:
    picks, sides = [], []
    for key in keys:
        for value in stored_values(row["chosen"][key], key in row["not_text"]) if key in row["chosen"] else ():
            if value != left_out:
                picks.append((key.removeprefix(USER_KEY_PREFIX), value))
                sides.append(Side.USER.value if key.startswith(USER_KEY_PREFIX) else row["side"])
    return Hit(row, picks, sides)


def matching_values(hit: Hit, condition: Condition) -> Hit:
    """Return *hit* with only the values that *condition* names. A list may hold others too."""
    kept = [place for place, (_, value) in enumerate(hit.picks) if not condition.value or value in condition.value]
    return hit._replace(picks=[hit.picks[place] for place in kept], sides=[hit.sides[place] for place in kept])
