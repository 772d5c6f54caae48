"""The profile of Novaberg."""

from otel_novaberg.profiles.novaberg.profile import NOVABERG

__all__ = ["NOVABERG"]
