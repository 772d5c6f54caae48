"""Lists of turns, and one turn with its spans, as the command line and the page show them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from heapq import nlargest
from operator import attrgetter

from otel_novaberg.model.errors import NovabergError, UsageError
from otel_novaberg.model.record import NO_PAIR, Pair, Side
from otel_novaberg.store.connection import NO_SETTINGS, QuerySettings, Row
from otel_novaberg.store.store import Store
from otel_novaberg.support.parallel import in_background
from otel_novaberg.turns.coverage import is_listed
from otel_novaberg.turns.judge import Turn, dimension_values
from otel_novaberg.turns.reader import MARGIN, Context, StoredTurn, TurnGroup, TurnReader

_DIMENSIONS_LISTED = 3
_NEIGHBOURHOOD = timedelta(days=31)


class NoSuchTurn(NovabergError):
    pass


def pairs(store: Store) -> list[Pair]:
    return [Pair(**row) for row in store.query("turns/pairs")]


def latest_turns(store: Store, pair: Pair, limit: int) -> list[Row]:
    """Return a pair's newest conversation turns. The empty pair gives the turns that have none."""
    _, turns, total = turn_page(TurnReader.open(store, pair), limit)
    return [_summary(turn) | node_counts(turn.verdict) | {"all_turns": total} for turn in turns]


def turn_page(
    reader: TurnReader, limit: int, offset: int = 0, path: str = "", troubled: bool = False, zone: str = "UTC"
) -> tuple[list[TurnGroup], list[StoredTurn], int]:
    """Return the period's groups, one page of turns, newest first, and how many turns there are on all pages.

    *troubled* keeps only those with a gap, a failure or a fallback.
    """
    groups = reader.groups(zone, listed=0 if troubled or offset else limit)
    wanted = [group for group in groups if is_listed(group.verdict) and path in ("", group.verdict.path)]
    skipped = {group.facts_id for group in groups} - {group.facts_id for group in wanted}
    if troubled:
        calm = [group.facts_id for group in wanted if not any(_troubles(group.verdict).values())]
        found = reader.turns("turns/troubled", limit=limit, offset=offset, skipped=list(skipped), calm=calm)
        return groups, [turn for turn, _ in found], found[0][1]["all_turns"] if found else 0
    if offset:
        turns = reader.newest(limit, offset=offset, skipped=skipped)
    else:
        turns = nlargest(
            limit, (turn for group in wanted for turn in group.newest_turns), attrgetter("time", "turn_id")
        )
    return groups, turns, sum(group.turns for group in wanted)


def with_troubles(reader: TurnReader, turns: Sequence[StoredTurn]) -> list[Row]:
    """Return a row for each turn, with the nodes that are `missing`, `failed` or `fell_back`, and its failed tools."""
    rows = {turn.turn_id: _summary(turn) | node_counts(turn.verdict) | _troubles(turn.verdict) for turn in turns}
    if turns:
        since = max(reader.since, min(turn.time for turn in turns) - MARGIN)
        for call in reader.query("turns/failed_tools", turn_ids=list(rows), since=since):
            rows[call["turn_id"]]["failed"].append(call["tool"])
    return list(rows.values())


def main_choices(reader: TurnReader, turns: Sequence[StoredTurn]) -> dict[str, dict[str, Sequence[str]]]:
    """Return, by turn id, what the agent chose in the first dimensions of the turn's profile."""
    shown = {turn.turn_id: list(turn.verdict.profile.dimensions)[:_DIMENSIONS_LISTED] for turn in turns}
    found: dict[str, dict[str, Sequence[str]]] = {}
    if reader.pair != NO_PAIR and (keys := {name for names in shown.values() for name in names}):
        for turn, choices in zip(turns, reader.choices(turns, keys), strict=True):
            values = dimension_values(choices, turn.verdict.profile)
            for name in shown[turn.turn_id]:
                if (value := values.get((name, Side.AGENT))) and value.chosen:
                    found.setdefault(turn.turn_id, {})[name] = value.chosen
    return found


