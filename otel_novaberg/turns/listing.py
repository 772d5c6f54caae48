"""Lists of turns, as the command line and the page show them."""

from collections.abc import Callable, Sequence
from heapq import nlargest
from operator import attrgetter

from otel_novaberg.actions.subjects import subject_key
from otel_novaberg.model.record import CANCELLED, NO_PAIR, Pair, Side
from otel_novaberg.store.connection import NO_SETTINGS, QuerySettings, Row
from otel_novaberg.store.store import Store
from otel_novaberg.turns.coverage import is_listed
from otel_novaberg.turns.judge import JudgedTurn, dimension_values
from otel_novaberg.turns.reader import MARGIN, StoredTurn, TurnGroup, TurnReader

_DIMENSIONS_LISTED = 3
_MAX_TURN_IDS = 1000  # a server takes 128 KiB in one parameter
WHOLE_RUN = "whole run"  # stands for a graph run or a turn that failed where none of its nodes did


def pairs(store: Store) -> list[Pair]:
    return [Pair(**row) for row in store.query("turns/pairs")]


def latest_turns(store: Store, pair: Pair | None, limit: int) -> list[Row]:
    """Return the newest conversation turns of a pair, or with None of all. The empty pair gives those without one."""
    reader = TurnReader.open(store, pair)
    _, turns, total = turn_page(reader, limit)
    return [row | {"all_turns": total} for row in with_troubles(reader, turns)]


def turn_page(
    reader: TurnReader,
    limit: int,
    offset: int = 0,
    *,
    is_wanted: Callable[[JudgedTurn], bool] = is_listed,
    troubled: bool = False,
) -> tuple[list[TurnGroup], list[StoredTurn], int]:
    """Return the period's groups, one page of turns, newest first, and how many turns there are on all pages.

    *troubled* keeps only those with a gap, a failure or a fallback.
    """
    groups = reader.groups(listed=0 if troubled or offset else limit)
    wanted = [group for group in groups if is_wanted(group.verdict)]
    skipped = {group.facts_id for group in groups} - {group.facts_id for group in wanted}
    if troubled:
        untroubled = [group.facts_id for group in wanted if not any(_troubles(group.verdict).values())]
        found = reader.turns("turns/troubled", limit=limit, offset=offset, skipped=list(skipped), untroubled=untroubled)
        return groups, [turn for turn, _ in found], found[0][1]["all_turns"] if found else 0
    if offset:
        turns = reader.newest(limit, offset=offset, skipped=skipped)
    else:
        turns = nlargest(
            limit, (turn for group in wanted for turn in group.newest_turns), attrgetter("time", "turn_id")
        )
    return groups, turns, sum(group.turns for group in wanted)


def with_troubles(reader: TurnReader, turns: Sequence[StoredTurn], *, with_failures: bool = True) -> list[Row]:
    """Return a row for each turn: what is `missing`, `failed` or `fell_back` in it, and if it was `cancelled`.

    Of the missing nodes, `not_reached` has those that a crash kept from running. Without *with_failures*,
    only the failures of nodes are sure to be there.
    """
    verdicts = {(turn.pair, turn.turn_id): turn.verdict for turn in turns}
    rows = {
        (turn.pair, turn.turn_id): summary_of(turn) | node_counts(turn.verdict) | _troubles(turn.verdict)
        for turn in turns
    }
    if any(with_failures or turn.verdict.missing for turn in turns):
        period = {
            "since": min(turn.time for turn in turns) - MARGIN,
            "until": max(turn.ended for turn in turns) + MARGIN,
        }
        turn_ids = [turn.turn_id for turn in turns] if len(turns) <= _MAX_TURN_IDS else None
        wanted = {"turn_ids": turn_ids, "failed_only": True, "names_only": True}
        for failure in reader.query("turns/failures", **wanted, **period, filter=None):
            key, name = (reader.owner_of(failure), failure["turn_id"]), failure["name"] or WHOLE_RUN
            if (row := rows.get(key)) and failure["has_crashed"]:
                row["not_reached"] = verdicts[key].missing_at_the_end
            if row and (failure["name"], failure["error_type"]) == ("", CANCELLED):
                row["cancelled"] = True
            elif row and name not in row["failed"]:
                row["failed"].append(name)
    return list(rows.values())


def main_choices(
    reader: TurnReader, turns: Sequence[StoredTurn], without: Sequence[str] = ()
) -> list[dict[str, Sequence[str]]]:
    """Return, for each turn, what the agent chose in the first dimensions of its profile."""
    shown = [
        [key for key in turn.verdict.profile.dimensions if key not in without][:_DIMENSIONS_LISTED] for turn in turns
    ]
    if reader.pair == NO_PAIR or not (keys := {name for names in shown for name in names}):
        return [{} for _ in turns]
    found = []
    for turn, names, choices in zip(turns, shown, reader.choices(turns, keys), strict=True):
        values = dimension_values(choices, turn.verdict.profile)
        found.append(
            {name: value.chosen for name in names if (value := values.get((name, Side.AGENT))) and value.chosen}
        )
    return found


def find(store: Store, text: str, limit: int, settings: QuerySettings = NO_SETTINGS) -> list[Row]:
    """Return the users, conversations, turns and subjects that *text* may be the id of, or a part of it."""
    return store.query("turns/find", settings=settings, text=text, subject_key=subject_key(text), limit=limit)


def node_counts(verdict: JudgedTurn) -> Row:
    return {"recorded": len(verdict.recorded), "needed": len(verdict.expected)}


def summary_of(turn: StoredTurn) -> Row:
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


def _troubles(verdict: JudgedTurn) -> Row:
    return {
        "missing": verdict.missing,
        "failed": verdict.nodes_with("failed"),
        "fell_back": verdict.nodes_with("fallback"),
        "cancelled": False,  # only the turn's spans can tell these two
        "not_reached": [],
    }
