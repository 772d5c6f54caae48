"""Reads cases, review queues and contract figures as plain values, for the API, the command line and the page."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from otel_novaberg.contracts.chain import action_digest
from otel_novaberg.contracts.gate import STOPPED
from otel_novaberg.contracts.judgement import Act, Judgement, State, judged_fields
from otel_novaberg.contracts.ledger import judgements_in
from otel_novaberg.contracts.safety import Checks, Safety
from otel_novaberg.contracts.values import Json
from otel_novaberg.model.record import NO_PAIR, Pair
from otel_novaberg.store.connection import Row
from otel_novaberg.store.store import Store

DEFAULT_LIMIT = 100

_EXPORTED_AT_ONCE = 500


def case_report(case: str, chain: Sequence[Judgement]) -> Json:
    return {"case": case, "steps": list(map(step_report, chain)), "compensations": compensation_reports(chain)}


def step_report(judgement: Judgement) -> Json:
    copied = ("id", "case", "step", "contract", "version", "fingerprint", "time", "confidence", "threshold")
    return {name: getattr(judgement, name) for name in copied} | {
        "state": judgement.state.value,
        **_owner(judgement),
        "reason": judgement.explanation,
        "gate": judgement.gate.value,
        "revision": judgement.revision,
        "awaits_run": judgement.awaits_run and judgement.passed,
        "unconfirmed": judgement.awaits_validators,
        "sampled": judgement.sampled,
        "queued": judgement.queued,
        "built_on": list(dict.fromkeys(path.partition(".")[0] for path, _ in judgement.basis)),
        "input": judgement.input,
        "input_cut": judgement.input_cut,
        "result": judgement.result,
        "proposed": judgement.proposed,
        "tools": list(judgement.tools),
        "acted": any(act.done for act in judgement.acts),
        "reviews": [{"verdict": review.verdict.value, **asdict(review.by)} for review in judgement.reviews],
    }


def compensation_reports(judgements: Sequence[Judgement]) -> list[Json]:
    return [
        {
            "id": act.key,
            "case": judgement.case,
            "step": judgement.step,
            "state": "done" if compensation.done else "open",
            "judgement": judgement.id,
            **_owner(judgement),
            # False where the process died in the action, so that nobody knows whether it happened.
            "action_finished": act.done,
            # What the action was given, so that a person can tell whom it reached and what it said.
            "input": judgement.input,
            "acted_on": _result_acted_on(judgement, act),
            **asdict(compensation),
        }
        for judgement in judgements
        for act in judgement.acts
        if (compensation := act.compensation)
    ]


def _result_acted_on(judgement: Judgement, act: Act) -> Json | None:
    results = [judgement.proposed, *(review.corrected for review in judgement.reviews if review.corrected)]
    return next(
        (result for result in results if action_digest(replace(judgement, result=result)) == act.result_digest), None
    )


def queue(store: Store, pair: Pair | None, contract: str | None, limit: int = DEFAULT_LIMIT) -> list[Judgement]:
    """Return up to *limit* judgements for each contract: first those that hold a case, oldest first."""
    return judgements_in(store.query("contracts/queue", **_filters(pair, contract), limit=limit))


def open_compensations(store: Store, pair: Pair | None, contract: str | None) -> list[Json]:
    owners = judgements_in(store.query("contracts/open_compensations", **_filters(pair, contract)))
    return [found for found in compensation_reports(owners) if found["state"] == "open"]


def queue_sizes(store: Store, pair: Pair | None) -> dict[str, int]:
    return {row["contract"]: row["queued"] for row in store.query("contracts/queue_sizes", **_filters(pair))}


def latest_cases(store: Store, pair: Pair | None, limit: int = DEFAULT_LIMIT) -> list[Row]:
    return store.query("contracts/cases", **_filters(pair), limit=limit)


def contract_names(store: Store) -> list[str]:
    return list(dict.fromkeys(version["contract"] for version in store.query("contracts/versions", fingerprint="")))


def contract_versions(store: Store, contract: str | None = None) -> list[Row]:
    """Return the figures of each contract version, over all pairs."""
    bands = store.query("contracts/confidence")
    versions = [row for row in store.query("contracts/versions", fingerprint="") if contract in (None, row["contract"])]
    for version in versions:
        version |= _safety(version) | {"bands": [one for one in bands if one["fingerprint"] == version["fingerprint"]]}
    return versions


def _safety(version: Row) -> Json:
    """Return the status of a version's threshold, with its interval. All are None where there is no threshold."""
    if version["threshold"] is None:
        return dict.fromkeys(("status", "status_reason", "error_interval"))
    checks = Checks.of(version)
    status = Safety.NOT_SAFE if version["stopped"] else checks.status()
    found = {"status": status.value, "status_reason": str(checks), "error_interval": list(checks.interval())}
    return found | {"rule": STOPPED} if status is Safety.NOT_SAFE else found


def eval_examples(store: Store, pair: Pair | None, contract: str) -> Iterator[Json]:
    """Yield each reviewed judgement as an eval example. Rejected ones stay in, so that their errors count."""
    after = ""
    while rows := store.query("contracts/reviewed", **_filters(pair, contract), after=after, limit=_EXPORTED_AT_ONCE):
        after = rows[-1]["entity_id"]
        for judgement in judgements_in(rows):
            yield {
                "id": judgement.id,
                "input": judgement.input,
                "expected": None if judgement.standing is State.REJECTED else judged_fields(judgement.result),
                "sampled": judgement.sampled and not judgement.input_cut,
            }


def _owner(judgement: Judgement) -> Json:
    return judgement.pair._asdict() if judgement.pair else dict.fromkeys(Pair._fields)


def _filters(pair: Pair | None, contract: str | None = None) -> Json:
    return {**(pair or NO_PAIR)._asdict(), "contract": contract or ""}