def node_counts(turn: Turn) -> Row:
    return {"recorded": len(turn.recorded), "needed": len(turn.expected)}


@dataclass(frozen=True, kw_only=True)
class WholeTurn:
    """One turn with all its spans."""

    reader: TurnReader
    turn: StoredTurn
    spans: list[Row]

    def summary(self) -> Row:
        return _summary(self.turn) | {
            "conversation_id": max((span["conversation_id"] for span in self.spans), default="") or None
        }

    def report(self) -> Row:
        """Return the turn with its records, and with its tool calls that failed."""
        records = [
            {name: value for name, value in span.items() if name not in ("span_id", "parent_span_id")}
            for span in self.spans
            if span["kind"] in ("decision", "log") or (span["kind"], span["outcome"]) == ("tool", "failed")
        ]
        return self.summary() | {"records": records}

    def neighbours(self) -> tuple[str, str]:
        """Return the ids of the turns before and after it, within a month. Background jobs neighbour each other."""
        turn = self.turn
        reader = replace(self.reader, since=turn.time - _NEIGHBOURHOOD, until=turn.time + _NEIGHBOURHOOD)
        rows = reader.judged("turns/neighbours", time=turn.time, turn_id=turn.turn_id)
        alike = [row for verdict, row in rows if verdict.conversation == turn.verdict.conversation]
        earlier, later = ([row[side] for row in alike if row[side][1]] for side in ("earlier", "later"))
        return max(earlier)[1] if earlier else "", min(later)[1] if later else ""


def owners(store: Store, turn_id: str, settings: QuerySettings = NO_SETTINGS) -> dict[Pair, Row]:
    """Return the pairs that have spans with this turn id, each with the time of its `first` and `last`."""
    rows = store.query("turns/owners", settings=settings, turn_id=turn_id)
    return {Pair(row["user_id"], row["character_id"]): row for row in rows}


def whole_turn(store: Store, turn_id: str, pair: Pair | None, settings: QuerySettings = NO_SETTINGS) -> WholeTurn:
    """Return a turn with its spans. Without a *pair*, the id must belong to just one."""
    context = in_background(lambda: Context.read(store, settings))
    found = owners(store, turn_id, settings)
    paired = [owner for owner in found if owner.user_id]
    if not (chosen := [owner for owner in found if owner == pair] if pair else paired or list(found)):
        raise NoSuchTurn(f"There is no turn {turn_id!r}{' for this pair' if pair else ''}.")
    if len(chosen) > 1:
        raise UsageError(f"{len(chosen)} pairs have a turn {turn_id!r}. Name the pair.")
    # Rows without a pair are this turn's too, unless another pair has a turn of the same id.
    unpaired = paired == chosen
    stretches = list(found.values()) if unpaired else [found[chosen[0]]]
    first, last = min(row["first"] for row in stretches), max(row["last"] for row in stretches)
    stretch = {"turn_id": turn_id, "first": first, "last": last, "unpaired": unpaired}
    spans = in_background(lambda: store.query("turns/spans", settings=settings, **chosen[0]._asdict(), **stretch))
    reader = TurnReader(store=store, pair=chosen[0], context=context.result(), settings=settings)
    if not (turns := replace(reader, since=first, until=last + timedelta(seconds=1), turn_ids=[turn_id]).newest(1)):
        raise NoSuchTurn(f"The turn {turn_id!r} has no records.")
    return WholeTurn(reader=reader, turn=turns[0], spans=spans.result())


def _summary(turn: StoredTurn) -> Row:
    verdict = turn.verdict
    return {
        "turn_id": turn.turn_id,
        **turn.pair._asdict(),
        "time": turn.time,
        "ended": turn.ended,
        "path": verdict.path,
        "open": verdict.open,
        "expired": verdict.expired,
        "labels": turn.labels,
        "missing": verdict.missing,
    }


def _troubles(turn: Turn) -> Row:
    return {"missing": turn.missing, "failed": turn.nodes_with("failed"), "fell_back": turn.nodes_with("fallback")}
