"""Profiles in the store: each version by its fingerprint, and which one was used last."""

import json
from datetime import UTC, datetime

from otel_novaberg.model.ids import digest
from otel_novaberg.model.profile import Profile
from otel_novaberg.profiles.generic import GENERIC
from otel_novaberg.profiles.loading import restore_profile
from otel_novaberg.store import events
from otel_novaberg.store.location import Location, write_private
from otel_novaberg.store.store import Store

# A copy on this machine, so that `connect` need not wait for the store.
_LAST_USED_FILE = "profile.json"


def register(store: Store, definition: str) -> None:
    """Let the views know a profile, by its `Profile.definition`."""
    payload = json.loads(definition)
    now = datetime.now(UTC)
    events.append(
        store, events.Event(entity_type="profile", entity_id=digest(definition), revision=0, time=now, payload=payload)
    )


def note_last_used(location: Location, profile: Profile) -> None:
    write_private(location.home / _LAST_USED_FILE, profile.definition.encode())


def noted_profile(location: Location) -> Profile | None:
    """Return the profile that this machine last used with the store."""
    try:
        return restore_profile((location.home / _LAST_USED_FILE).read_text(encoding="utf-8"))
    except (OSError, json.JSONDecodeError):
        return None


def last_used(store: Store) -> Profile:
    if profile := noted_profile(store.location):
        return profile
    rows = store.query("last_profile")
    return restore_profile(rows[0]["definition"]) if rows else GENERIC
