"""Decides whether a checked result passes, waits for a person, or is refused.

The decision depends on what the store knows of the contract: its earlier fingerprints, its calibration, and whether
reviews have shown its threshold to be unsafe.
"""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

from pydantic import TypeAdapter

from otel_novaberg.contracts.checks import ValidatedResult
from otel_novaberg.contracts.contract import Contract, random_sample
from otel_novaberg.contracts.judgement import Gate
from otel_novaberg.contracts.leases import leased
from otel_novaberg.contracts.safety import Checks, Safety
from otel_novaberg.contracts.threshold import ThresholdCalibration, calibrated
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.store import events
from otel_novaberg.store.store import Store
from otel_novaberg.support.faults import report

STOPPED = (
    "A person sees every result until the contract has a new version, as reviews showed its threshold to be unsafe."
)

_ENTITY_TYPE = "contract"


@dataclass(frozen=True, kw_only=True)
class Registration:
    """What the store knows of a contract."""

    changed: tuple[str, ...] = ()  # the parts that differ from those first used under this version
    calibration: ThresholdCalibration | None = None
    stopped: bool = False

    @property
    def threshold(self) -> float | None:
        return self.calibration.threshold if self.calibration and not self.changed else None


_REGISTRATION = TypeAdapter(Registration)


def _general_rule(contract: Contract, stored: Registration) -> tuple[Gate | None, str]:
    """Return the gate for every valid result of *contract*, and the reason. None means that confidence decides."""
    if stored.changed:
        parts = ", ".join(stored.changed)
        return Gate.HELD, f"A person sees every result: the contract changed without a new version ({parts})."
    if stored.stopped:
        return Gate.HELD, STOPPED
    if contract.approvals:
        return Gate.HELD, f"The contract demands {'a person' if contract.approvals == 1 else 'two different people'}."
    if contract.model is None:
        return Gate.AUTOMATIC, "A plain function needs no threshold."
    if stored.calibration is None:
        return Gate.HELD, "A person sees every result until the step's calibrate() has run on the eval set."
    return Gate.HELD if stored.threshold is None else None, str(stored.calibration)


def decide(contract: Contract, stored: Registration, checked: ValidatedResult) -> tuple[Gate, str]:
    if checked.problems:
        return Gate.REFUSED, " ".join(checked.problems)
    gate, reason = _general_rule(contract, stored)
    if gate:
        return gate, reason
    confidence = checked.result["confidence"]
    if confidence >= stored.threshold:
        return Gate.AUTOMATIC, f"Confidence {confidence:g} reaches the threshold of {stored.threshold:g}."
    return Gate.HELD, f"Confidence {confidence:g} is below the threshold of {stored.threshold:g}."


def is_sampled(contract: Contract, judgement_id: str) -> bool:
    """Whether a judgement falls into the random sample for review.

    The draw ignores the result, so the sample represents all inputs and may be used to set a threshold.
    """
    return int(digest(str(contract.seed), judgement_id, size=6), 16) < contract.sample_rate * 2**48


def register(store: Store, contract: Contract, measured: ThresholdCalibration | None = None) -> Registration:
    """Return what the store knows of *contract*. Store it if it is new, and *measured* if it has no calibration."""
    stored, own = _read(store, contract)
    if measured or not own:
        with leased(store, _ENTITY_TYPE, _prefix(contract.name, contract.version)) as lease:
            stored, own = _read(store, contract)
            if not stored.calibration and (measured or not own):
                # Without examples there is nothing to run, and the report can say at once how many it takes.
                if not (measured or contract.model is None or random_sample(contract.eval_set)):
                    measured = calibrated((), contract.target_error)
                stored = replace(stored, calibration=measured)
                lease.end(_event(contract, stored, own))
    if stored.changed:
        report(f"The contract {contract} changed without a new version ({', '.join(stored.changed)}); results wait")
    return stored


def stop_if_unsafe(store: Store, fingerprint: str) -> None:
    """Stop a threshold that reviews show to be unsafe. This is stored, so that no later review or erasure lifts it."""
    for version in store.query("contracts/versions", fingerprint=fingerprint):
        if version["threshold"] is None or version["stopped"] or Checks.of(version).status() is not Safety.NOT_SAFE:
            continue
        # This needs no lease, as a stop is the only change that a calibrated contract can still get.
        if last := events.latest(store, _ENTITY_TYPE, _prefix(version["contract"], version["version"]) + fingerprint):
            payload = {**last.payload, "stopped": True}
            events.append(store, replace(last, revision=last.revision + 1, time=datetime.now(UTC), payload=payload))


def _read(store: Store, contract: Contract) -> tuple[Registration, events.Event | None]:
    """Return what the store knows of *contract*, and the event of this very fingerprint."""
    known = events.query(store, "contracts/fingerprints", prefix=_prefix(contract.name, contract.version))
    own = next((event for event in known if event.payload["fingerprint"] == contract.fingerprint), None)
    first = known[0].payload["parts"] if known else contract.parts
    changed = [name for name, part in contract.parts.items() if first.get(name, part) != part]
    return _REGISTRATION.validate_python({**(own.payload if own else {}), "changed": changed}), own


def _prefix(name: str, version: str | int) -> str:
    return f"{name}/{version}/"


def _event(contract: Contract, stored: Registration, earlier: events.Event | None) -> events.Event:
    now = datetime.now(UTC)
    payload = _REGISTRATION.dump_python(stored, mode="json") | {
        "contract": contract.name,
        "version": str(contract.version),
        "fingerprint": contract.fingerprint,
        "first_used": earlier.payload["first_used"] if earlier else f"{now:%F %T.%f}",
        "parts": contract.parts,
        "model": contract.model,
        "target_error": contract.target_error,
        "threshold": None if contract.approvals else stored.threshold,
        "rule": _general_rule(contract, stored)[1],
    }
    entity_id = _prefix(contract.name, contract.version) + contract.fingerprint
    return events.Event(_ENTITY_TYPE, entity_id, earlier.revision + 1 if earlier else 0, now, payload)
