"""An entry of Novaberg's `pipeline_log`: its columns, and the key that is the same however it reaches us."""

import json
from collections.abc import Iterable
from hashlib import blake2b

COLUMNS = ("id", "erstellt_am", "turn_id", "span_id", "quelle", "node", "art", "inhalt", "user_id", "character_id")
REQUIRED_COLUMNS = ("erstellt_am", "turn_id", "node", "art", "inhalt")

# Stored keys must match those of later releases, so nothing below may change what it returns.


def entry_key(kind: Iterable[object], owner: Iterable[object], span_id: object, inhalt: object) -> str:
    """Hash all but an entry's id and time. *kind* is (art, node, quelle), *owner* (turn_id, user_id, character_id)."""
    return hashed_key(key_prefix(kind), key_prefix(owner), span_digits(span_id), sorted_json(inhalt))


def key_prefix(cells: Iterable[object]) -> bytes:
    return "".join(f"{'' if cell is None else str(cell).strip()}\x1f" for cell in cells).encode(
        errors="backslashreplace"
    )


def hashed_key(kind: bytes, owner: bytes, span_id: bytes, sorted_json: bytes) -> str:
    """Return the key from parts that an import prepares once for many rows."""
    # jsonb keeps 1.0 apart from 1, but a tool that rewrites JSON may not.
    content = sorted_json.replace(b".0,", b",").replace(b".0}", b"}").replace(b".0]", b"]")
    return blake2b(b"%b%b%b\x1f%b" % (kind, owner, span_id, content), digest_size=8).hexdigest()


def sorted_json(inhalt: object) -> bytes:
    """Spell *inhalt* the same before and after its way through jsonb, which reorders keys and expands exponents."""
    plain = json.loads(json.dumps(inhalt, default=str), parse_float=_number)
    return json.dumps(plain, ensure_ascii=False, sort_keys=True, separators=(",", ":")).encode(
        errors="backslashreplace"
    )


def span_digits(span_id: object) -> bytes:
    return str(span_id or "").replace("-", "").lower().encode(errors="backslashreplace")


def _number(spelled: str) -> float | int:
    digits, _, exponent = spelled.partition("e+")
    if not exponent:
        return float(spelled) or 0.0  # jsonb has no negative zero
    whole, _, fraction = digits.partition(".")
    return int(whole + fraction.ljust(int(exponent), "0"))
