"""How one-sided each dimension is: the distribution of its values over a window of conversation turns."""

from collections import Counter, defaultdict, deque
from datetime import datetime
from typing import NamedTuple

from otel_novaberg.model.record import Pair, Side
from otel_novaberg.store.connection import NO_SETTINGS, QuerySettings, Row
from otel_novaberg.store.store import Store
from otel_novaberg.support.times import END_OF_TIME, EPOCH
from otel_novaberg.turns.judge import StoredDimension, Value, dimension_values
from otel_novaberg.turns.reader import StoredTurn, last_conversations

DEFAULT_WINDOW = 50
TREND_TURNS = 500

_GAP = Value()
_Values = dict[tuple[str, str], Value]


class Repertoire(NamedTuple):
    """The distributions in the window that ends with a period's last turn, and their trends."""

    time: datetime | None  # of that turn
    dimensions: list[Row]
    trends: dict[str, list[Row]]  # by dimension, a point after each of the period's last turns


def dominance(store: Store, pair: Pair | None, window: int = DEFAULT_WINDOW) -> list[Row]:
    """Return a row for each dimension of the newest turn's profile, over the pair's last *window* turns."""
    return repertoire(store, pair, EPOCH, END_OF_TIME, NO_SETTINGS, window, points=1).dimensions


def repertoire(
    store: Store,
    pair: Pair | None,
    since: datetime,
    until: datetime,
    settings: QuerySettings,
    window: int = DEFAULT_WINDOW,
    points: int = TREND_TURNS,
) -> Repertoire:
    """Slide a *window* over a period's last turns. It may begin before the period does."""
    reader, turns = last_conversations(store, pair, points + window - 1, until=until, settings=settings)
    turns.reverse()
    keys = {name for turn in turns for name in turn.verdict.profile.dimensions}
    if not keys or (last := turns[-1]).time < since:
        return Repertoire(None, [], {})
    tallies: defaultdict[str, _Tally] = defaultdict(_Tally)
    trends: dict[str, list[Row]] = {}
    counted: deque[tuple[StoredTurn, _Values]] = deque()
    for index, (turn, choices) in enumerate(zip(turns, reader.choices(turns, keys), strict=True)):
        counted.append((turn, dimension_values(choices, turn.verdict.profile)))
        _count(tallies, *counted[-1], 1)
        if len(counted) > window:
            _count(tallies, *counted.popleft(), -1)
        if turn.time >= since and index >= len(turns) - points:
            for name, dimension in turn.verdict.profile.dimensions.items():
                trends.setdefault(name, []).append({"time": turn.time, **tallies[name].point(dimension)})
    rows = [tallies[name].row(name, dimension) for name, dimension in last.verdict.profile.dimensions.items()]
    return Repertoire(last.time, rows, trends)


class _SideTally:
    def __init__(self) -> None:
        self.turns = 0  # with a value
        self.values: Counter[str] = Counter()
        self.unchosen: Counter[str] = Counter()

    def add(self, value: Value, step: int) -> None:
        for chosen in value.chosen:
            self.values[chosen] += step
        if value.chosen:
            self.turns += step
        elif value.unchosen:
            self.unchosen[value.unchosen] += step


class _Tally:
    """The counts of one dimension in a window. Unchosen and missing values stand beside its distribution."""

    def __init__(self) -> None:
        self.window_turns = self.missing = 0
        self.agent, self.user = _SideTally(), _SideTally()

    def point(self, dimension: StoredDimension) -> Row:
        """Return the top value and the unused ones. A window without any value has neither."""
        counts, turns, offered = self.agent.values, self.agent.turns, dimension.values
        top = max((*offered, *sorted(counts.keys() - offered)), key=counts.__getitem__) if turns else None
        never_used = [value for value in offered if turns and not counts[value]]
        return {
            "window_turns": self.window_turns,
            "top_value": top,
            "top_share": None if top is None else counts[top] / turns,
            "never_used": never_used,
            "never_used_share": len(never_used) / len(offered) if turns else None,
        }

    def row(self, name: str, dimension: StoredDimension) -> Row:
        outside = sorted((self.agent.values + self.user.values).keys() - dimension.values)
        listed = (*dimension.values, *outside)
        return {
            "dimension": name,
            "variety": dimension.variety,
            "turns": self.agent.turns,
            "user_turns": self.user.turns,
            "agent_counts": {value: self.agent.values[value] for value in listed},
            "user_counts": {value: self.user.values[value] for value in listed},
            **self.point(dimension),
            "outside_schema": outside,
            "unchosen": dict(sorted((+self.agent.unchosen).items())),
            "user_unchosen": dict(sorted((+self.user.unchosen).items())),
            "missing": self.missing,
        }


def _count(tallies: defaultdict[str, _Tally], turn: StoredTurn, values: _Values, step: int) -> None:
    """Add a turn to the window, or with a *step* of -1 take it out."""
    for name in turn.verdict.profile.dimensions:
        tally, own = tallies[name], values.get((name, Side.AGENT), _GAP)
        tally.window_turns += step
        tally.agent.add(own, step)
        tally.user.add(values.get((name, Side.USER), _GAP), step)
        if own is _GAP and not turn.verdict.open:
            tally.missing += step
