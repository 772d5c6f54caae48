"""An entry of Novaberg's `pipeline_log`: its columns, and the key that is the same however it reaches us."""

import json
import re
from collections.abc import Iterable
from hashlib import blake2b

import msgspec

COLUMNS = ("id", "erstellt_am", "turn_id", "span_id", "quelle", "node", "art", "inhalt", "user_id", "character_id")
REQUIRED_COLUMNS = ("erstellt_am", "turn_id", "node", "art", "inhalt")

_encode_sorted = msgspec.json.Encoder(order="sorted").encode
# jsonb keeps 1.0 apart from 1, but a tool that rewrites JSON may not.
_POINT_ZERO = re.compile(rb"\.0(?=[,}\]])")

# Stored keys must match those of later releases, so nothing below may change what it returns.


def entry_key(kind: Iterable[object], owner: Iterable[object], span_id: object, inhalt: object) -> str:
    """Hash all but an entry's id and time. *kind* is (art, node, quelle), *owner* (turn_id, user_id, character_id)."""
    as_exported = json.loads(json.dumps(inhalt, default=str), parse_float=_as_in_jsonb)
    return hashed_key(key_prefix(kind), key_prefix(owner), span_digits(span_id), sorted_json(as_exported))


def key_prefix(cells: Iterable[object]) -> bytes:
    text = "".join([f"{'' if cell is None else str(cell).strip()}\x1f" for cell in cells])
    return text.encode(errors="backslashreplace")


def hashed_key(kind: bytes, owner: bytes, span_id: bytes, content: bytes) -> str:
    """Return the key from parts that an import prepares once for many rows. *content* comes from `sorted_json`."""
    return blake2b(b"".join((kind, owner, span_id, b"\x1f", _POINT_ZERO.sub(b"", content))), digest_size=8).hexdigest()


def sorted_json(parsed: object) -> bytes:
    """Spell parsed JSON with its keys in order, as jsonb does not keep theirs."""
    try:
        return _encode_sorted(parsed)
    except UnicodeEncodeError:  # a lone surrogate
        return json.dumps(parsed, sort_keys=True, separators=(",", ":")).encode()


def span_digits(span_id: object) -> bytes:
    return str(span_id or "").replace("-", "").lower().encode(errors="backslashreplace")


def _as_in_jsonb(spelled: str) -> float | int:
    """Read a number as jsonb stores it: with its exponent expanded, and without a negative zero."""
    digits, _, exponent = spelled.partition("e+")
    if not exponent:
        return float(spelled) or 0.0
    whole, _, fraction = digits.partition(".")
    return int(whole + fraction.ljust(int(exponent), "0"))
