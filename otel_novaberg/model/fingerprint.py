"""What is recorded of a reply in place of its text."""

import re

from otel_novaberg.model.ids import digest

OPENING = "reply_opening"
LENGTH = "reply_chars"

_OPENING_WORDS = 3
# Enough to tell a window's openings apart, and too little to find the words by trying.
_OPENING_BYTES = 2


def fingerprint(reply: object) -> dict[str, str | int]:
    """Return the choices that stand for *reply*: a digest of its first words, and its length. No text gives none."""
    if not isinstance(reply, str) or not reply.strip():
        return {}
    words = re.findall(r"\w+", reply[:200].casefold())[:_OPENING_WORDS] or reply[:200].split()[:1]
    return {OPENING: digest(*words, size=_OPENING_BYTES), LENGTH: len(reply)}
