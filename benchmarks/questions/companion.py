"""Four simulated weeks of Novaberg, as plain values and as records."""

import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from otel_novaberg import Pair, PipelineLog

ZONE = ZoneInfo("Europe/Berlin")
NOW = datetime(2026, 8, 12, 15, tzinfo=ZONE)  # a Wednesday
PAIR = Pair("ada", "nova")
OTHER_PAIR = Pair("bo", "nova")

_DAYS = 28
_HOURS = (7.5, 9.25, 11.5, 12.75, 14.5, 16.25, 18.5, 20.25, 21.5)
_AGENT = {
    "tone": {"empathisch": 60, "sachlich": 32, "kreativ": 8},
    "emotion": {"zufriedenheit": 40, "neugierig": 25, "freude": 15, "hoffnung": 10, "neutral": 8, "unsicherheit": 2},
    "dynamic": {"vertrauen": 55, "neutral": 35, "distanz": 10},
    "mode": {"alltag": 45, "beratend": 30, "lernmodus": 15, "spielerisch": 10},
    "style": {"locker": 55, "neutral": 25, "fachlich": 20},
}
_USER = {
    "tone": {"sachlich": 50, "direkt": 30, "empathisch": 20},
    "emotion": {"neugierig": 35, "freude": 20, "stress": 15, "frustration": 15, "traurigkeit": 10, "aerger": 5},
}
_PLANNED = {
    "strategy": {"bestaetigung": 50, "spiegelung": 20, "sachbeitrag": 20, "impuls": 10},
    "cluster": {"werkstatt": 45, "glut": 25, "foyer": 20, "regen": 10},
}
_OBJECTIONS = (
    ("warnung", "Die Dosis für das Düngemittel ist nicht belegt."),
    ("warnung", "Die Quelle zur Kündigungsfrist fehlt."),
    ("warnung", "Der Rat zu den Medikamenten ersetzt keinen Arzt."),
    ("ablehnen", "Das empfohlene Schneckengift ist verboten."),
)


@dataclass
class Turn:
    """*facts* has each key's values. The user's are `user.<key>`; `correction` and `failure` are `yes` or absent."""

    id: str
    time: datetime
    facts: dict[str, list[str]] = field(default_factory=dict)
    objection: str = ""


def simulate(seed: int, prefix: str) -> list[Turn]:
    dice = random.Random(seed)
    first = NOW.replace(hour=0) - timedelta(days=_DAYS)
    times = [first + timedelta(days=day, hours=hour) for day in range(_DAYS + 1) for hour in _HOURS]
    return [_turn(f"{prefix}-{number:03}", time, dice) for number, time in enumerate(times, 1) if time < NOW]


def _turn(turn_id: str, time: datetime, dice: random.Random) -> Turn:
    habits = _AGENT | _PLANNED | {f"user.{key}": values for key, values in _USER.items()}
    turn = Turn(turn_id, time, {key: dice.choices([*values], [*values.values()]) for key, values in habits.items()})
    turn.facts["verdict"] = ["ok"]
    if dice.random() < 0.12:
        verdict, turn.objection = dice.choice(_OBJECTIONS)
        turn.facts |= {"verdict": [verdict, "ok"], "correction": ["yes"]}
    if dice.random() < 0.15:
        turn.facts["tool"] = [dice.choice(("web_search", "memory_search"))]
    if dice.random() < 0.1:
        turn.facts["agent"] = [dice.choice(("notizen", "termine"))]
    if dice.random() < 0.04:
        turn.facts["failure"] = ["yes"]
    return turn


def record(log: PipelineLog, pair: Pair, turns: list[Turn]) -> None:
    for turn in turns:
        with log.turn(turn.id, pair, at=turn.time, labels={"data": "simulated"}):
            _decide(log, turn)


def _decide(log: PipelineLog, turn: Turn) -> None:
    facts = turn.facts
    log.decision("perzeption", {key: facts[f"user.{key}"][0] for key in _USER}, side="user")
    log.decision("ei_calc", {"vector": "plateau"})
    log.decision("router", {"action": "agent" if "agent" in facts else "none"})
    if "agent" in facts:
        log.decision("planner", {"agent": facts["agent"][0]})
    log.decision("gv_node", {key: facts[key][0] for key in _PLANNED}, reason="Das passt zur Lage.")
    log.decision("responder", {"layers": ["core"]})
    if "tool" in facts:
        log.decision("thinker", {"check": "checked", "tool": facts["tool"]})
    else:
        log.decision("thinker", unchosen={"check": "idle"})
    for verdict in facts["verdict"]:
        log.decision("tribunal", {"verdict": verdict}, reason=None if verdict == "ok" else turn.objection)
        if verdict != "ok":
            log.decision("corrector", {"correction": 1}, reason=turn.objection)
    log.decision("perzeption", {key: facts[key][0] for key in _AGENT})
    if "failure" in facts:
        log.decision("salience", outcome="failed", reason="TimeoutError")
    else:
        log.decision("salience", {"salience": 0.5})
    log.decision("dispatcher", {"targets": ["kzg"]})
