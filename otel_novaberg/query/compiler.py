"""Compiles conditions to SQL. `query/level.sql` gives each row a level, and a turn has the highest level of its rows.

The level says what the log knows on a condition. From the levels of all conditions follows a turn's verdict.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import TOOL, USER_KEY_PREFIX, CallStatus, Kind, Outcome, Pair, Side, readable_by
from otel_novaberg.query.conditions import ANY, CONFIDENCE, DURATION, Condition
from otel_novaberg.query.periods import Period
from otel_novaberg.store.statements import Fragment, fragment, joined
from otel_novaberg.support.times import END_OF_TIME, EPOCH

SEARCH_TOOL = "pipeline_search"
OUTRANKS = 8  # added to the level of a row that speaks for its turn, as a node's decision does before a log entry

_FLAGS = {"true": 1.0, "false": 0.0}
_BETWEEN_WORDS = r"[^\pL\pN]"


class Level(IntEnum):
    SILENT = 0  # the log cannot tell
    ABSENT = 1  # it would have a row, and has none
    MISSING = 2  # it was asked for or was due, and has no row
    OTHER = 3  # it has a row that does not meet the condition
    UNKNOWN_END = 4  # a call may have met it
    MET = 5


# What a turn's level counts for in its conversation. Another turn's row does not make up for one that is missing.
_IN_A_CONVERSATION = str([(Level.UNKNOWN_END if level is Level.MISSING else level).value for level in Level])


class Holds(IntEnum):
    """Whether conditions hold. Of several, the lowest counts."""

    NO = 0
    UNKNOWN = 1
    YES = 2


class Conversations(NamedTuple):
    """Some of a pair's conversations, counted from the newest or else from the first."""

    taken: int = 1
    skipped: int = 0
    without: str = ""  # the id of one that is not counted
    from_the_first: bool = False


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which rows to read, and whether to group them by turn or by conversation. A pair of None is all users."""

    pair: Pair | None
    period: Period = field(default_factory=Period)
    turn_id: str = ""
    conversation_id: str = ""
    conversations: Conversations | None = None
    by_conversation: bool = False
    running_turn: str = ""  # the turn that asks; what it has not done yet, it may still do


class Compiler:
    """Collects the conditions of one statement. *profiles* are the store's, by fingerprint.

    With *both_sides*, a key's value counts whether it is the agent's or the user's.
    """

    def __init__(self, selection: Selection, profiles: Mapping[str, Profile], *, both_sides: bool = False) -> None:
        self._selection, self._profiles, self._both_sides = selection, profiles, both_sides
        self._levels: list[Fragment] = []
        self._flags = {"with_order": False, "with_calls": False}
        period = selection.period
        self._scope = readable_by(selection.pair) | {
            "since": period.since or EPOCH,
            "until": period.until or END_OF_TIME,
            "has_start": bool(period.since),
            "has_end": bool(period.until),
        }
        nodes = {name for profile in profiles.values() for name, node in profile.nodes.items() if node.coverage}
        self._turn_nodes = {
            "turn_nodes": sorted(nodes),
            "nodeless": sorted(k for k, p in profiles.items() if not p.nodes),
        }

    def add(self, condition: Condition) -> int:
        """Give each row the column `row_level_<n>` for *condition*, and return that number."""
        self._flags["with_calls"] |= bool(condition.tool or condition.status)
        prefix = f"c{len(self._levels)}"
        return self.add_level(
            self._score_level(condition, prefix) if condition.score else self._level(condition, prefix)
        )

    def add_level(self, level: Fragment) -> int:
        self._levels.append(level)
        return len(self._levels) - 1

    def verdict(self, conditions: Sequence[Condition]) -> Fragment:
        """Add *conditions*, and return the expression of whether all of them hold in a turn or a conversation."""
        numbers = [self.add(condition) for condition in conditions]
        tests = [str(Holds.YES.value)]
        for number, condition in zip(numbers, conditions, strict=True):
            tests.append(f"{[holds.value for holds in _holds_by_level(condition)]}[levels[{number + 1}] + 1]")
            orders = [(number, numbers[condition.before])] if condition.before is not None else []
            orders += [(numbers[condition.after], number)] if condition.after is not None else []
            for earlier, later in ((first + 1, second + 1) for first, second in orders):
                self._flags["with_order"] = True
                is_decided = f"levels[{earlier}] = {Level.MET} AND levels[{later}] = {Level.MET}"
                tests.append(f"if({is_decided} AND first_times[{earlier}] >= last_times[{later}], 0, {Holds.YES})")
        return Fragment(f"least({', '.join(tests)})", {})

    def parameters(self) -> dict[str, object]:
        """Return the parameters of `query/units.sql`."""
        selection, period, numbers = self._selection, self._selection.period, range(len(self._levels))
        asks_this_turn = period.is_this_turn or selection.turn_id == selection.running_turn
        columns = [joined("", [level], f"{{}} AS row_level_{number}") for number, level in enumerate(self._levels)]
        is_met = [f"row_level_{number} % {OUTRANKS} = {Level.MET}" for number in numbers]
        level = f"max({{}}) % {OUTRANKS}"
        if selection.by_conversation:
            level = f"arrayMax(level -> {_IN_A_CONVERSATION}[level % {OUTRANKS} + 1], maxMap([row.turn_id], [{{}}]).2)"
        return {
            **self._scope,
            **self._flags,
            **self._turn_nodes,
            "row_levels": joined(", ", columns, "{}") if columns else None,
            "levels": _array([level.format(f"row_level_{number}") for number in numbers]),
            "in_a_conversation": Fragment(_IN_A_CONVERSATION, {}),
            "first_times": _array([f"min(if({met}, toFloat64(time), inf))" for met in is_met]),
            "last_times": _array([f"max(if({met}, toFloat64(time), -inf))" for met in is_met]),
            "turn_id": selection.running_turn if period.is_this_turn else selection.turn_id,
            "last_turns": period.last_turns or int(period.is_this_turn and not selection.running_turn),
            "skipped_turns": period.skipped_turns,
            "only_finished": period.last_turns == 1,
            "timeout": max((profile.turn_timeout_seconds for profile in self._profiles.values()), default=0),
            "conversation_id": selection.conversation_id,
            **(selection.conversations._asdict() if selection.conversations else {}),
            "by_conversation": selection.by_conversation,
            "running_turn": selection.running_turn,
            "asks_this_turn": asks_this_turn,
            "search_tool": SEARCH_TOOL,
        }

    def _level(self, condition: Condition, prefix: str) -> Fragment:
        selection, statuses = self._selection, list(condition.statuses)
        calls = condition.tool or condition.model
        is_a_step = not (calls or condition.choice_keys or condition.label)
        may_go_on = selection.running_turn not in ("", selection.turn_id) and not selection.period.is_this_turn
        witnesses = self._witnesses(condition)
        return fragment(
            "query/level",
            prefix,
            kinds=[kind.value for kind in _kinds(condition)],
            is_any_turn=condition.is_empty,
            of_tools=bool(condition.tool),
            of_models=bool(condition.model),
            of_steps=is_a_step,
            steps=[] if ANY in calls else list(calls),
            about=[subject.strip().lower() for subject in condition.about],
            may_be_a_timeout=CallStatus.OK in statuses and bool(condition.tool),
            agents=list(condition.agent),
            nodes=list(condition.node),
            chosen=chosen_values(condition, prefix, both_sides=self._both_sides) if condition.choice_keys else None,
            keys=list(condition.choice_keys),
            side=(condition.side or Side.AGENT).value,
            of_the_user=condition.side is Side.USER,
            label=condition.label,
            values=list(condition.value),
            statuses=statuses,
            # A node that ended well has decided, or had nothing to do.
            outcomes=statuses + [Outcome.DECIDED.value, Outcome.IDLE.value] * (CallStatus.OK in statuses),
            words=_word_pattern(condition.word) if condition.word else "",
            is_bounded=condition.is_bounded,
            of_confidence=CONFIDENCE in condition.key,
            of_duration=DURATION in condition.key,
            **condition.bounds,
            asked_for=chosen_values(Condition(key=(TOOL,)), prefix) if condition.tool else None,
            absence_tells=_absence_tells(condition) or bool(witnesses),
            witnesses=witnesses,
            is_due=self._is_due(condition.node, prefix, bool(witnesses)) if not calls else None,
            running_turn=selection.running_turn * may_go_on,
            search_tool=SEARCH_TOOL,
            **self._turn_nodes,
        )

    def _score_level(self, condition: Condition, prefix: str) -> Fragment:
        numbers = []
        for value in condition.value:
            with suppress(ValueError):  # 0 is the same score as 0.0 and as false
                numbers.append(_FLAGS[value.lower()] if value.lower() in _FLAGS else float(value))
        return fragment(
            "query/score_level",
            prefix,
            **self._scope,
            **condition.bounds,
            name=condition.score,
            values=list(condition.value),
            numbers=[number for number in numbers if abs(number) < float("inf")],
            is_bounded=condition.is_bounded,
        )

    def _witnesses(self, condition: Condition) -> list[str]:
        """Return the nodes whose row shows that the condition's node, which runs only when needed, was not needed."""
        terms = (term for profile in self._profiles.values() for term in profile.vocabulary.terms)
        fitting = (term for term in terms if term.node in condition.node and term.key in (condition.key or [None]))
        return sorted({term.witness for term in fitting if term.witness})

    def _is_due(self, nodes: Sequence[str], prefix: str, has_witness: bool) -> Fragment | None:
        """Return the test for a row whose turn needs one of *nodes*, or in which one may have run unrecorded."""
        always, signs = [], []
        for fingerprint, profile in sorted(self._profiles.items()):
            needing = [path for path in profile.paths.values() if not set(nodes).isdisjoint(path.nodes)]
            is_on_each_path = len(needing) == len(profile.paths) > 0
            own = [profile.nodes[node] for node in nodes if node in profile.nodes]
            may_be_silent = any(not (node.coverage or has_witness) or not profile.paths for node in own)
            if is_on_each_path or may_be_silent:
                always.append(fingerprint)
            else:
                signs += [f"{fingerprint} {sign}" for path in needing for sign in path.when]
        return fragment("query/is_due", f"{prefix}_due", always=always, signs=signs) if always or signs else None


