"""Profiles travel through the spool too, ahead of the rows that name them."""

import json
from pathlib import Path

from otel_novaberg.model.profile import Profile
from otel_novaberg.spool.segments import PROFILES_FOLDER
from otel_novaberg.store import profiles
from otel_novaberg.store.location import private_folder, write_private
from otel_novaberg.store.store import Store
from otel_novaberg.support.faults import report

_WAITING = ".json"
_SENT = ".sent"


def announce(spool: Path, profile: Profile) -> None:
    private_folder(spool.parent)
    private_folder(spool)
    write_private(_path(spool, profile), profile.definition.encode())


def announce_if_forgotten(spool: Path, profile: Profile) -> None:
    """A store whose folder was removed under a running log has lost its profiles."""
    path = _path(spool, profile)
    if not (path.exists() or path.with_suffix(_SENT).exists()):
        announce(spool, profile)


def announced(spool: Path) -> list[Path]:
    return list((spool / PROFILES_FOLDER).glob(f"*{_WAITING}"))


def register_announced(store: Store) -> None:
    """The caller holds the ship lock."""
    for path in sorted(announced(store.location.spool), key=lambda path: path.stat().st_mtime_ns):
        try:
            definition = path.read_text(encoding="utf-8")
            if "name" not in dict(json.loads(definition)):
                raise ValueError("it has no name")
            profiles.register(store, definition)
        except (ValueError, TypeError, RecursionError) as error:
            report("A profile in the spool is damaged; its turns are judged by the profile used last", error)
            path.unlink()
        else:
            path.replace(path.with_suffix(_SENT))


def _path(spool: Path, profile: Profile) -> Path:
    return spool / PROFILES_FOLDER / f"{profile.fingerprint}{_WAITING}"
