"""The demo's paired run: its intention, and its simulated personas."""

import random

from otel_novaberg.demo.script import LINES

INTENTION = "strategy=sachbeitrag,spiegelung,impuls,perspektivwechsel"

_PERSONAS = ("rose", "tulpe", "aster", "malve", "nelke", "lilie")
_TURNS = 30


def turns() -> dict[str, list[str]]:
    texts, weights = [line.text for line in LINES], list(LINES.values())
    return {persona: random.Random(persona).choices(texts, weights, k=_TURNS) for persona in _PERSONAS}
