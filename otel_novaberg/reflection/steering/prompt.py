"""The prompt block: the strongest intentions that fit a budget, one on each line."""

from collections.abc import Iterable

from otel_novaberg.model.profile import Profile
from otel_novaberg.reflection.rules.intention import Intention

_HEADINGS = {"de": "[VORSAETZE]", "en": "[INTENTIONS]"}
_STRENGTH = {"de": "Stärke", "en": "strength"}


def block_of(intentions: Iterable[Intention], profile: Profile, max_chars: int) -> tuple[str, list[Intention]]:
    """Return the block and the intentions in it. One that does not fit is left out whole, never cut."""
    lines = [profile.reflection.wording.heading or _HEADINGS[profile.language]]
    room = max_chars - len(lines[0])
    shown = []
    for intention in sorted(intentions, key=lambda intention: -intention.strength):
        # On one line, a habit that the user stated cannot open a section of its own.
        line = f"- {' '.join(intention.text.split())} ({_STRENGTH[profile.language]} {round(intention.strength, 2)})"
        if len(line) < room:
            room -= len(line) + 1
            lines.append(line)
            shown.append(intention)
    return "\n".join(lines) if shown else "", shown
