"""Removes chat text from a log entry, for use without `capture_content`. Numbers, flags and the host's terms stay."""

import dataclasses
import re
from collections.abc import Mapping
from collections.abc import Set as AbstractSet
from enum import Enum
from itertools import takewhile
from numbers import Number

from otel_novaberg.model.limits import Limits
from otel_novaberg.recording.cleaning import CUT

NOT_CAPTURED = "[not captured]"

# Under these keys the host logs a code, an id or a value from a list. A key that it adds later is not kept.
_CODE_KEYS = frozenset(
    """
    agent aktion aktionen antriebe art aufgaben_block aufrufer ausloeser bedingung bewertung character_id cluster
    dimension dynamik emotion emotions_vector emotions_vector_quelle fehlend fehler_typ felder gedaechtnistyp
    gewichtung_quelle gewinner graph_rolle grund herkunft initiative_fehlend initiator intent kalibriert_am kategorien
    key korrigiert kzg_key language_style mode modus modus_nachher modus_vorher nicht_angeschlossen operation paar
    perzeption phase quelle quelle_des_urteils rad_quelle regelbasiert relationship_dynamic richtung richtung_quelle
    rolle schritt status tabelle tiefe_label tone user_id valenz_quelle wirkung zweig
    """.split()  # noqa: SIM905
)
# Under these, a fixed phrase of its own.
_PHRASE_KEYS = frozenset({"eingabe_label", "sektor_name"})
# Some codes come unchecked from a model, and `grund` can be an error's message. So a code must also look like one.
_CODE = re.compile(r"[\w:.+-]{1,120}")
_ITEM_BYTES = 64


class ContentFilter:
    """Filters one entry, in bounded time. Afterwards, `is_complete` says whether it saw all of it."""

    def __init__(self, limits: Limits) -> None:
        self.is_complete = True
        self._left_bytes = limits.import_line_bytes
        self._ancestors: set[int] = set()
        # Deeper than the cleaner goes, so that the cleaner is the one to count the cut.
        self._nesting = 2 * limits.nesting

    def filtered(self, value: object, key: str = "") -> object:
        self._left_bytes -= len(value) if isinstance(value, str) else _ITEM_BYTES
        if isinstance(value, Enum):
            value = value.value
        if isinstance(value, str):
            is_term = key in _PHRASE_KEYS or (key in _CODE_KEYS and _CODE.fullmatch(value))
            return value if is_term or not value else NOT_CAPTURED
        if value is None or isinstance(value, Number):
            return value
        if id(value) in self._ancestors or len(self._ancestors) >= self._nesting:
            self.is_complete = False
            return CUT
        self._ancestors.add(id(value))
        try:
            return self._container(value, key)
        finally:
            self._ancestors.remove(id(value))

    def _container(self, value: object, key: str) -> object:
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if isinstance(value, Mapping):
            entries = {}
            for place, (name, item) in enumerate(takewhile(self._has_room, value.items())):
                shown = str(name) if _CODE.fullmatch(str(name)) else f"{NOT_CAPTURED} {place}"
                entries[shown] = self.filtered(item, shown)
            return entries
        if isinstance(value, list | tuple | AbstractSet):
            return [self.filtered(item, key) for item in takewhile(self._has_room, value)]
        return NOT_CAPTURED

    def _has_room(self, _item: object) -> bool:
        self._left_bytes -= _ITEM_BYTES
        self.is_complete = self.is_complete and self._left_bytes > 0
        return self._left_bytes > 0
