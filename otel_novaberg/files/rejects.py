"""Reports the rows that an import rejects."""

import itertools
import json
import os
from pathlib import Path
from typing import TextIO

from otel_novaberg.files.loader import ImportSummary
from otel_novaberg.support.masking import masked
from otel_novaberg.support.text import encodable

_REJECTS_NAMED = 20


class Rejects:
    """Counts rejected rows and writes them to a file, which is made at the first one and for its owner alone."""

    def __init__(self, summary: ImportSummary, path: Path | None) -> None:
        self._summary = summary
        self._path = path
        self._file: TextIO | None = None

    def add(self, source: str, line: int, cause: str, row: str) -> None:
        problem = {"file": encodable(source), "line": line, "cause": masked(encodable(cause))}
        self._summary.rejected += 1
        if len(self._summary.problems) < _REJECTS_NAMED:
            self._summary.problems.append(problem)
        self._file = self._file or self._open(source)
        self._file.write(json.dumps(problem | {"row": _without_secrets(row)}, ensure_ascii=False) + "\n")

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _open(self, source: str) -> TextIO:
        """Append to the file that was named. Else make a new one beside *source*, or failing that in this folder."""
        if self._path:
            return self._create(self._path, os.O_APPEND)
        beside = Path(source) if Path(source).is_file() else Path("import")
        try:
            return self._create(_unused_rejects_path(beside), os.O_EXCL)
        except OSError:
            return self._create(_unused_rejects_path(Path(beside.name)), os.O_EXCL)

    def _create(self, path: Path, flag: int) -> TextIO:
        self._summary.rejects_file = str(path)
        return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | flag, 0o600), "w", encoding="utf-8")


def _unused_rejects_path(source: Path) -> Path:
    names = (f"{source.name}.rejects{f'-{number}' if number > 1 else ''}.jsonl" for number in itertools.count(1))
    return next(path for path in map(source.with_name, names) if not path.exists())


def _without_secrets(row: str) -> str:
    row = encodable(row.rstrip("\n"))
    # The doubled quotes of CSV would hide a secret from the masking.
    undoubled = row.replace('""', '"')
    return hidden if (hidden := masked(undoubled)) != undoubled else masked(row)
