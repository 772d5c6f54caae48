"""Makes the recording copy of a graph or an agent."""

import copy
from typing import Any

_PLAIN_CLASS = "_otel_novaberg_plain_class"


def plain_class_of(target: object) -> Any:
    """Return the class that *target* had before it was instrumented, so that instrumenting it again adds no layer."""
    return getattr(target, _PLAIN_CLASS, type(target))


def copy_with(target: Any, **methods: object) -> Any:
    """Return a copy of *target* with other *methods*. They go on a subclass, so a framework's copies keep them."""
    plain, copied = plain_class_of(target), copy.copy(target)
    members = {_PLAIN_CLASS: plain, "__module__": plain.__module__, **methods}
    copied.__class__ = type(plain)(plain.__name__, (plain,), members)
    return copied
