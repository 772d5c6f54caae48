"""What a detector returns: findings, which become intentions, and notes, which do not."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from otel_novaberg.reflection.window import TurnFacts

DETECTOR = "detector"


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A recurring pattern and the text of its intention. *pattern* names it, and must stay the same in each cycle."""

    pattern: str
    text: str
    reason: str
    # The ids of the turns that show it. As a mapping, each with a few words on what was seen there.
    evidence: Sequence[str] | Mapping[str, str]
    strength: float | None = None  # left out, the profile's `start_strength`
    topic: str | None = None  # a subject to read up on
    category: str = DETECTOR
    dimension: str | None = None
    dominant: str | None = None
    promotes: Sequence[str] = ()
    turns_analysed: int | None = None  # left out, all that the detector was given
    guards_safety: bool = False  # its rule is never withheld for a trial
    terms: Sequence[str] = ()  # set by us: what replies share, or the detector's name


@dataclass(frozen=True, kw_only=True)
class Note:
    """Something that a cycle saw or could not do, for which it formed no intention."""

    kind: str  # not_enough_data, not_corrected, no_core, detector_failed, grouping_failed or gate_failed
    about: str
    text: str


# A host's detector. It is given the window, oldest turn first.
Detector = Callable[[Sequence[TurnFacts]], Iterable[Finding]]
