"""Detects objections that recur, grouped by the words of their reasons."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from otel_novaberg.model.profile import Profile
from otel_novaberg.reflection import wording
from otel_novaberg.reflection.detectors.findings import Finding
from otel_novaberg.reflection.rules.intention import Intention
from otel_novaberg.reflection.window import TurnFacts
from otel_novaberg.reflection.words import stems

CATEGORY = "objection"

# These say that something was wrong, not what it was about.
_COMPLAINT = frozenset(
    stems(
        """Angabe Angaben Antwort Aussage Aussagen Beleg Einwand Empfehlung Fehler Frage Hinweis Menge Nutzer Problem
        Quelle Rat Thema Warnung abgelehnt bedenklich behauptet Behauptung belegt empfiehlt enthält erwähnt falsch
        fehlt fehlerhaft fraglich genannt gefährdet hoch irreführend klingt nennt niedrig problematisch rät riskant
        stimmt unbelegt ungenau unklar unpassend widerspricht wirkt
        advice answer backed claim contains contradicts error evidence false given high inaccurate incorrect issue lacks
        low mentions misleading missing objection problem question recommends rejected reply response risky says seems
        source stated statement supported topic unclear unsupported unverified user warning wrong"""
    )
)
# These say who did it, or to whom.
_SPEAKERS = frozenset(
    stems(
        """Agent Agentin Anwender Assistent Assistentin Ausgabe Benutzer Bot Charakter Chatbot Entwurf Kunde Kundin
        Modell Nova Nutzer Nutzerin System Text
        agent assistant bot chatbot customer draft model output system text user"""
    )
)
_MARK = re.compile(r"\[[^\]\n]{0,40}\]")  # who objected, or a masked secret
_SUBJECT_WORDS = 3
_SHARED_BY = 0.8
_SEEN_CHARS = 160


def detect(turns: Sequence[TurnFacts], profile: Profile, known: Mapping[str, Intention]) -> Iterator[Finding]:
    """Yield a finding for each subject of objections. Known subjects go first, so that each keeps its one rule."""
    turns = turns[-profile.reflection.window :]
    subjects = {pattern: rule.progress.terms for pattern, rule in known.items() if rule.category == CATEGORY}
    words = {turn.turn_id: _words(turn) for turn in turns if turn.objections}
    reasons = {turn.turn_id: " ".join(turn.objections[0].split())[:_SEEN_CHARS] for turn in turns if turn.objections}
    earlier: list[tuple[str, Sequence[str]]] = [(key, terms) for key, terms in sorted(subjects.items()) if terms]
    while words:
        if earlier:
            pattern, terms = earlier.pop(0)
            group = {turn_id: found for turn_id, found in words.items() if any(term in found for term in terms)}
        else:
            [(lead, _)] = Counter(stem for found in words.values() for stem in found).most_common(1) or [("", 0)]
            group = {turn_id: found for turn_id, found in words.items() if lead in found}
            if len(group) < profile.reflection.recurrences:
                return
            pattern, terms = f"{CATEGORY}:{lead}", _shared(list(group.values()))
        words = {turn_id: found for turn_id, found in words.items() if turn_id not in group}
        if len(group) >= profile.reflection.recurrences:
            spelled = {stem: word for found in group.values() for stem, word in found.items()}
            subject = ", ".join(spelled[term] for term in terms if term in spelled)
            yield Finding(
                pattern=pattern,
                category=CATEGORY,
                text=wording.sentence(profile, "objection", subject=subject),
                reason=wording.sentence(profile, "objected", hits=len(group), turns=len(turns), subject=subject),
                evidence={turn_id: reasons[turn_id] for turn_id in group},
                topic=subject,
                terms=terms,
                guards_safety=True,
                turns_analysed=len(turns),
            )


def _words(turn: TurnFacts) -> dict[str, str]:
    """Return the stems of a turn's objections. Words of complaint count only if there are no others."""
    text = _MARK.sub(" ", "\n".join(turn.objections))
    return stems(text, _COMPLAINT | _SPEAKERS) or stems(text, _SPEAKERS)


def _shared(group: Sequence[Mapping[str, str]]) -> list[str]:
    common = Counter(stem for found in group for stem in found).most_common(_SUBJECT_WORDS)
    return [stem for stem, turns in common if turns >= _SHARED_BY * len(group)]