def chosen_values(condition: Condition, prefix: str, *, both_sides: bool = False) -> Fragment:
    """Return the expression for a row's values of the condition's keys. A list gives each of its items.

    A user's value lies on the user's row, or as `user.<key>` on the agent's.
    """
    sides = list(Side) if both_sides else [condition.side or Side.AGENT]
    places = [(key, side) for key in condition.choice_keys for side in sides]
    places += [(USER_KEY_PREFIX + key, Side.AGENT) for key in condition.choice_keys if Side.USER in sides]
    parts = [
        fragment("query/chosen", f"{prefix}_key{number}", key=key, side=side.value)
        for number, (key, side) in enumerate(places)
    ]
    return parts[0] if len(parts) == 1 else joined(", ", parts, "arrayConcat({})")


def _holds_by_level(condition: Condition) -> list[Holds]:
    if not condition.negated:
        known = {Level.MET: Holds.YES, Level.OTHER: Holds.NO, Level.ABSENT: Holds.NO}
    else:  # with a value, `not` asks for another one
        absent = Holds.NO if condition.asks_for_a_value else Holds.YES
        known = {Level.MET: Holds.NO, Level.OTHER: Holds.YES, Level.ABSENT: absent}
    return [known.get(level, Holds.UNKNOWN) for level in Level]


