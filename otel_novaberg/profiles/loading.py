"""Finds a profile by name, TOML path or stored definition."""

import json
import os
from collections.abc import Mapping
from importlib.metadata import entry_points
from pathlib import Path

from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.model.profile import Profile
from otel_novaberg.profiles.generic import GENERIC
from otel_novaberg.profiles.novaberg import NOVABERG
from otel_novaberg.profiles.toml_file import read_profile, validated
from otel_novaberg.support.faults import describe

ENTRY_POINT_GROUP = "otel_novaberg.profiles"

ProfileSource = Profile | str | os.PathLike[str]

_BUILT_IN = {profile.name: profile for profile in (GENERIC, NOVABERG)}


def load_profile(source: ProfileSource) -> Profile:
    if isinstance(source, Profile):
        return source
    if not isinstance(source, str | os.PathLike):
        raise UsageError(f"A profile is a name, a TOML path or a Profile, not {type(source).__name__}.")
    if isinstance(source, str) and (profile := _named(source)):
        return profile
    path = Path(source).expanduser()
    if isinstance(source, str) and not path.suffix and not path.is_file():
        names = [*_BUILT_IN, *entry_points(group=ENTRY_POINT_GROUP).names]
        raise UsageError(f"There is no profile {source!r}. {suggestion(source, names)} A TOML file's path works too.")
    return read_profile(path)


def restore_profile(definition: str) -> Profile:
    """Return the profile that a store kept. A definition holds no code, so one that needs code is found by name."""
    data = json.loads(definition)
    if data.pop("has_code") and (profile := _named(data["name"])):
        return with_reflection_settings(with_actions(profile, data.get("actions")), data["reflection"])
    return validated(data, "The store's last profile")


def with_actions(profile: Profile, actions: Mapping[str, object] | None) -> Profile:
    """Return *profile* with further *actions*, which replace those of the same name."""
    return _with_entries(profile, "actions", actions, "{'refund': Action(about='order_id')}")


def with_reflection_settings(profile: Profile, changes: Mapping[str, object] | None) -> Profile:
    """Return *profile* with *changes* made to its table `[reflection]`."""
    return _with_entries(profile, "reflection", changes, "{'automatic': True}")


def _with_entries(profile: Profile, table: str, entries: Mapping[str, object] | None, example: str) -> Profile:
    if entries is None:
        return profile
    if not isinstance(entries, Mapping):
        raise UsageError(f"{table}= is a mapping, such as {example}, not {type(entries).__name__}.")
    fields = {name: getattr(profile, name) for name in Profile.model_fields}
    return validated(fields | {table: {**dict(fields[table]), **entries}}, "connect()")


def _named(name: str) -> Profile | None:
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    for entry_point in entry_points(group=ENTRY_POINT_GROUP, name=name):
        try:
            profile = entry_point.load()
        except Exception as error:
            raise UsageError(f"The profile {name!r} cannot be loaded: {describe(error)}") from error
        if not isinstance(profile, Profile):
            raise UsageError(f"The entry point {entry_point.value} is a {type(profile).__name__}, not a Profile.")
        return profile
    return None
