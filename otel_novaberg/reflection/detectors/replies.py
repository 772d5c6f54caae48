"""Detects replies that keep the same opening or length, from their fingerprints."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import median_low

from otel_novaberg.model.fingerprint import LENGTH, OPENING
from otel_novaberg.model.profile import Profile
from otel_novaberg.reflection import wording
from otel_novaberg.reflection.detectors.findings import Finding, Note
from otel_novaberg.reflection.rules.intention import REPLY, Intention
from otel_novaberg.reflection.window import TurnFacts

CATEGORY = REPLY


def detect(turns: Sequence[TurnFacts], profile: Profile, known: Mapping[str, Intention]) -> Iterator[Finding | Note]:
    """Yield one finding for openings and lengths together, as equal replies would otherwise give two rules."""
    settings = profile.reflection
    turns = turns[-settings.window :]
    openings, lengths = _last(turns, OPENING), _lengths(turns)
    if (recorded := max(len(openings), len(lengths))) < settings.enough_turns:
        if settings.replies:
            text = f"{recorded} of {len(turns)} replies have a fingerprint; {settings.enough_turns} are needed."
            yield Note(kind="not_enough_data", about=CATEGORY, text=text)
        return
    kinds, reasons, evidence = [], [], {}
    for kind, alike, of, share in (
        ("opening", _same_opening(openings), len(openings), settings.opening_share),
        ("length", _same_length(lengths, profile), len(lengths), settings.length_share),
    ):
        if of >= settings.enough_turns and len(alike) / of > share:
            chars = median_low(lengths.values()) if lengths else None
            kinds.append(kind)
            reasons.append(wording.sentence(profile, f"same_{kind}", hits=len(alike), turns=of, chars=chars))
            evidence.update(alike)
    if kinds:
        yield Finding(
            pattern=CATEGORY,
            category=CATEGORY,
            text=" ".join(wording.sentence(profile, kind) for kind in kinds),
            reason=" ".join(reasons),
            evidence=evidence,
            terms=kinds,
            turns_analysed=len(turns),
        )


def followed(rule: Intention, turn: TurnFacts, earlier: Sequence[TurnFacts], profile: Profile) -> bool | None:
    """Whether the reply of *turn* differs from the usual one of the *earlier* turns. None if it has no fingerprint."""
    if "opening" in rule.progress.terms:
        usual = dict(Counter(_last(earlier, OPENING).values()).most_common(1))
        return next((opening not in usual for opening in _last([turn], OPENING).values()), None)
    chars = median_low(_lengths(earlier).values() or [0])
    return next(
        (abs(own - chars) > chars * profile.reflection.length_tolerance for own in _lengths([turn]).values()), None
    )


def _same_opening(openings: Mapping[str, str]) -> dict[str, str]:
    usual = dict(Counter(openings.values()).most_common(1))
    return {turn_id: f"opening {opening}" for turn_id, opening in openings.items() if opening in usual}


def _same_length(lengths: Mapping[str, int], profile: Profile) -> dict[str, str]:
    usual = median_low(lengths.values()) if lengths else 0
    margin = usual * profile.reflection.length_tolerance
    return {turn_id: f"{chars} characters" for turn_id, chars in lengths.items() if abs(chars - usual) <= margin}


def _lengths(turns: Sequence[TurnFacts]) -> dict[str, int]:
    return {turn_id: int(chars) for turn_id, chars in _last(turns, LENGTH).items() if chars.isdecimal()}


def _last(turns: Sequence[TurnFacts], key: str) -> dict[str, str]:
    """Return each turn's last value of *key*. Where a reply was corrected, that is the one which the user got."""
    return {turn.turn_id: turn.choices[key][-1] for turn in turns if turn.choices.get(key)}