def _absence_tells(condition: Condition) -> bool:
    """Whether a turn without a row on *condition* has not done that. A key that no row has is a gap instead."""
    if not (condition.choice_keys or condition.label):
        return True
    asks_for_tools = condition.choice_keys == (TOOL,) and condition.side is not Side.USER
    return asks_for_tools or (condition.negated and not condition.asks_for_a_value)


def _kinds(condition: Condition) -> list[Kind]:
    if condition.tool or condition.model:
        return [Kind.TOOL if condition.tool else Kind.MODEL]
    if condition.node or condition.key or condition.side:
        return [Kind.DECISION, Kind.LOG]
    frames = [] if condition.agent else [Kind.RUN, Kind.TURN]
    return [Kind.DECISION, Kind.LOG, Kind.TOOL, Kind.MODEL, *frames]


def _word_pattern(words: Sequence[str]) -> str:
    """Return a pattern for any of *words* in any letter case. In an entry's JSON, an escape parts two words too."""
    return rf"(?i)(?:^|{_BETWEEN_WORDS}|\\[nrt])(?:{'|'.join(map(re.escape, words))})(?:$|{_BETWEEN_WORDS})"


def _array(items: Sequence[str]) -> Fragment:
    return Fragment(f"[{', '.join(items) or 0}]", {})
