"""Profiles in the store: each version by its fingerprint, and which one was used last."""

import json
from datetime import UTC, datetime

from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.settings import Settings
from otel_novaberg.profiles.generic import GENERIC
from otel_novaberg.profiles.loading import ProfileSource, load_profile, restore_profile
from otel_novaberg.store import events
from otel_novaberg.store.location import Location, locate, write_private
from otel_novaberg.store.store import Store
from otel_novaberg.support.faults import report
from otel_novaberg.support.parallel import within

# A copy on this machine, so that `connect` need not wait for the store.
_LAST_USED_FILE = "profile.json"
_SERVER_SECONDS = 1


def register(store: Store, definition: str) -> None:
    """Let the views know a profile, by its `Profile.definition`."""
    payload = json.loads(definition)
    now = datetime.now(UTC)
    events.append(
        store, events.Event(entity_type="profile", entity_id=digest(definition), revision=0, time=now, payload=payload)
    )


def last_definition(store: Store) -> str | None:
    """Return the definition of the profile that the store used last, other than the generic one."""
    return next((row["definition"] for row in store.query("store/last_profile", generic=GENERIC.name)), None)


def note_last_used(location: Location, profile: Profile) -> None:
    path = location.home / _LAST_USED_FILE
    if location.server and profile.name == GENERIC.name:
        path.unlink(missing_ok=True)  # it may only stand in for an answer that came late, so ask again next time
    else:
        write_private(path, profile.definition.encode())


def noted_profile(location: Location) -> Profile | None:
    """Return the profile that this machine last used with the store."""
    try:
        return restore_profile((location.home / _LAST_USED_FILE).read_text(encoding="utf-8"))
    except (OSError, json.JSONDecodeError):
        return None


def chosen_profile(settings: Settings, source: ProfileSource | None) -> Profile:
    """Return the profile that was asked for, or else the one that the store last used, or else the generic one."""
    if (wanted := settings.profile if source is None else source) is not None:
        return load_profile(wanted)
    location = locate(settings)
    last = noted_profile(location) or (_last_used_on_server(location) if location.server else None) or GENERIC
    # A stored action lacks its function `succeeded`, and another program's tools are not this one's.
    return last.replace(actions={}) if last.actions else last


def _last_used_on_server(location: Location) -> Profile | None:
    def ask() -> str | None:
        with Store(location) as store:
            return last_definition(store)

    try:
        definition = within(_SERVER_SECONDS, ask)
    except Exception:  # whatever the server does, `connect` must not fail
        report("The server did not say in time which profile it last used, so the generic one serves. Name a profile")
        return None
    return restore_profile(definition) if definition else None
