"""Runs the same written turns with and without an intention, one arm right after the other."""

from collections.abc import Iterable
from dataclasses import replace

from otel_novaberg.experiments import plan as plans
from otel_novaberg.experiments.effects import Reading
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
from otel_novaberg.experiments.journal import ENTITY, Journal
from otel_novaberg.experiments.plan import Plan
from otel_novaberg.experiments.quantities import Measure, quantity_from
from otel_novaberg.experiments.report import Report, report_on
from otel_novaberg.experiments.scripts import ScriptSource, scripts_from
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.experiment_arms import DataSet, arm_pair
from otel_novaberg.model.record import member
from otel_novaberg.reflection.rules import repository
from otel_novaberg.reflection.rules.intention import Intention
from otel_novaberg.runtime import HasRuntime, Runtime
from otel_novaberg.store import events
from otel_novaberg.support.masking import masked


def experiment(
    log: HasRuntime,
    run_turn: RunTurn,
    turns: ScriptSource,
    intention: Intention | str,
    *,
    quantity: str | Measure | None = None,
    strength: float | None = None,
    margin: float = plans.DEFAULT_MARGIN,
    arms: Iterable[str] = plans.DEFAULT_ARMS,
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
    with Host(run_turn, reset, fingerprint) as host:
        rule = plans.intention_from(intention, strength, runtime)
        if quantity is None and not rule.promotes:
            raise UsageError("This intention promotes no value, so name the quantity that it should move.")
        measured = quantity_from(quantity or f"{rule.dimension}={','.join(rule.promotes)}", runtime.profile)
        plan = Plan(
            name=masked(name or measured.name),
            scripts=scripts_from(turns),
            intention=rule,
            placebo=plans.intention_from(placebo or plans.placebo_for(rule, runtime.profile), rule.strength, runtime),
            quantity=measured,
            margin=margin,
            arms=plans.arms_from(arms),
            data_set=member(DataSet, data_set),
            frozen=host.frozen,
            character_id=character_for(runtime, character),
            profile=runtime.profile.fingerprint,
        )
        spent = plan.data_set is DataSet.VALIDATION and _calibrated_on(runtime, plan)
        if spent:
            plan = replace(plan, data_set=DataSet.CALIBRATION)
        with events.holding(runtime.store, ENTITY, plan.key):
            report = _run(runtime, host, plan, progress or (lambda _: None))
    if spent:
        return replace(report, notes=("Some of these personas have served for calibration before.", *report.notes))
    return report


def _calibrated_on(runtime: Runtime, plan: Plan) -> bool:
    return not {row["script"] for row in runtime.store.query("experiment_calibration_scripts")}.isdisjoint(
        plans.script_digests(plan.scripts)
    )


def _run(runtime: Runtime, host: Host, plan: Plan, progress: Progress) -> Report:
    journal = Journal(runtime.store, plan)
    host.reference = journal.reference
    if journal.readings:
        progress(f"Resuming {journal.id}: {len(journal.readings)} of {len(plan.scripts)} personas are done.")
    attempt = journal.begin_attempt()
    try:
        for number, persona in list(enumerate(plan.scripts))[len(journal.readings) :]:
            readings = _run_persona(runtime, host, plan, (journal.id, attempt), number, persona, progress)
            journal.add_persona(readings, host.reference)
    except ReferenceMoved:
        journal.refuse()
        raise
    report = report_on(plan, journal.readings, experiment_id=journal.id, run=journal.run)
    journal.finish(report.effects)
    return report


def _run_persona(
    runtime: Runtime, host: Host, plan: Plan, attempt: tuple[str, int], number: int, persona: str, progress: Progress
) -> dict[str, Reading]:
    pairs = {
        arm: arm_pair(attempt[0], plan.data_set, attempt[1], arm, persona, plan.character_id)
        for arm in plan.order_for(number)
    }
    measured = {}
    for arm, pair in pairs.items():
        progress(f"Persona {number + 1} of {len(plan.scripts)} ({persona}): {arm}")
        host.restore(pair, f"before the arm {arm} of {persona!r}")
        if rule := plan.rule_of(arm):
            repository.put(runtime, pair, rule)
        values = [plan.quantity.of_result(host.run_turn(pair, text)) for text in plan.scripts[persona]]
        measured[arm] = [value for value in values if value is not None]
    host.restore(pair, f"after the arms of {persona!r}")
    await_records(runtime)
    return {arm.value: plan.quantity.read(runtime.store, pairs[arm], measured[arm]) for arm in plan.arms}
