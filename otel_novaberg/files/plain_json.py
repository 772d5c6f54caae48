"""Tells, in about a microsecond, JSON in which the cleaner would change no value."""

import re

from otel_novaberg.model.limits import Limits
from otel_novaberg.recording.cleaning import SHORT_BYTES
from otel_novaberg.support.masking import masked

_MAX_REMEMBERED = 20_000
# The cleaner counts more for a value than its JSON has bytes: at most 9 for the 2 of `0,`.
_MAX_COST_PER_BYTE = 5
_BACKSLASH = ord("\\")
# Each digit becomes a 9, and each opening bracket a (.
_SHAPE = bytes.maketrans(b"012345678[{", b"999999999((")
_PAST_INT64 = b"9" * 19
_LONG_INTEGER = re.compile(rb"(?<![.9])9{19}")


class PlainJson:
    """Texts recur, above all keys, so each is shown to the masking once and then remembered."""

    def __init__(self, limits: Limits) -> None:
        self._max_bytes = (limits.record_bytes - 2 * SHORT_BYTES) // _MAX_COST_PER_BYTE
        self._nesting = limits.nesting
        self._harmless: set[bytes] = set()

    def is_plain(self, data: bytes) -> bool:
        """*data* is JSON without spaces. False means that only the cleaner can tell."""
        if len(data) > self._max_bytes or _BACKSLASH in data:
            return False
        shape = data.translate(_SHAPE)
        if shape.count(b"(") > self._nesting or (shape.count(_PAST_INT64) and _LONG_INTEGER.search(shape)):
            return False
        texts = data.split(b'"')[1::2]
        return self._harmless.issuperset(texts) or self._are_harmless(set(texts) - self._harmless)

    def _are_harmless(self, texts: set[bytes]) -> bool:
        for data in texts:
            # As the name in an assignment, a text also shows whether it is a secret's key.
            probe = f"{data.decode()}=x"
            if len(data) > SHORT_BYTES or masked(probe) != probe:
                return False
        if len(self._harmless) >= _MAX_REMEMBERED:
            self._harmless.clear()
        self._harmless |= texts
        return True
