"""What all examples do with their store: keep out of other data, label their own, and play it only once."""

from collections.abc import Sequence

from otel_novaberg.log import PipelineLog
from otel_novaberg.model.errors import StoreUnavailable, UsageError
from otel_novaberg.store.store import Store

LABELS = {"data": "simulated"}

_FLUSH_SECONDS = 120


def was_played(store: Store, user_ids: Sequence[str], character_id: str, last_turn_id: str) -> bool:
    """Whether the example of these users and this agent was played to its last turn.

    Raise if the store holds any other data, or a run that was stopped midway, as a replay would double that.
    """
    [other] = store.query("demo/other_data", user_ids=list(user_ids), character_id=character_id)
    if other["turns"] and other["turns"] == other["simulated_turns"]:
        raise UsageError(f"The store {store.location} holds other simulated data. Give each example its own store.")
    if other["found"]:
        raise UsageError(f"The store {store.location} holds real data. The demo keeps out of it.")
    [played] = store.query("demo/played", last_turn_id=last_turn_id)
    if played["turns"] and not played["finished"]:
        raise UsageError(f"The store {store.location} holds a run that was stopped midway. Pass an empty store.")
    return bool(played["finished"])


def wait_until_stored(log: PipelineLog) -> None:
    if not log.flush(_FLUSH_SECONDS):
        raise StoreUnavailable("The store did not take the demo's records. `otel-novaberg doctor` says why.")
