"""Turns whatever a host hands over into values that can be stored, in bounded time and size."""

import dataclasses
import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from datetime import date, time
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from pathlib import PurePath
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from otel_novaberg.model.record import ChoiceValue, Scalar, as_text, compact_json
from otel_novaberg.support.masking import MASK, masked, names_a_secret
from otel_novaberg.support.text import encodable

CUT = "[cut]"
CYCLE = "[cycle]"
SHORT_BYTES = 256  # a key, a label, or one value of a choice

# Masking looks this far past a cut, so that it recognises a secret which the cut splits.
_MASK_LOOKAHEAD_CHARS = 1024
_SCALAR_BYTES = 8
_WORD_CHARS = 32
_INT64 = range(-(2**63), 2**63)
_SPELLED_TYPES = (BaseException, Decimal, PurePath, UUID, numbers.Number)


class Cleaner:
    """Cleans the values of one record. They share one budget, so clean the most important first."""

    def __init__(self, *, budget_bytes: int, nesting: int) -> None:
        self.cuts = 0
        self._left = budget_bytes
        self._nesting = nesting
        self._ancestors: set[int] = set()

    def text(self, value: object, max_bytes: int | None = None) -> str:
        """Return *value* as masked text, cut between characters where it is too long."""
        if not isinstance(value, str):
            value = self._plain(value)
            return self.text(value if isinstance(value, str) else compact_json(value), max_bytes)
        room = max(self._left if max_bytes is None else max_bytes, 0)
        if type(value) is str and len(value) <= min(room, _WORD_CHARS) and _is_harmless_word(value):
            self._left -= len(value) + 3
            return value
        head = value[: room + _MASK_LOOKAHEAD_CHARS]
        text = masked(encodable(head))
        data = text.encode()
        if len(data) > room or len(head) < len(value):
            self.cuts += 1
            data = data[:room]
            text = data.decode(errors="ignore") + CUT
        self._left -= len(data) + 3
        return text

    def content(self, value: object) -> str:
        """Return *value* as JSON text."""
        return compact_json(self._plain(value))

    def choices(self, choice: Mapping[Any, object]) -> dict[str, ChoiceValue]:
        """Return short scalars or lists of them. None and empty values are no choices and are left out."""
        cleaned: dict[str, ChoiceValue] = {}
        for key, value in self._affordable(choice.items()):
            chosen: ChoiceValue | None
            if not isinstance(value, str) and isinstance(value, (list, tuple, AbstractSet)):
                items = (self._scalar(item) for item in self._affordable(value))
                chosen = [item for item in items if item is not None] or None
            else:
                chosen = self._scalar(value)
            if chosen is not None and (name := self.text(key, SHORT_BYTES)):
                cleaned[name] = MASK if _is_secret(name, chosen) else chosen
        return cleaned

    def labels(self, labels: Mapping[Any, object]) -> dict[str, str]:
        return {key: as_text(value) for key, value in self.choices(labels).items()}

    def _scalar(self, value: object) -> Scalar | None:
        if not isinstance(value, str):
            value = self._plain(value)
            if value is None or isinstance(value, int | float):
                return value
        return self.text(value, SHORT_BYTES) or None

    def _plain(self, value: object) -> object:
        if isinstance(value, Enum):
            value = value.value
        if isinstance(value, str):
            return self.text(value)
        self._left -= _SCALAR_BYTES
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, numbers.Integral):
            return self._integer(int(value))
        if isinstance(value, numbers.Real):
            return float(value) if math.isfinite(value) else str(float(value))
        if isinstance(value, date | time):
            return value.isoformat()
        if isinstance(value, _SPELLED_TYPES):
            return self.text(str(value))
        return self._container(value)

    def _integer(self, value: int) -> int | str:
        if value in _INT64:
            return value
        if value.bit_length() <= 1024:
            return self.text(str(value))
        self.cuts += 1
        return CUT

    def _container(self, value: object) -> object:
        if id(value) in self._ancestors or len(self._ancestors) >= self._nesting:
            self.cuts += 1
            return CYCLE if id(value) in self._ancestors else CUT
        self._ancestors.add(id(value))
        try:
            if (entries := _entries(value)) is not None:
                return dict(self._entry(key, item) for key, item in self._affordable(entries, (CUT, None)))
            if isinstance(value, Sequence | AbstractSet) and not isinstance(value, bytes | bytearray | memoryview):
                return [self._plain(item) for item in self._affordable(value, CUT)]
            # Only the type is named, since an unknown object's repr may be slow, or hold anything.
            return f"<{type(value).__name__}>"
        except Exception:  # a container of the host's that fails, or changes, while it is read
            self.cuts += 1
            return CUT
        finally:
            self._ancestors.discard(id(value))

    def _entry(self, key: object, value: object) -> tuple[str, object]:
        name = self.text(key, SHORT_BYTES)
        return name, MASK if _is_secret(name, value) else self._plain(value)

    def _affordable(self, items: Iterable[Any], *marker: object) -> Iterable[Any]:
        """Yield *items* while the budget lasts, then the *marker*, if there is one."""
        for item in items:
            if self._left <= 0:
                self.cuts += 1
                self._left = len(CUT) if marker else 0
                yield from marker
                return
            yield item


@lru_cache(maxsize=1024)
def _is_harmless_word(text: str) -> bool:
    """Whether *text* needs no masking. It is cached, as keys and chosen values come again in every turn."""
    return text.isascii() and masked(text) == text


def _is_secret(key: str, value: object) -> bool:
    # `token: 57` is a count, `password: 1234` is not.
    if isinstance(value, int | float) and (isinstance(value, bool) or key.lower().endswith("token")):
        return False
    return value is not None and names_a_secret(key)


def _entries(value: object) -> Iterable[tuple[object, object]] | None:
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, BaseModel):
        return iter(value)
    if dataclasses.is_dataclass(value):
        return ((field.name, getattr(value, field.name)) for field in dataclasses.fields(value))
    return None
