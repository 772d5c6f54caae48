"""Keeps a file for each paused thread, so that a resume continues the same turn, even in another process."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.record import PAIR_TYPES, Pair, id_source
from otel_novaberg.store.location import PAUSES_FOLDER, remove_older_files, write_private

_KEEP_SECONDS = 365 * 86_400


class AskedCall(NamedTuple):
    """A tool call that a model has asked for, and that has not run yet."""

    id: str  # as the model gave it
    tool: str
    node: str
    agent: str
    watched: bool  # the integration would see the tool run
    about: Sequence[str] = ()  # its subjects, masked and cut


@dataclass(frozen=True, kw_only=True)
class Pause:
    turn_id: str
    pair: Pair | None
    trace_id: int
    span_id: int
    # For each interrupted step, the digests of the records that its own code made.
    recorded: Mapping[str, Sequence[str]]
    labels: Mapping[str, str] = field(default_factory=dict)
    calls: Sequence[AskedCall] = ()
    waits: bool = False  # for a person; otherwise the run failed or was cancelled


class Pauses:
    def __init__(self, home: Path) -> None:
        self._folder = home / PAUSES_FOLDER
        self._pruned = False

    def note(self, thread: str, pause: Pause) -> None:
        """Save *pause*. The first call also removes the pauses that are over a year old."""
        write_private(self._path(thread), json.dumps(asdict(pause) | {"id_source": id_source(pause.pair)}).encode())
        if not self._pruned:
            self._pruned = True
            remove_older_files(self._folder, _KEEP_SECONDS)

    def find(self, thread: str) -> Pause | None:
        return _read(self._path(thread))

    def forget(self, thread: str) -> None:
        with suppress(OSError):
            self._path(thread).unlink()

    def erase(self, is_erased: Callable[[Pause], bool]) -> None:
        """Remove these pauses, also from the draft of a writer that was killed."""
        for path in self._folder.glob("*"):
            if (pause := _read(path)) and is_erased(pause):
                path.unlink(missing_ok=True)

    def _path(self, thread: str) -> Path:
        return self._folder / f"{digest(thread, size=16)}.json"


def _read(path: Path) -> Pause | None:
    try:
        fields = json.loads(path.read_bytes())
        pair_type = PAIR_TYPES[fields.pop("id_source", "")]
        pair = fields["pair"] and pair_type(*fields["pair"])
        return Pause(**fields | {"pair": pair, "calls": [AskedCall(*call) for call in fields.get("calls", ())]})
    except (OSError, ValueError, TypeError, KeyError):
        return None
