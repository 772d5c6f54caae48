"""Stable digests, and the fingerprint that is recorded of a reply in place of its text."""

import re
from hashlib import blake2b

OPENING = "reply_opening"
LENGTH = "reply_chars"

_OPENING_WORDS = 3
# Enough to tell a window's openings apart, and too little to find the words by trying.
_OPENING_BYTES = 2


def digest(*parts: str, size: int = 8) -> str:
    """Return a stable hex digest of *parts*, *size* bytes long."""
    return blake2b("\x1f".join(parts).encode(errors="surrogatepass"), digest_size=size).hexdigest()


def fingerprint(reply: object) -> dict[str, str | int]:
    """Return the choices that stand for *reply*: a digest of its first words, and its length, if it has text."""
    if not isinstance(reply, str) or not reply.strip():
        return {}
    words = re.findall(r"\w+", reply[:200].casefold())[:_OPENING_WORDS] or reply[:200].split()[:1]
    return {OPENING: digest(*words, size=_OPENING_BYTES), LENGTH: len(reply)}
