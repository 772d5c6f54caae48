"""Tells, in a few microseconds, JSON that the cleaner would leave as it is."""

import msgspec

from otel_novaberg.model.cleaning import SHORT_BYTES
from otel_novaberg.model.limits import Limits
from otel_novaberg.model.text import masked, names_a_secret

_encode = msgspec.json.Encoder().encode
_MAX_REMEMBERED = 20_000
# The cleaner counts more for a value than its JSON has bytes: at most 9 for the 2 of `0,`.
_MAX_COST_PER_BYTE = 5
# What is left of JSON without its texts, with each digit as 9 except 0, and each place where a value starts as a comma.
_SHAPE = bytes.maketrans(b"12345678:[{", b"99999999,((")
_DIGITS = bytes.maketrans(b"0(-", b"9,,")
_LONG_INTEGER = b"," + b"9" * 16


class PlainJson:
    """Texts recur, above all keys, so each is shown to the masking once and then remembered."""

    def __init__(self, limits: Limits) -> None:
        self._max_bytes = (limits.record_bytes - 2 * SHORT_BYTES) // _MAX_COST_PER_BYTE
        self._nesting = limits.nesting
        self._harmless: set[bytes] = set()

    def spelled(self, value: object) -> bytes | None:
        """Return parsed JSON as the cleaner would spell it, or None if only the cleaner can tell."""
        try:
            data = _encode(value)
        except (ValueError, RecursionError):
            return None
        if len(data) > self._max_bytes or b"\\" in data:
            return None
        parts = data.split(b'"')
        shape = b"".join(parts[::2]).translate(_SHAPE)
        digits = shape.translate(_DIGITS)
        # Libraries differ in how they spell very large and very small numbers.
        if b"9e" in digits or _LONG_INTEGER in digits or b"0.0000" in shape or b"-0.0" in shape:
            return None
        if shape.count(b"(") > self._nesting:
            return None
        texts = parts[1::2]
        return data if self._harmless.issuperset(texts) or all(map(self._is_harmless, texts)) else None

    def _is_harmless(self, data: bytes) -> bool:
        if data in self._harmless:
            return True
        text = data.decode()
        if len(data) > SHORT_BYTES or masked(text) != text or names_a_secret(text):
            return False
        if len(self._harmless) >= _MAX_REMEMBERED:
            self._harmless.clear()
        self._harmless.add(data)
        return True
