"""The contracts that a store has seen: each fingerprint of each version, and its calibration."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from pydantic import TypeAdapter

from otel_novaberg.contracts.contract import Contract
from otel_novaberg.contracts.eval_set import random_sample
from otel_novaberg.contracts.gate import Terms, standing_rule
from otel_novaberg.contracts.threshold import Calibration, Score, calibrated
from otel_novaberg.store import events
from otel_novaberg.store.store import Store
from otel_novaberg.support.faults import report

_ENTITY_TYPE = "contract"
_CALIBRATION = TypeAdapter(Calibration)


def terms_of(store: Store, contract: Contract) -> Terms:
    """Return what the store knows of *contract*, which it learns of here at the latest."""
    return _registered(store, contract, None)


def calibration_of(store: Store, contract: Contract, score: Callable[[], Sequence[Score]]) -> Calibration:
    """Return the stored calibration. *score* runs the eval set, once for each fingerprint."""
    if known := terms_of(store, contract).calibration:
        return known
    measured = calibrated(score(), contract.target_error)
    return _registered(store, contract, measured).calibration or measured


def _registered(store: Store, contract: Contract, measured: Calibration | None) -> Terms:
    prefix = f"{contract.name}/{contract.version}/"
    with events.holding(store, _ENTITY_TYPE, prefix):
        known = [events.from_row(row) for row in store.query("contract_fingerprints", prefix=prefix)]
        own = next((event for event in known if event.entity_id == prefix + contract.fingerprint), None)
        first = known[0].payload["parts"] if known else contract.parts
        terms = Terms(changed=tuple(name for name, part in contract.parts.items() if first.get(name, part) != part))
        if own and own.payload["calibration"]:
            terms = replace(terms, calibration=_CALIBRATION.validate_python(own.payload["calibration"]))
        elif measured or not own:
            # Without examples there is nothing to run, and the report can say at once how many it takes.
            if not (measured or contract.model is None or random_sample(contract.eval_set)):
                measured = calibrated((), contract.target_error)
            terms = replace(terms, calibration=measured)
            events.append(store, _event(prefix, contract, terms, own))
    if terms.changed:
        report(f"The contract {contract} changed without a new version ({', '.join(terms.changed)}); results wait")
    return terms


def _event(prefix: str, contract: Contract, terms: Terms, earlier: events.Event | None) -> events.Event:
    now = datetime.now(UTC)
    payload = {
        "contract": contract.name,
        "version": str(contract.version),
        "fingerprint": contract.fingerprint,
        "first_used": earlier.payload["first_used"] if earlier else f"{now:%F %T.%f}",
        "parts": contract.parts,
        "changed": terms.changed,
        "model": contract.model,
        "target_error": contract.target_error,
        "threshold": terms.threshold,
        "rule": standing_rule(contract, terms)[1],
        "calibration": terms.calibration and _CALIBRATION.dump_python(terms.calibration, mode="json"),
    }
    return events.Event(
        entity_type=_ENTITY_TYPE,
        entity_id=prefix + contract.fingerprint,
        revision=earlier.revision + 1 if earlier else 0,
        time=now,
        payload=payload,
    )
