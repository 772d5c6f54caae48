"""The built-in knowledge source: a folder of notes, searched by their words."""

import os
from pathlib import Path

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.limits import MIB
from otel_novaberg.reflection.topics import Topic
from otel_novaberg.reflection.words import stems
from otel_novaberg.support.faults import report
from otel_novaberg.support.text import read_text

SUFFIXES = (".md", ".markdown", ".txt", ".rst")
READ_BYTES = 4 * MIB


class Notes:
    """A topic is known if one note has more than half of its words. The notes are read anew for each topic."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self._check_folder()

    def __call__(self, topic: Topic) -> str | None:
        self._check_folder()
        wanted = stems(topic.subject).keys()
        best, most = None, 0
        for path in sorted(self.folder.rglob("*")):
            name = path.relative_to(self.folder)
            hidden = any(part.startswith(".") for part in name.parts)
            if hidden or path.suffix.lower() not in SUFFIXES or not path.is_file():
                continue
            try:
                text = read_text(path, READ_BYTES, truncate=True)
            except UsageError as error:
                report(f"The note {name} is passed over", error)
                continue
            # The name of an empty note is a plan, not knowledge.
            if text.strip() and (found := len(wanted & stems(f"{path.stem} {text}").keys())) > most:
                best, most = name.as_posix(), found
        return best if 2 * most > len(wanted) else None

    def _check_folder(self) -> None:
        if not self.folder.is_dir():
            raise UsageError(f"There is no folder of notes at {self.folder}.")
