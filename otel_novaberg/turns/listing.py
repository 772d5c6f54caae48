"""Lists of turns, as the command line and the page show them."""

from collections import defaultdict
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
        untroubled = [group.facts_id for group in wanted if not group.verdict.is_troubled]
        found = reader.turns("turns/troubled", limit=limit, offset=offset, skipped=list(skipped), untroubled=untroubled)
        return groups, [turn for turn, _ in found], found[0][1]["all_turns"] if found else 0
    if offset:
        turns = reader.newest(limit, offset=offset, skipped=skipped)
    else:
        newest = (turn for group in wanted for turn in group.newest_turns)
        turns = nlargest(limit, newest, attrgetter("time", "turn_id"))
    return groups, turns, sum(group.turns for group in wanted)


def with_troubles(reader: TurnReader, turns: Sequence[StoredTurn], *, with_failures: bool = True) -> list[Row]:
    """Return a row for each turn: its summary, what `failed` or `fell_back` in it, and if it was `cancelled`.

    Without *with_failures*, only the failures of nodes are sure to be there.
    """
    failures: defaultdict[tuple[Pair, str], list[Row]] = defaultdict(list)
    if any(with_failures or turn.verdict.missing for turn in turns):
        since, until = min(turn.time for turn in turns) - MARGIN, max(turn.ended for turn in turns) + MARGIN
        turn_ids = [turn.turn_id for turn in turns] if len(turns) <= _MAX_TURN_IDS else None
        wanted = {"since": since, "until": until, "turn_ids": turn_ids, "filter": None}
        for failure in reader.query("turns/failures", **wanted, failed_only=True, names_only=True):
            failures[reader.owner_of(failure), failure["turn_id"]].append(failure)
    return [_listed(turn, failures[turn.pair, turn.turn_id]) for turn in turns]


def _listed(turn: StoredTurn, failures: Sequence[Row]) -> Row:
    verdict = turn.verdict
    failed = [each["name"] or WHOLE_RUN for each in failures if each["name"] or each["error_type"] != CANCELLED]
    return turn.summary(has_crashed=any(each["has_crashed"] for each in failures)) | {
        "recorded": len(verdict.recorded),
        "needed": len(verdict.expected),
        "failed": list(dict.fromkeys(verdict.nodes_with("failed") + failed)),
        "fell_back": verdict.nodes_with("fallback"),
        "cancelled": len(failed) < len(failures),
    }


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
