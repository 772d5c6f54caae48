"""Overrides a profile's table `[reflection]` from code."""

from collections.abc import Mapping

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.profile import Profile
from otel_novaberg.profiles.toml_file import validated


def with_outlook(profile: Profile, changes: Mapping[str, object] | None) -> Profile:
    if changes is None:
        return profile
    if not isinstance(changes, Mapping):
        raise UsageError(f"reflection= is a mapping, such as {{'automatic': True}}, not {type(changes).__name__}.")
    fields = {name: getattr(profile, name) for name in Profile.model_fields}
    return validated(fields | {"reflection": {**dict(profile.reflection), **changes}}, "connect()")
