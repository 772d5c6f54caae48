"""An experiment's progress and result, as events. They hold no text of a turn and no persona's name."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from otel_novaberg.experiments.effects import Effect, Reading
from otel_novaberg.experiments.plan import Plan, script_digests
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.store import events
from otel_novaberg.store.store import Store

ENTITY = "experiment"

_PERSONA_ENTITY = "experiment_persona"  # one revision for each persona that is done


class Status(StrEnum):
    RUNNING = "running"
    FINISHED = "finished"
    REFUSED = "refused"


class Journal:
    """Goes on with the plan's run that broke off, or else begins another. Hold the plan's lock while it is used."""

    def __init__(self, store: Store, plan: Plan) -> None:
        self._store = store
        runs = store.query("experiment_runs", plan=plan.key)
        self.run = len(runs) + 1
        self._state: dict[str, Any] = {
            "name": plan.name,
            "plan": plan.key,
            "data_set": plan.data_set,
            "frozen": plan.frozen,
            "quantity": plan.quantity.name,
            "is_share": plan.quantity.is_share,
            "margin": plan.margin,
            "scripts": script_digests(plan.scripts),
            "attempt": 0,
            "effects": [],
        }
        self.id = digest(plan.key, str(self.run), size=4)
        self._revision = -1
        if broken := next((run for run in runs if run["status"] == Status.RUNNING), None):
            self.id, self._revision, self.run = broken["entity_id"], broken["revision"], len(runs)
            self._state = json.loads(broken["payload"])
        done = [event.payload for event in events.history(store, _PERSONA_ENTITY, self.id)]
        self.reference: str | None = done[0]["reference"] if done else None
        self.readings = [{arm: Reading(**found) for arm, found in persona["arms"].items()} for persona in done]

    def begin_attempt(self) -> int:
        """Return the attempt's number. Each has new pairs, as the host remembers the turns of one that broke off."""
        attempt: int = self._state["attempt"] + 1
        self._write(status=Status.RUNNING, attempt=attempt)
        return attempt

    def add_persona(self, readings: Mapping[str, Reading], reference: str | None) -> None:
        payload = {"reference": reference, "arms": {arm: asdict(reading) for arm, reading in readings.items()}}
        self._append(_PERSONA_ENTITY, len(self.readings), payload)
        self.readings.append(dict(readings))

    def finish(self, effects: Sequence[Effect]) -> None:
        self._write(status=Status.FINISHED, effects=[asdict(effect) for effect in effects])

    def refuse(self) -> None:
        self._write(status=Status.REFUSED)

    def _write(self, **changes: object) -> None:
        self._state |= changes
        self._revision += 1
        self._append(ENTITY, self._revision, self._state)

    def _append(self, entity_type: str, revision: int, payload: Mapping[str, Any]) -> None:
        now = datetime.now(UTC)
        event = events.Event(entity_type=entity_type, entity_id=self.id, revision=revision, time=now, payload=payload)
        events.append(self._store, event)
