"""Reads and writes a case's judgements in the store. Each change to a judgement is its next event."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from pydantic import TypeAdapter

from otel_novaberg.contracts import spans
from otel_novaberg.contracts.chain import Chain, with_consequences
from otel_novaberg.contracts.judgement import Judgement
from otel_novaberg.contracts.leases import leased
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.record import PAIR_TYPES, Pair, may_read
from otel_novaberg.runtime import Runtime
from otel_novaberg.store import events
from otel_novaberg.store.connection import Row

ENTITY_TYPE = "judgement"

_PAYLOAD = TypeAdapter(Judgement)


@dataclass(frozen=True, slots=True)
class Ledger:
    runtime: Runtime
    case: str
    pair: Pair | None

    @property
    def prefix(self) -> str:
        return f"{case_prefix(self.case)}{digest(*self.pair or ())}/"

    def read(self) -> list[Judgement]:
        """Return the case's judgements in order. A thread and a user of the same id do not see each other's."""
        return [judgement for judgement in self.read_all() if may_read(self.pair, judgement.id_source)]

    def read_all(self) -> list[Judgement]:
        return judgements_in(self.runtime.store.query("contracts/case", prefix=self.prefix))

    def at_revision(self, judgement_id: str, revision: int) -> Judgement | None:
        rows = self.runtime.store.query(
            "store/entity_history", entity_type=ENTITY_TYPE, entity_id=self.prefix + judgement_id
        )
        return next(iter(judgements_in(row for row in rows if row["revision"] == revision)), None)

    def change(self, edit: Callable[[Chain], Chain]) -> dict[str, Judgement]:
        """Apply *edit* and all that follows from it, in one insert. Return the case's judgements by id."""
        with leased(self.runtime.store, "case", self.prefix) as lease:
            now = datetime.now(UTC)
            chain = self.read()
            before = {judgement.id: judgement for judgement in chain}
            changed = [
                replace(judgement, revision=judgement.revision + 1)
                for judgement in with_consequences(edit(chain), now)
                if judgement != before.get(judgement.id)
            ]
            lease.end(*(self._event(judgement, now) for judgement in changed))
        for judgement in changed:
            spans.record_change(self.runtime, before.get(judgement.id), judgement)
        return before | {judgement.id: judgement for judgement in changed}

    def update(self, judgement_id: str, edit: Callable[[Judgement], Judgement]) -> Judgement | None:
        """Apply *edit* to one judgement, and return the result. None if the case has been erased meanwhile."""
        found = self.change(lambda chain: [edit(one) if one.id == judgement_id else one for one in chain])
        return found.get(judgement_id)

    def _event(self, judgement: Judgement, now: datetime) -> events.Event:
        payload = _PAYLOAD.dump_python(judgement, mode="json", exclude={"pair", "revision"})
        # The views read these derived fields, so that SQL need not repeat their rules.
        payload |= {"state": judgement.state, "queued": judgement.queued, "correct": judgement.correct}
        return events.Event(ENTITY_TYPE, self.prefix + judgement.id, judgement.revision, now, payload, self.pair)


def case_prefix(case: str) -> str:
    """Return what the entity ids of a case begin with, whichever pair has it."""
    return f"{digest(case, size=16)}/"


def judgements_in(rows: Iterable[Row]) -> list[Judgement]:
    return [_judgement_in(row) for row in rows]


def _judgement_in(row: Row) -> Judgement:
    judgement = _PAYLOAD.validate_python(json.loads(row["payload"]) | {"revision": row["revision"], "pair": None})
    pair = PAIR_TYPES[judgement.id_source](row["user_id"], row["character_id"])
    return replace(judgement, pair=pair) if pair.user_id else judgement
