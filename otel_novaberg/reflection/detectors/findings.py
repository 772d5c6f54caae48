"""A finding: a pattern that recurs, and the intention that would answer it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from otel_novaberg.reflection.window import TurnFacts

DETECTOR = "detector"


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One *pattern* gives one intention, so its name must stay the same from cycle to cycle."""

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
    terms: Sequence[str] = ()  # set by us: an objection's stems, what replies share, or the detector's name


@dataclass(frozen=True, kw_only=True)
class Note:
    """What a cycle saw or could not do, and formed no intention for."""

    kind: str  # not_enough_data, not_corrected, no_core, detector_failed or gate_failed
    about: str
    text: str


# Is given the window, oldest turn first.
Detector = Callable[[Sequence[TurnFacts]], Iterable[Finding]]
