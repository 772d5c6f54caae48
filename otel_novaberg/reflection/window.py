"""A pair's last conversation turns, as reflection sees them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from otel_novaberg.model.record import Pair
from otel_novaberg.recording.context import running_id
from otel_novaberg.runtime import Runtime
from otel_novaberg.store.connection import Row
from otel_novaberg.store.store import Store
from otel_novaberg.support.times import END_OF_TIME, EPOCH

Values = Mapping[str, Sequence[str]]

_TRY_FIRST = timedelta(days=14)  # a lively pair fills a window in this time, and its older turns are not read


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
    paths: Sequence[str] = ()
    open: bool = False

    @property
    def acted(self) -> Sequence[str]:
        """The ids of the rules that steering applied."""
        return self.choices.get("intention", ())


def load(runtime: Runtime, pair: Pair, *, limit: int, until: datetime | None = None) -> list[TurnFacts]:
    """Return the last turns before *until*, oldest first. The running turn is not among them."""
    turns = outline(runtime.store, pair, limit=limit, until=until)
    if not turns:
        return []
    period = {**pair._asdict(), "since": turns[0].time}
    parts: defaultdict[str, dict[str, Any]] = defaultdict(lambda: {"offered": {}, "objections": []})
    for row in runtime.store.query("reflection_values", **period, until=until or END_OF_TIME):
        parts[row["turn_id"]][row["side"]] = row["chosen_by_dimension"]
    objecting = [f"{key}={value}" for key, values in runtime.profile.reflection.objections.items() for value in values]
    for row in runtime.store.query("reflection_details", **period, objecting=objecting):
        parts[row["turn_id"]]["offered"].update(row["offered"])
        if row["objection"] is not None:
            parts[row["turn_id"]]["objections"].append(row["objection"])
    return [replace(turn, **parts[turn.turn_id]) for turn in turns]


def outline(
    store: Store, pair: Pair, *, limit: int, until: datetime | None = None, with_running: bool = False
) -> list[TurnFacts]:
    """Like `load`, with only the choices, labels and paths of each turn."""
    left_out = "" if with_running else running_id(pair)
    for since in (max((until or datetime.now(UTC)) - _TRY_FIRST, EPOCH), EPOCH):
        period: dict[str, Any] = {"since": since, "until": until or END_OF_TIME}
        rows = store.query("reflection_turns", **pair._asdict(), **period, running=left_out, limit=limit)
        if len(rows) == limit:
            break
    return [_outlined(row) for row in reversed(rows)]


def after(turns: Sequence[TurnFacts], mark: datetime | None) -> list[TurnFacts]:
    return [turn for turn in turns if mark is None or turn.time > mark]


def _outlined(row: Row) -> TurnFacts:
    choices: dict[str, list[str]] = {}
    for key, value in zip(row["choice_keys"], row["choice_values"], strict=True):
        choices.setdefault(key, []).append(value)
    return TurnFacts(
        turn_id=row["turn_id"],
        time=row["time"],
        labels=row["labels"],
        choices=choices,
        paths=row["paths"].split("+"),
        open=row["open"],
    )
