"""The arms of an experiment: the conditions, such as control or placebo, under which it runs the same turns.

Each arm runs as a pair of its own. The labels are spelled in its user id, so they survive any queue of the host's.
"""

import re
from enum import StrEnum

from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.record import Pair

_ARM_ID = re.compile(r"exp\.([0-9a-f]{8})\.([cv])[0-9]+\.([a-z]+)\.([A-Za-z0-9_-]+)")
# With these bounds, an id fits a host's column of 50 characters.
_PLAIN_PERSONA = re.compile(r"[A-Za-z0-9_-]{1,20}")
_KEPT_CHARS = 11


class Arm(StrEnum):
    CONTROL = "control"
    INTENTION = "intention"
    PLACEBO = "placebo"
    PROMPT = "prompt"  # the intention, by its prompt block alone
    WEIGHTS = "weights"  # the intention, by weights and shifts alone
    SEASON = "season"
    NULL = "null"  # reflects like a season's arm, but its intentions never act


class DataSet(StrEnum):
    CALIBRATION = "calibration"
    VALIDATION = "validation"


def arm_pair(experiment_id: str, data_set: DataSet, attempt: int, arm: Arm, persona: str, character_id: str) -> Pair:
    if not _PLAIN_PERSONA.fullmatch(persona):
        persona = f"{re.sub(r'[^A-Za-z0-9]', '_', persona[:_KEPT_CHARS])}-{digest(persona, size=4)}"
    return Pair(f"exp.{experiment_id}.{data_set[0]}{attempt}.{arm}.{persona}", character_id)


def arm_labels(pair: Pair | None) -> dict[str, str]:
    """Return `experiment`, `set`, `arm` and `persona` for an arm, and nothing for a live pair."""
    if not (found := pair and _ARM_ID.fullmatch(pair[0])):
        return {}
    experiment_id, letter, arm, persona = found.groups()
    data_set = DataSet.CALIBRATION if letter == "c" else DataSet.VALIDATION
    return {"experiment": experiment_id, "set": data_set.value, "arm": arm, "persona": persona}
