"""A pair's last conversation turns, as reflection sees them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from otel_novaberg.model.record import USER_KEY_PREFIX, Pair, Side, readable_by
from otel_novaberg.recording.context import running_id
from otel_novaberg.runtime import Runtime
from otel_novaberg.store.store import Store
from otel_novaberg.support.times import END_OF_TIME
from otel_novaberg.turns.judge import Choice, dimension_values
from otel_novaberg.turns.reader import StoredTurn, last_conversations

Values = Mapping[str, Sequence[str]]


class Subject(NamedTuple):
    """What some objections are about, and the pattern of the rule against them."""

    pattern: str
    name: str


@dataclass(frozen=True, kw_only=True)
class TurnFacts:
    """One turn. A key that was not recorded is absent."""

    turn_id: str
    time: datetime
    agent: Values = field(default_factory=dict)  # by dimension
    user: Values = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    choices: Values = field(default_factory=dict)  # every key's values in order, as text; the user's under `user.KEY`
    offered: Values = field(default_factory=dict)
    objections: Sequence[str] = ()  # their reasons
    subjects: Mapping[str, Subject] = field(default_factory=dict, repr=False)  # by reason, as a model grouped them
    paths: Sequence[str] = ()
    open: bool = False

    @property
    def acted(self) -> Sequence[str]:
        """The ids of the rules that steering applied."""
        return self.choices.get("intention", ())


def load(runtime: Runtime, pair: Pair, *, limit: int, until: datetime | None = None) -> list[TurnFacts]:
    """Return the last turns before *until*, oldest first. The running turn is not among them."""
    if not (turns := outline(runtime.store, pair, limit=limit, until=until)):
        return []
    details: defaultdict[str, dict[str, Any]] = defaultdict(lambda: {"offered": {}, "objections": []})
    objecting = [f"{key}={value}" for key, values in runtime.profile.reflection.objections.items() for value in values]
    for row in runtime.store.query("reflection/details", **readable_by(pair), since=turns[0].time, objecting=objecting):
        details[row["turn_id"]]["offered"].update(row["offered"])
        if row["objection"] is not None:
            details[row["turn_id"]]["objections"].append(row["objection"])
    return [replace(turn, **details[turn.turn_id]) for turn in turns]


def outline(
    store: Store, pair: Pair, *, limit: int, until: datetime | None = None, with_running: bool = False
) -> list[TurnFacts]:
    """Like `load`, but without what was on offer and without the objections, which saves a read."""
    left_out = "" if with_running else running_id(pair)
    reader, newest = last_conversations(store, pair, limit + bool(left_out), until=until or END_OF_TIME)
    turns = [turn for turn in newest if turn.turn_id != left_out][:limit][::-1]
    return [_turn_facts(turn, choices) for turn, choices in zip(turns, reader.choices(turns), strict=True)]


def after(turns: Sequence[TurnFacts], mark: datetime | None) -> list[TurnFacts]:
    return [turn for turn in turns if mark is None or turn.time > mark]


def _turn_facts(turn: StoredTurn, choices: Sequence[Choice]) -> TurnFacts:
    by_key: dict[str, list[str]] = {}
    for choice in choices:
        if not choice.unchosen:
            key = USER_KEY_PREFIX + choice.key if choice.side == Side.USER else choice.key
            by_key.setdefault(key, []).append(choice.value)
    values = dimension_values(choices, turn.verdict.profile)

    def chosen(side: Side) -> Values:
        in_order = ((name, values.get((name, side))) for name in turn.verdict.profile.dimensions)
        return {name: value.chosen for name, value in in_order if value and value.chosen}

    return TurnFacts(
        turn_id=turn.turn_id,
        time=turn.time,
        agent=chosen(Side.AGENT),
        user=chosen(Side.USER),
        labels=turn.labels,
        choices=by_key,
        paths=turn.verdict.paths,
        open=turn.verdict.open,
    )
