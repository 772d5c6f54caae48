"""Reads a pair's earlier calls from the store, and stores the intents that the rule `once` writes before a call."""

import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from enum import IntEnum

from otel_novaberg.actions.calls import Call, current
from otel_novaberg.model.errors import StoreUnavailable
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.record import PAIR_TYPES, CallStatus, Pair, id_source, may_read, readable_by
from otel_novaberg.spool.store_shipper import StoreShipper
from otel_novaberg.store import events
from otel_novaberg.store.connection import Row
from otel_novaberg.store.statements import fragment, joined
from otel_novaberg.store.store import Store

ENTITY = "intent"
MAX_CALLS = 20_000


class Stage(IntEnum):
    """The revisions of an intent. The highest counts, so a call's real result overrides a manual settlement."""

    BEGUN = 0
    SETTLED = 1
    ENDED = 2


@dataclass(frozen=True, kw_only=True)
class Intent:
    """Says that a call is about to run for one subject. It is `unknown` until its end is written."""

    attempt: str  # the same for each subject of one call
    pair: Pair
    tool: str
    key: str  # of the subject
    about: str
    turn_id: str
    conversation_id: str
    call_id: str
    began: str  # in ISO 8601
    status: CallStatus = CallStatus.UNKNOWN
    stage: Stage = Stage.BEGUN

    @property
    def blocks(self) -> bool:
        return self.status in (CallStatus.OK, CallStatus.UNKNOWN)


class CallHistory:
    """Reads and writes a pair's calls and intents. Each method raises a `StoreError` if the store is unusable."""

    def __init__(self, store: Store | None, shipper: StoreShipper | None) -> None:
        self._store, self._shipper = store, shipper

    @property
    def store(self) -> Store:
        if self._store is None:
            raise StoreUnavailable("The store is set to 'none'.")
        return self._store

    def catch_up(self, deadline: float) -> None:
        """Wait until all that this machine has recorded can be read. *deadline* is a time of `time.monotonic`."""
        if self._shipper and not self._shipper.catch_up(deadline - time.monotonic(), patient=False):
            raise StoreUnavailable(f"The store {self.store.location} has not taken the newest records.")

    def ship_soon(self) -> None:
        """Ship the newest records to a server now, as the next turn may run on another machine."""
        if self._shipper and self.store.location.server:
            self._shipper.ship_soon()

    def calls(
        self,
        pair: Pair,
        tools: Collection[str],
        *,
        conversation_id: str = "",
        turn_id: str = "",
        keys: Iterable[str] = (),
    ) -> list[Call]:
        """Return the pair's calls of *tools*, oldest first. A conversation, a turn or subjects narrow them."""
        which: Row = {"conversation_id": conversation_id, "turn_id": turn_id, "keys": sorted(keys)}
        rows = self.store.query("actions/calls", **readable_by(pair), tools=list(tools), **which, limit=MAX_CALLS + 1)
        if len(rows) > MAX_CALLS:  # an answer from only some of them could be wrong
            raise StoreUnavailable(f"This pair has more than {MAX_CALLS:,} such calls.")
        once_each = {row["span_id"]: row for row in reversed(rows)}  # a row may have been delivered twice
        return current(Call(status=CallStatus(row.pop("status")), **row) for row in once_each.values())

    def intents(self, pair: Pair, tool: str, keys: Iterable[str]) -> list[Intent]:
        prefixes = (_prefix(pair, tool, key) for key in keys)
        wanted = [fragment("actions/of_subject", f"s{number}", prefix=prefix) for number, prefix in enumerate(prefixes)]
        found = events.query(self.store, "actions/intents", of_the_subjects=joined(" OR ", wanted))
        return [_intent_in(event, pair) for event in found if may_read(pair, event.payload["id_source"])]

    def unended_intents(self, pair: Pair, tool: str) -> list[Intent]:
        """Return the intents, for any subject, whose call has no stored end. This reads all intents, so it is slow."""
        found = events.query(self.store, "actions/unended_intents", **readable_by(pair))
        return [_intent_in(event, pair) for event in found if event.payload["tool"] == tool]

    def write(self, intents: Sequence[Intent], status: CallStatus, stage: Stage) -> None:
        events.append(self.store, *(_as_event(replace(intent, status=status, stage=stage)) for intent in intents))


def _prefix(pair: Pair, tool: str, key: str) -> str:
    return f"{digest(*pair, tool, key, size=16)}/"


def _as_event(intent: Intent) -> events.Event:
    payload = asdict(intent) | {"id_source": id_source(intent.pair)}
    del payload["pair"], payload["stage"]
    entity_id = _prefix(intent.pair, intent.tool, intent.key) + intent.attempt
    return events.Event(ENTITY, entity_id, intent.stage, datetime.now(UTC), payload, intent.pair)


def _intent_in(event: events.Event, pair: Pair) -> Intent:
    fields = {name: value for name, value in event.payload.items() if name != "id_source"}
    pair = PAIR_TYPES[event.payload["id_source"]](*pair)  # so that it stays whose it is when the operator settles it
    return Intent(pair=pair, status=CallStatus(fields.pop("status")), stage=Stage(event.revision), **fields)
