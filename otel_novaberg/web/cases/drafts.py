"""Keeps the latest corrections that wait for their reviewer's confirmation, in this process's memory.

A preview that is reached by a redirect survives Back and a reload, which the answer to a POST would not.
"""

import secrets
import threading
from collections.abc import Mapping

_MOST_DRAFTS = 64


class Drafts:
    def __init__(self) -> None:
        self._forms: dict[str, Mapping[str, str]] = {}
        self._lock = threading.Lock()

    def keep(self, form: Mapping[str, str]) -> str:
        """Return the key under which *form* is found again."""
        with self._lock:
            self._forms[key := secrets.token_hex(8)] = form
            if len(self._forms) > _MOST_DRAFTS:
                del self._forms[next(iter(self._forms))]
        return key

    def get(self, key: str) -> Mapping[str, str]:
        return self._forms.get(key, {})
