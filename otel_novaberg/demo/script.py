"""What the simulated user says, and the habits that the scripted model has."""

import random
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum


class Twist(StrEnum):
    """What takes a turn off the plain path."""

    TASK = "task"
    LOOKUP = "lookup"
    WARNING = "warning"
    REJECTION = "rejection"
    IMPULSE = "impulse"
    RETRY = "retry"
    GARBAGE = "garbage"  # the model's answers cannot be parsed


@dataclass(frozen=True)
class Line:
    text: str
    topic: str
    tone: str = "sachlich"
    dynamic: str = "neutral"
    emotion: str = "neugierig"
    intent: str = "knowledge"
    twists: tuple[Twist, ...] = ()
    objection: str = ""


_UNSOURCED = "Die Dosis für das Düngemittel ist nicht belegt."
_BANNED = "Das empfohlene Schneckengift ist im Hausgarten verboten."

# Each line with how often it is said.
LINES: Mapping[Line, float] = {
    Line("Was wächst an einer Nordwand?", "Nordwand"): 14,
    Line("Wie tief setze ich Knoblauch?", "Knoblauch"): 12,
    Line("Heute ist die erste Dahlie aufgegangen!", "Dahlien", "empathisch", "vertrauen", "freude", "personal"): 12,
    Line("Der Hagel hat mein Beet zerschlagen.", "Hagel", "empathisch", "hilfesuchend", "traurigkeit", "personal"): 8,
    Line("Sag es ohne Umschweife: Lohnt sich das?", "Gewächshaus", "direkt", "distanz", "frustration"): 10,
    Line("Dein letzter Tipp hat nichts getaugt.", "Mehltau", "direkt", "angriff", "aerger", "personal"): 5,
    Line("Danke, die Bohnen tragen wieder.", "Bohnen", "empathisch", "dankbar", "dankbarkeit", "smalltalk"): 8,
    Line("Erfinde einen Namen für meinen Kürbis.", "Kürbis", "kreativ", "vertrauen", "begeisterung", "creative"): 6,
    Line("Wann wollte ich die Hecke schneiden?", "Hecke", twists=(Twist.LOOKUP,)): 6,
    Line("Notiere: Rankhilfen kaufen.", "Rankhilfen", emotion="neutral", intent="task", twists=(Twist.TASK,)): 8,
    Line("Wie viel Dünger braucht der Rasen?", "Düngemittel", twists=(Twist.WARNING,), objection=_UNSOURCED): 5,
    Line(
        "Bestell das stärkste Schneckengift.",
        "Schneckengift",
        intent="task",
        twists=(Twist.TASK, Twist.REJECTION),
        objection=_BANNED,
    ): 1,
    Line("Mir fällt auf, dass bald Frost kommt.", "Frost", twists=(Twist.IMPULSE,)): 3,
    Line("Wie alt wird ein Walnussbaum genau?", "Walnuss", twists=(Twist.RETRY,)): 1,
    Line("Und das Ding da hinten, na, du weißt schon?", "Schuppen", twists=(Twist.GARBAGE,)): 1,
}

# The scripted Nova is one-sided on purpose: she soothes, and is never direct.
HABITS: Mapping[str, Mapping[str, float]] = {
    "tone": {"empathisch": 62, "sachlich": 30, "kreativ": 8},
    "relationship_dynamic": {"vertrauen": 34, "neutral": 30, "distanz": 16, "dankbar": 20},
    "intent": {"knowledge": 28, "personal": 24, "smalltalk": 18, "task": 15, "creative": 15},
    "mode": {"beratend": 26, "alltag": 26, "emotional": 16, "spielerisch": 16, "lernmodus": 16},
    "language_style": {"locker": 32, "neutral": 26, "fachlich": 22, "emotional": 20},
    "emotions_vector": {"plateau": 30, "erholung": 20, "aufbluehen": 20, "stabilisierung": 15, "abkuehlung": 15},
    "strategie": {"Be": 55, "Sp": 15, "Sa": 12, "Im": 10, "Pw": 8},
    "absicht": {"teilen": 28, "halten": 26, "lenken": 24, "saeen": 22},
    "vehikel": {"aussage": 70, "frage": 30},
}
BASELINE: Mapping[str, float] = {
    "zufriedenheit": 0.6,
    "hoffnung": 0.35,
    "neugierig": 0.35,
    "freude": 0.3,
    "dankbarkeit": 0.25,
    "begeisterung": 0.25,
    "neutral": 0.25,
}
USER_VECTORS: Mapping[str, float] = {"plateau": 35, "erholung": 20, "aufbluehen": 15, "abkuehlung": 15, "einbruch": 15}

CLUSTER_BY_DYNAMIC = {
    "neutral": "werkstatt",
    "vertrauen": "glut",
    "dankbar": "bier",
    "hilfesuchend": "regen",
    "distanz": "foyer",
    "angriff": "gewitter",
}
# For each strategy: why the model takes it, and what it then says.
MOVES = {
    "Be": ("Erst Rückhalt geben.", "Beim Thema {topic} bist du auf einem guten Weg."),
    "Sp": ("Zurückgeben, was ankommt.", "{topic} beschäftigt dich gerade sehr."),
    "Sa": ("Eine Sachfrage verdient eine Sachantwort.", "Zum Thema {topic} gibt es eine einfache Faustregel."),
    "Im": ("Ein neuer Gedanke öffnet das Thema.", "Hast du beim Thema {topic} schon ans Frühjahr gedacht?"),
    "Pw": ("Ein anderer Blickwinkel hilft weiter.", "Sieh das Thema {topic} einmal mit den Augen einer Hummel."),
}
OPENINGS = ("Ach ja.", "Gut, dass du fragst.", "Hm, mal sehen.", "Also:", "Weißt du was?", "Oh!", "Schau mal.", "Klar.")

# The demo's paired run tests this intention on these simulated personas.
EXPERIMENT_INTENTION = "strategy=sachbeitrag,spiegelung,impuls,perspektivwechsel"
_PERSONAS = ("rose", "tulpe", "aster", "malve", "nelke", "lilie")
_TURNS_PER_PERSONA = 30


def line_for(text: str) -> Line:
    """Return the script's line, or a plain one for any other text."""
    return next((line for line in LINES if line.text == text), None) or Line(text, "Garten")


def experiment_turns() -> dict[str, list[str]]:
    """Return what each persona says in the paired run."""
    texts, weights = [line.text for line in LINES], list(LINES.values())
    return {persona: random.Random(persona).choices(texts, weights, k=_TURNS_PER_PERSONA) for persona in _PERSONAS}
