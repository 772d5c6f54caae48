"""Checks the ids of turns, users, characters and nodes. They are never masked, and different ones stay different."""

import re
from collections.abc import Collection
from enum import Enum
from uuid import UUID

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.limits import Limits
from otel_novaberg.model.record import OperatorPair, Pair, ThreadPair, UserPair
from otel_novaberg.support.text import encodable

_ID_OF_AN_OBJECT = re.compile(r"[\w.:@+/-]+")


def checked_id(value: object, name: str, limits: Limits) -> str:
    """Return an id that a caller gave, or raise."""
    text = value if isinstance(value, str) and len(value) > limits.id_chars else _as_text(value)
    if not text:
        got = "an empty string" if value == "" else type(value).__name__
        raise UsageError(f"The {name} must be a non-empty string, an integer or a UUID, not {got}.")
    if len(text) > limits.id_chars:
        raise UsageError(f"The {name} has {len(text)} characters; the limit is {limits.id_chars}.")
    return text


def checked_pair(value: object, limits: Limits) -> Pair:
    """Return a pair that a caller gave, or raise. It is a user's unless its type says otherwise."""
    if not isinstance(value, tuple | list) or len(value) != 2 or any(part in (None, "") for part in value):
        raise UsageError("A pair is both ids or neither: pass pair=(user_id, character_id), or leave it out.")
    pair_type = type(value) if isinstance(value, ThreadPair | OperatorPair) else UserPair
    return pair_type(checked_id(value[0], "user_id", limits), checked_id(value[1], "character_id", limits))


def found_id(value: object, limits: Limits) -> str:
    """Return an id from the host's state, or "" if *value* cannot be one. A long id is cut and ends in its digest."""
    text = _as_text(value)
    if len(text) <= limits.id_chars:
        return text
    suffix = "~" + digest(text)
    return text[: max(limits.id_chars - len(suffix), 0)] + suffix


def found_pair(user_id: object, character_id: object, limits: Limits, pair_type: type = UserPair) -> Pair | None:
    """Return a pair from the host's state, or None if one of its ids is missing. Any but a thread's is a user's."""
    ids = found_id(user_id, limits), found_id(character_id, limits)
    return (ThreadPair if pair_type is ThreadPair else UserPair)(*ids) if all(ids) else None


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return encodable(value)
    if isinstance(value, UUID) or (type(value) is int and value.bit_length() <= 512):
        return str(value)
    if isinstance(value, Enum):
        return _as_text(value.value)
    if value is None or isinstance(value, int | float | bytes | Collection):
        return ""
    # Such as a database driver's own UUID or ObjectId. Other objects print their address, or their fields.
    return text if _ID_OF_AN_OBJECT.fullmatch(text := str(value)) else ""
