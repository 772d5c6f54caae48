"""Runs the same written turns with and without an intention, one arm right after the other."""

import json
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any

from otel_novaberg.experiments.host import (
    Fingerprint,
    Host,
    Progress,
    ReferenceMoved,
    Reset,
    RunTurn,
    await_records,
    character_for,
)
from otel_novaberg.experiments.plan import Plan, arms_from, default_placebo, intention_from
from otel_novaberg.experiments.quantities import Measure, Measurement, quantity_from
from otel_novaberg.experiments.report import Report, report_on
from otel_novaberg.experiments.scripts import ScriptSource, scripts_from
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.experiment_arms import Arm, DataSet, arm_pair
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.record import member
from otel_novaberg.reflection.rules import repository
from otel_novaberg.reflection.rules.intention import Intention
from otel_novaberg.reflection.steering.cache import refresh_caches
from otel_novaberg.runtime import HasRuntime, Runtime
from otel_novaberg.store import events
from otel_novaberg.store.store import Store
from otel_novaberg.support.masking import masked

_ENTITY = "experiment"
_PERSONA_ENTITY = "experiment_persona"  # one revision for each persona that is done


class _Journal:
    """Stores an experiment's progress and result as events, without the text of a turn or a persona's name.

    It resumes the plan's unfinished run, or else begins a new one. Hold the plan's lock while it is used.
    """

    def __init__(self, store: Store, plan: Plan) -> None:
        self._store = store
        runs = store.query("experiments/runs", plan=plan.key)
        self.run = len(runs) + 1
        self.state: dict[str, Any] = plan.summary
        self.state.update(plan=plan.key, scripts=plan.script_digests, attempt=0, effects=[])
        self.id = digest(plan.key, str(self.run), size=4)
        self._revision = -1
        if broken := next((run for run in runs if run["status"] == "running"), None):
            self.id, self._revision, self.run = broken["entity_id"], broken["revision"], len(runs)
            self.state = json.loads(broken["payload"])
        done = [event.payload for event in events.history(store, _PERSONA_ENTITY, self.id)]
        self.reference: str | None = done[0]["reference"] if done else None
        self.readings = [{arm: Measurement(**found) for arm, found in persona["arms"].items()} for persona in done]

    def write(self, **changes: object) -> None:
        """Store the run's next revision. Its status is running, finished or refused."""
        self.state |= changes
        self._revision += 1
        self._append(_ENTITY, self._revision, self.state)

    def add_persona(self, readings: Mapping[str, Measurement], reference: str | None) -> None:
        payload = {"reference": reference, "arms": {arm: asdict(reading) for arm, reading in readings.items()}}
        self._append(_PERSONA_ENTITY, len(self.readings), payload)
        self.readings.append(dict(readings))

    def _append(self, entity_type: str, revision: int, payload: Mapping[str, Any]) -> None:
        events.append(self._store, events.Event(entity_type, self.id, revision, datetime.now(UTC), payload))


def experiment(
    log: HasRuntime,
    run_turn: RunTurn,
    turns: ScriptSource,
    intention: Intention | str,
    *,
    quantity: str | Measure | None = None,
    strength: float | None = None,
    margin: float = 0.02,
    arms: Iterable[str] = (Arm.INTENTION, Arm.PLACEBO),
    placebo: Intention | str | None = None,
    reset: Reset | None = None,
    fingerprint: Fingerprint | None = None,
    data_set: str = DataSet.CALIBRATION,
    character: str | None = None,
    name: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Play each persona's *turns* in a control and in each of *arms*, and report the effect on *quantity*.

    *run_turn* returns when its turn is recorded. *quantity* defaults to the share of the values that the intention
    promotes. The same call goes on after a break, with the first persona that was not done.
    """
    runtime = log.runtime
    with closing(Host(run_turn, reset, fingerprint)) as host:
        rule = intention_from(intention, strength, runtime)
        if quantity is None and not rule.promotes:
            raise UsageError("This intention promotes no value, so name the quantity that it should move.")
        measured = quantity_from(quantity or f"{rule.dimension}={','.join(rule.promotes)}", runtime.profile)
        plan = Plan(
            name=masked(name or measured.name),
            scripts=scripts_from(turns),
            intention=rule,
            placebo=intention_from(placebo or default_placebo(runtime.profile), rule.strength, runtime),
            quantity=measured,
            margin=margin,
            arms=arms_from(arms),
            data_set=member(DataSet, data_set),
            frozen=host.frozen,
            character_id=character_for(runtime, character),
            profile=runtime.profile.fingerprint,
        )
        used_before = plan.data_set is DataSet.VALIDATION and _calibrated_on(runtime, plan)
        if used_before:
            plan = replace(plan, data_set=DataSet.CALIBRATION)
        with events.lock(runtime.store, _ENTITY, plan.key):
            report = _run(runtime, host, plan, progress or (lambda _: None))
    if used_before:
        return replace(report, notes=("Some of these personas have served for calibration before.", *report.notes))
    return report


def _calibrated_on(runtime: Runtime, plan: Plan) -> bool:
    used = {row["script"] for row in runtime.store.query("experiments/calibration_scripts")}
    return not used.isdisjoint(plan.script_digests)


def _run(runtime: Runtime, host: Host, plan: Plan, progress: Progress) -> Report:
    journal = _Journal(runtime.store, plan)
    host.reference = journal.reference
    if journal.readings:
        progress(f"Resuming {journal.id}: {len(journal.readings)} of {len(plan.scripts)} personas are done.")
    attempt = journal.state["attempt"] + 1  # each attempt gets new pairs, as the host remembers earlier turns
    journal.write(status="running", attempt=attempt)

    def play(number: int, persona: str) -> dict[str, Measurement]:
        measured = {}
        for arm in (order := plan.order_for(number)):
            pair = arm_pair(journal.id, plan.data_set, attempt, arm, persona, plan.character_id)
            progress(f"Persona {number + 1} of {len(plan.scripts)} ({persona}): {arm}")
            host.restore(pair, f"before the arm {arm} of {persona!r}")
            if rule := plan.rule_of(arm):
                repository.put(runtime, pair, rule)
                refresh_caches(runtime, pair)
            values = [plan.quantity.of_result(host.run_turn(pair, text)) for text in plan.scripts[persona]]
            measured[pair] = [value for value in values if value is not None]
        host.restore(pair, f"after the arms of {persona!r}")
        await_records(runtime)
        found = dict(zip(order, plan.quantity.read(runtime.store, measured), strict=True))
        return {arm.value: found[arm] for arm in plan.arms}

    try:
        for number, persona in list(enumerate(plan.scripts))[len(journal.readings) :]:
            journal.add_persona(play(number, persona), host.reference)
    except ReferenceMoved:
        journal.write(status="refused")
        raise
    report = report_on(plan, journal.readings, experiment_id=journal.id, run=journal.run)
    journal.write(status="finished", effects=[asdict(effect) for effect in report.effects])
    return report
