"""Decides whether a checked result passes, waits for a person, or is refused."""

from dataclasses import dataclass

from otel_novaberg.contracts.checks import Checked
from otel_novaberg.contracts.contract import Contract
from otel_novaberg.contracts.judgement import Gate
from otel_novaberg.contracts.threshold import Calibration
from otel_novaberg.model.fingerprint import digest


@dataclass(frozen=True, kw_only=True)
class Terms:
    """What the store knows of a contract."""

    changed: tuple[str, ...] = ()  # the parts that differ from those first used under this version
    calibration: Calibration | None = None

    @property
    def threshold(self) -> float | None:
        return self.calibration.threshold if self.calibration and not self.changed else None


def standing_rule(contract: Contract, terms: Terms) -> tuple[Gate | None, str]:
    """Return what happens to every sound result, or None where its confidence decides, and why."""
    if terms.changed:
        return Gate.HELD, (
            f"A person sees every result: the contract changed without a new version ({', '.join(terms.changed)})."
        )
    if contract.approvals:
        return Gate.HELD, f"The contract demands {'a person' if contract.approvals == 1 else 'two different people'}."
    if contract.model is None:
        return Gate.AUTOMATIC, "A plain function needs no threshold."
    if terms.calibration is None:
        return Gate.HELD, "A person sees every result until the step's calibrate() has run on the eval set."
    return Gate.HELD if terms.threshold is None else None, str(terms.calibration)


def decide(contract: Contract, terms: Terms, checked: Checked) -> tuple[Gate, str]:
    if checked.problems:
        return Gate.REFUSED, " ".join(checked.problems)
    gate, reason = standing_rule(contract, terms)
    if gate:
        return gate, reason
    confidence = checked.result["confidence"]
    if confidence >= terms.threshold:
        return Gate.AUTOMATIC, f"Confidence {confidence:g} reaches the threshold of {terms.threshold:g}."
    return Gate.HELD, f"Confidence {confidence:g} is below the threshold of {terms.threshold:g}."


def drawn(contract: Contract, judgement_id: str) -> bool:
    """The draw ignores the result, so the sample is one of all inputs, held or not, and may set a threshold."""
    return int(digest(str(contract.seed), judgement_id, size=6), 16) < contract.sample_rate * 2**48
