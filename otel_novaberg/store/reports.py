"""What the command line and the page show, read from the views."""

from otel_novaberg.model.errors import NovabergError, UsageError
from otel_novaberg.model.record import Pair
from otel_novaberg.store.connection import Row
from otel_novaberg.store.store import Store
from otel_novaberg.support.times import END_OF_TIME, EPOCH

DEFAULT_WINDOW = 50
STATUSES = ("decided", "logged", "idle", "fallback", "failed", "interrupted", "missing", "pending", "not_on_path")


class NoSuchTurn(NovabergError):
    pass


def pairs(store: Store) -> list[Pair]:
    return [Pair(**row) for row in store.query("pairs")]


def latest_turns(store: Store, pair: Pair, limit: int) -> list[Row]:
    return store.query("latest_turns", **pair._asdict(), limit=limit)


def turn(store: Store, turn_id: str, pair: Pair | None) -> Row:
    """Return a turn with its records. Without a *pair*, the id must belong to just one."""
    owners = store.query("turn_owners", turn_id=turn_id)
    paired = [owner for owner in owners if owner["user_id"]]
    chosen = [owner for owner in paired or owners if pair in (None, (owner["user_id"], owner["character_id"]))]
    if not chosen:
        raise NoSuchTurn(f"There is no turn {turn_id!r}{' for this pair' if pair else ''}.")
    if len(chosen) > 1:
        raise UsageError(f"{len(chosen)} pairs have a turn {turn_id!r}. Name the pair.")
    # Rows without a pair are this turn's too, unless another pair has a turn of the same id.
    parts = owners if len(paired) == 1 else chosen
    records = [record for part in parts for record in store.query("turn_records", turn_id=turn_id, **part)]
    if not (found := store.query("turn", turn_id=turn_id, **chosen[0])):
        raise NoSuchTurn(f"The turn {turn_id!r} has no records.")
    return found[0] | {"records": sorted(records, key=lambda record: record["time"])}


def coverage(store: Store, pair: Pair) -> Row:
    """Return both figures: `coverage` counts the nodes expected on each turn's path, `share_of_all` every node."""
    total, *nodes = store.query("panel_coverage", **pair._asdict(), since=EPOCH, until=END_OF_TIME)
    for row in (total, *nodes):
        statuses = row.pop("statuses")
        row |= {status: statuses.get(status, 0) for status in STATUSES}
    del total["node"]
    return total | {"nodes": nodes}


def dominance(store: Store, pair: Pair, window: int = DEFAULT_WINDOW) -> list[Row]:
    return store.query("dominance", **pair._asdict(), window=window)
