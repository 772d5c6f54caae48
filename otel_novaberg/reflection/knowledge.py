"""The built-in knowledge source, which says whether a folder of notes covers a topic."""

import os
from pathlib import Path

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.limits import MIB
from otel_novaberg.reflection.normalization import words_in
from otel_novaberg.reflection.topics import Topic
from otel_novaberg.support.faults import report
from otel_novaberg.support.text import read_text

_NOTE_SUFFIXES = (".md", ".markdown", ".txt", ".rst")
_NOTE_BYTES = 4 * MIB


class Notes:
    """A folder of notes, which are read anew for each topic.

    A topic is known if one note has all the words of its subject.
    """

    def __init__(self, folder: str | os.PathLike[str], encoding: str | None = None) -> None:
        self._encoding = encoding
        self.folder = Path(folder).expanduser().absolute()
        self._check_folder()

    def __call__(self, topic: Topic) -> str | None:
        self._check_folder()
        wanted = words_in(topic.subject)
        for path in sorted(self.folder.rglob("*")):
            name = path.relative_to(self.folder)
            hidden = any(part.startswith(".") for part in name.parts)
            if hidden or path.suffix.lower() not in _NOTE_SUFFIXES or not path.is_file():
                continue
            try:
                text = read_text(path, _NOTE_BYTES, truncate=True, encoding=self._encoding)
            except UsageError as error:
                report(f"The note {name} is passed over", error)
                continue
            # An empty note does not count, even if its name fits.
            if wanted and text.strip() and wanted <= words_in(f"{path.stem} {text}"):
                return name.as_posix()
        return None

    def _check_folder(self) -> None:
        if not self.folder.is_dir():
            raise UsageError(f"There is no folder of notes at {self.folder}.")
