"""The file that keeps rejected rows. It is made at the first one, for its owner alone, and replaces no other."""

import json
import os
from itertools import count
from pathlib import Path
from typing import TextIO

from otel_novaberg.support.masking import masked
from otel_novaberg.support.text import encodable

STANDARD_INPUT = "-"


class Rejects:
    def __init__(self, path: Path | None) -> None:
        self.path: Path | None = None  # where they are, once there are any
        self._wanted = path
        self._file: TextIO | None = None

    def add(self, source: str, line: int, cause: str, text: str) -> None:
        file = self._file = self._file or self._open(source)
        row = {"file": encodable(source), "line": line, "cause": cause, "row": _without_secrets(text)}
        file.write(json.dumps(row, ensure_ascii=False) + "\n")

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _open(self, source: str) -> TextIO:
        if self._wanted:
            return self._create(self._wanted, "a")
        beside = Path(source) if source != STANDARD_INPUT and Path(source).is_file() else Path("import")
        try:
            return self._create_next_to(beside)
        except OSError:
            return self._create_next_to(Path(beside.name))

    def _create_next_to(self, source: Path) -> TextIO:
        names = (f"{source.name}.rejects{f'-{number}' if number > 1 else ''}.jsonl" for number in count(1))
        return self._create(next(path for name in names if not (path := source.with_name(name)).exists()), "x")

    def _create(self, path: Path, mode: str) -> TextIO:
        flags = os.O_WRONLY | os.O_CREAT | (os.O_APPEND if mode == "a" else os.O_EXCL)
        file = os.fdopen(os.open(path, flags, 0o600), "w", encoding="utf-8")
        self.path = path
        return file


def _without_secrets(row: str) -> str:
    row = encodable(row.rstrip("\n"))
    # The doubled quotes of CSV would hide a secret from the masking.
    undoubled = row.replace('""', '"')
    return hidden if (hidden := masked(undoubled)) != undoubled else masked(row)
